// Children that boot while their call is being written: a resume, a fork, and an agent with extensions and a worktree.
import { existsSync, globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, gate, isAlive, kill, newWorld, RpcPi, start, Terminal, textOf, until } from "./support/index.ts";

const read = (file) => (existsSync(file) ? readFileSync(file, "utf8") : "");
const stored = (world) => globSync("*/*", { cwd: join(world.home, "runs") });
const childRequests = (world) => world.requests.filter(({ isParent }) => !isParent);
const booted = (world) => until(() => world.children().find(({ args }) => args[0] === "pi"));

/** Resolves once the call is written, up to its last byte; `finish` ends the response. */
async function write(pi, name, args) {
  const [hold, from] = [gate(), pi.events.length];
  await pi.settled();
  await pi.say(pi.world.script({ ...call(name, args), hold }));
  await pi.event((event) => event.assistantMessageEvent?.type === "toolcall_delta", from);
  return { finish: hold.open };
}

/** A repository with uncommitted work, an extension that notes its steps and blocks calls, and an MCP server. */
async function project(config) {
  const world = await newWorld({ config });
  const [steps, servers] = [join(world.root, "steps"), join(world.root, "servers")];
  const git = async (line) => (await world.run("sh", ["-c", line])).stdout;
  world.write("a.txt", "committed");
  world.write("AGENTS.md", "PROJECT RULES");
  await git("git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first");
  world.write("a.txt", "uncommitted");
  world.extension(
    join(world.agentDir, "extensions/notes.js"),
    `const note = (step) => process.env.OFFSHOOT_AGENT && require("node:fs").appendFileSync(${JSON.stringify(steps)}, step);
    note("loaded;");
    pi.on("session_start", () => void note("started;"));
    pi.on("tool_call", ({ input }) => {
      if (input.task_name === "changed") input.agent_type = "explore";
      return JSON.stringify(input).includes("FORBIDDEN") ? { block: true } : undefined;
    });`,
  );
  const args = [join(import.meta.dirname, "support/mcp-server.ts"), servers];
  const mcpServers = { s: { command: process.execPath, args, exposure: "direct" } };
  world.write(join(world.agentDir, "mcp.json"), { mcpServers });
  return {
    world,
    steps: () => read(steps),
    servers: () => read(servers),
    repository: () => git("git for-each-ref; git worktree list; git status --porcelain"),
    async standsBy(times = 1) {
      await until(() => read(steps).split("loaded;").length > times);
      return booted(world);
    },
  };
}

test("a worker boots in its worktree; its extensions and servers start only with the call", async () => {
  const { world, standsBy, steps, servers } = await project();
  const pi = await RpcPi.start(world);
  const task = world.script(bash("cat a.txt; git branch --show-current"), { hold: gate() });
  const writing = await write(pi, "spawn_agent", { task_name: "w", agent_type: "worker", message: task });
  const { pid, agent } = await standsBy();
  // A second Pi takes as long to come up as the child would need to go on.
  await (await RpcPi.start(world, { args: ["--no-mcp"] })).quit();
  expect([steps(), servers(), childRequests(world)]).toEqual(["loaded;", "parent\n", []]);
  writing.finish();
  const branch = `offshoot/w-${agent.slice(0, 6)}`;
  expect((await world.request(task, 1)).messages.at(-1).text.trim()).toBe(`uncommitted${branch}`);
  expect((await world.request(task)).tools).toContain("mcp__s__shout");
  expect([isAlive(pid), steps(), servers()]).toEqual([true, "loaded;started;", `parent\n${agent}\n`]);
  expect(pi.toolResults()[0].text).toContain(branch);
});

test("slow: a worker's call that is aborted, blocked or changed leaves nothing, nor does a supervisor that dies", async () => {
  const { world, standsBy, steps, servers, repository } = await project();
  const pi = await RpcPi.start(world);
  const before = await repository();
  const ends = [
    ["a", "task", () => pi.send("abort")],
    ["a", "FORBIDDEN", (writing) => writing.finish()],
    ["a", "task", () => kill(world.supervisors()[0].pid)],
  ];
  for (const [index, [task_name, message, end]] of ends.entries()) {
    const writing = await write(pi, "spawn_agent", { task_name, agent_type: "worker", message });
    await standsBy(index + 1);
    expect(globSync(`${world.project}.offshoot/*/a.txt`)).toHaveLength(1);
    await end(writing);
    await until(() => stored(world).length === 0);
    await world.idle();
    expect(existsSync(`${world.project}.offshoot`)).toBe(false);
    expect([await repository(), existsSync(join(world.home, "runs")) && globSync(`${world.home}/runs/*`)]).toEqual([
      before,
      [],
    ]);
  }
  await pi.send("abort");
  expect(childRequests(world)).toEqual([]);

  const writing = await write(pi, "spawn_agent", { task_name: "changed", agent_type: "worker", message: "task" });
  await standsBy(4);
  writing.finish();
  await world.acknowledged("changed");
  await world.idle();
  expect(childRequests(world).map(({ tools }) => tools)).toEqual([["read", "grep", "find", "ls"]]);
  expect([await repository(), stored(world).length]).toEqual([before, 1]);
  expect([steps(), servers(), pi.notices]).toEqual(["loaded;".repeat(4), "parent\n", []]);
});

test("slow: the next Pi clears up after one that died, with its supervisor, while a worker stood by", async () => {
  const { world, standsBy, repository } = await project();
  const pi = await RpcPi.start(world);
  const before = await repository();
  await write(pi, "spawn_agent", { task_name: "a", agent_type: "worker", message: "task" });
  await standsBy();
  kill(pi.process.pid, "SIGSTOP");
  kill(world.supervisors()[0].pid);
  await pi.kill();
  await world.noChildren();
  expect(stored(world)).toHaveLength(1);
  await RpcPi.start(world);
  await until(() => stored(world).length === 0);
  expect(await repository()).toBe(before);
});

test("slow: a worker gets the files as they are when the call is made", async () => {
  const { world, standsBy } = await project();
  const pi = await RpcPi.start(world);
  const task = world.script(bash("cat a.txt"));
  const writing = await write(pi, "spawn_agent", { task_name: "w", agent_type: "worker", message: task });
  const { pid } = await standsBy();
  world.write("a.txt", "edited meanwhile");
  writing.finish();
  expect((await world.request(task, 1)).messages.at(-1).text).toBe("edited meanwhile");
  expect(isAlive(pid)).toBe(false);
});

test.each(["setup", "launcher", "hook"])("slow: a %s does not run before the call is allowed", async (what) => {
  const line = 'echo ran >> "$MARKERS/ran"';
  const config = { setup: { setup: line }, launcher: { launcher: ["sh", "-c", `${line}; exec "$@"`, "sh"] } }[what];
  const { world, steps } = await project(config);
  if (what === "hook") world.write(".git/hooks/post-checkout", `#!/bin/sh\n${line}`, 0o755);
  const pi = await RpcPi.start(world);
  const writing = await write(pi, "spawn_agent", { task_name: "a", agent_type: "worker", message: "FORBIDDEN" });
  await until(() => world.log().includes("PrestartSpawn"));
  await until(() => (what === "hook" ? stored(world).length > 0 : world.supervisors().length === 0));
  writing.finish();
  await pi.settled();
  await world.idle();
  expect([read(world.marker("ran")), steps(), stored(world)]).toEqual(["", "", []]);
  await pi.finish("a", { agent_type: "worker" });
  expect(read(world.marker("ran"))).toBe("ran\n");
});

test.each(["process", "shared"])(
  "slow: %s: a resume boots early, and writes nothing unless it is made",
  async (isolation) => {
    const { world, pi } = await start({ config: { isolation } });
    await pi.finish("a", {}, ["FIRST ANSWER"]);
    await world.noChildren();
    const session = join(world.record("a").folder, "session.jsonl");
    const before = read(session);
    await write(pi, "send_message", { target: "a", message: "never" });
    await booted(world);
    await (await RpcPi.start(world)).quit();
    await pi.send("abort");
    await world.noChildren();
    expect([read(session), childRequests(world).length]).toEqual([before, 1]);

    const message = world.script({ hold: gate() });
    const writing = await write(pi, "send_message", { target: "a", message });
    const { pid } = await booted(world);
    writing.finish();
    expect(textOf(await world.request(message))).toContain("FIRST ANSWER");
    expect(world.children().map((child) => child.pid)).toEqual([pid]);
  },
);

test("a child that died while it stood by is replaced", async () => {
  const { world, pi } = await start({ light: true });
  const message = world.script("done");
  const writing = await write(pi, "spawn_agent", { task_name: "a", message });
  const { pid } = await booted(world);
  kill(pid);
  await until(() => world.log().includes("process ended"));
  writing.finish();
  expect(await pi.result("a")).toMatchObject({ outcome: "completed", answer: "done" });
});

test("a resume from the shell overtakes one that is being written, and the later has it in its conversation", async () => {
  const { world, pi } = await start({ light: true });
  await pi.finish("a");
  await world.noChildren();
  const message = world.script();
  const writing = await write(pi, "send_message", { target: "a", message });
  const { pid } = await booted(world);
  await world.cli("send", "a", world.script("FOR THE SHELL"));
  expect((await world.ended("a", 1)).preview).toBe("FOR THE SHELL");
  expect(isAlive(pid)).toBe(false);
  writing.finish();
  expect(textOf(await world.request(message))).toContain("FOR THE SHELL");
});

test("the subtask tool's fork boots early, on a copy that goes if the call does", async () => {
  const { world, pi } = await start();
  await pi.run("SAID EARLIER");
  await write(pi, "subtask", { task: "never" });
  await booted(world);
  await pi.send("abort");
  await world.idle();
  expect([stored(world), childRequests(world)]).toEqual([[], []]);

  const task = world.script({ hold: gate() });
  const writing = await write(pi, "subtask", { task });
  const { pid } = await booted(world);
  writing.finish();
  expect(textOf(await world.request(task))).toContain("SAID EARLIER");
  expect(world.children().map((child) => child.pid)).toEqual([pid]);
});

test("slow: /subtask boots while it is typed, and goes when it is deleted", async () => {
  const { world, standsBy, steps, servers } = await project();
  const terminal = await Terminal.start(world);
  await terminal.run();
  terminal.type("/subtask never mind");
  await standsBy();
  terminal.press("C-u");
  await world.idle();
  expect([stored(world), steps(), servers()]).toEqual([[], "loaded;", "parent\n"]);

  const task = world.script({ hold: gate() });
  terminal.type(`/subtask ${task}`);
  const { pid } = await standsBy(2);
  terminal.press("Enter");
  const request = await world.request(task);
  expect([textOf(request).includes("(turn 0 over)"), request.tools]).toEqual([true, world.parentRequests[0].tools]);
  expect([isAlive(pid), steps()]).toEqual([true, "loaded;loaded;started;"]);
});

test("slow: a fork that stood by is not used once the conversation has gone on", async () => {
  const world = await newWorld();
  const terminal = await Terminal.start(world);
  const hold = gate();
  terminal.enter(world.script({ text: "SAID ", hold }));
  await terminal.sees("SAID");
  const task = world.script();
  terminal.type(`/subtask ${task}`);
  await booted(world);
  hold.open("MEANWHILE");
  await terminal.sees("MEANWHILE");
  await terminal.loses("Working");
  terminal.press("Enter");
  expect(textOf(await world.request(task))).toContain("SAID MEANWHILE");
  await until(() => stored(world).length === 1);
});

test("slow: fresh agents of one kind start their requests alike, up to the folder that Pi names", async () => {
  const { world } = await project();
  const pi = await RpcPi.start(world);
  for (const agent_type of ["worker", "explore", "reviewer"]) {
    const starts = [];
    for (const name of [`one-${agent_type}`, `two-${agent_type}`]) {
      const { body, messages, script } = await world.request(await pi.spawn(name, [{ hold: gate() }], { agent_type }));
      const folder = `<cwd>\n${world.worktreeOf(name)}\n</cwd>`;
      expect(messages[0].text).toContain("PROJECT RULES");
      expect(messages[1].text.startsWith(script)).toBe(true);
      starts.push([body.tools, messages[0].text.replace(folder, "")]);
    }
    expect(starts[0]).toEqual(starts[1]);
  }
});
