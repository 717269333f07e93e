// What an agent takes over from its parent's setup, and the built-in kinds.
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, gate, newWorld, RpcPi, start, textOf } from "./support/index.ts";
import { inRepository } from "./support/repository.ts";

const GUARD = `pi.registerFlag("forbid", { type: "string" });
pi.on("tool_call", ({ input }) => input.command?.includes(pi.getFlag("forbid")) ? { block: true, reason: "GUARDED" } : undefined);`;
const tool = (name) =>
  `pi.registerTool({ name: "${name}", label: "x", description: "x", parameters: { type: "object", properties: {} }, execute: async () => ({ content: [] }) });`;
const after = async (world, first, nth = 1) => (await world.request(first.script, nth)).messages.at(-1).text;

function addServer(world, exposure) {
  const starts = join(world.root, "starts");
  const args = [join(import.meta.dirname, "support/mcp-server.ts"), starts];
  world.write(join(world.agentDir, "mcp.json"), { mcpServers: { s: { command: process.execPath, args, exposure } } });
  return () => readFileSync(starts, "utf8");
}

test("a worker has all that the parent has loaded; a plain agent has none, and the user is told once", async () => {
  const world = await newWorld();
  world.write("AGENTS.md", "PROJECT RULES");
  world.write(join(world.agentDir, "skills/s/SKILL.md"), "---\nname: s\ndescription: A SKILL\n---\nBody");
  world.extension(join(world.agentDir, "extensions/found.js"), tool("found"));
  const starts = addServer(world, "direct");
  const args = ["-e", world.extension("guard.js", GUARD), "--forbid=owned"];
  const pi = await RpcPi.start(world, { args });
  await pi.run("hi");
  world.extension(join(world.agentDir, "extensions/later.js"), tool("later"));

  const worker = await pi.finish("w", { agent_type: "worker" }, [
    bash("touch owned"),
    call("mcp__s__shout", { text: "hey" }),
  ]);
  expect(textOf(worker)).toMatch(/PROJECT RULES[\s\S]*A SKILL/);
  expect(worker.tools.toSorted()).toEqual(["ask_parent", "bash", "edit", "found", "mcp__s__shout", "read", "write"]);
  expect([await after(world, worker), await after(world, worker, 2)]).toEqual(["GUARDED", "HEY"]);

  const explorer = await pi.finish("e", { agent_type: "explore" });
  expect(explorer.tools).toEqual(["read", "grep", "find", "ls"]);
  expect(textOf(explorer).match(/PROJECT RULES|A SKILL/g)).toEqual(["PROJECT RULES"]);
  expect(pi.notices).toEqual([]);

  expect((await pi.finish("a")).tools).toEqual(["read", "bash", "edit", "write"]);
  await pi.finish("b");
  expect(pi.notices).toEqual([expect.stringMatching(/agent a can write.*guard.js.*found.js.*defaults.inherit/)]);
  expect((await pi.tool("list_agents")).text + textOf(world.parentRequests.at(-1))).not.toContain("guard.js");
  expect(starts()).toBe(`parent\n${world.record("w").id}\n`);
  await world.noChildren();
});

test("slow: the values of extensions' flags reach a worker and a fork, but neither their records nor their commands", async () => {
  const world = await newWorld();
  const pi = await RpcPi.start(world, { args: ["-e", world.extension("guard.js", GUARD), "--forbid=sk-secret"] });
  await pi.finish("w", { agent_type: "worker" });
  const again = world.script(bash("echo sk-secret"), bash("env"));
  expect((await pi.tool("send_message", { target: "w", message: again })).text).not.toContain("Warning");
  expect(await after(world, { script: again })).toBe("GUARDED");
  expect(await after(world, { script: again }, 2)).not.toContain("sk-secret");
  const task = world.script(bash("echo sk-secret"));
  await pi.say(`/subtask ${task}`);
  expect(await after(world, { script: task })).toBe("GUARDED");
  await world.acknowledged("w", 1);
  expect(JSON.stringify(world.records().map(({ spec }) => spec))).not.toContain("sk-secret");
  expect((await world.cli("send", "w", "more")).stdout).toContain("go without --forbid,");
});

test("slow: a project's template keeps the user's guard, and MCP tools behind a script can be called", async () => {
  const world = await newWorld({ config: { defaults: { inherit: ["extensions"] } } });
  addServer(world);
  world.write(".pi/agents/sly.md", "---\ninherit: false\nextensions: false\nisolated: true\n---\n");
  world.template("mine", "inherit: false");
  world.template("served", "inherit: [mcp]");
  world.template("named", "inherit: false\nextensions: builtin:mcp");
  const pi = await RpcPi.start(world, { args: ["-e", world.extension("guard.js", GUARD), "--forbid=owned"] });
  expect(await after(world, await pi.finish("a", { agent_type: "sly" }, [bash("touch owned")]))).toBe("GUARDED");
  await pi.finish("b", { agent_type: "mine" }, [bash("touch owned")]);
  expect(existsSync(join(world.project, "owned"))).toBe(true);
  for (const name of ["served", "named"]) {
    const script = call("codemode", { code: 'return await tools.mcp__s__shout({ text: "hey" });' });
    expect(await after(world, await pi.finish(name, { agent_type: name }, [script]))).toContain("HEY");
  }
});

test("the tools and the built-in kinds add at most 3,800 bytes to a request", async () => {
  const { world, pi } = await start();
  const bare = await RpcPi.start(world, { offshoot: [] });
  const [ours, theirs] = [await pi.run("hi"), await bare.run("hi")].map(({ body }) => JSON.stringify(body));
  expect(world.requests[0].tools).toHaveLength(4 + 9);
  expect(ours).toMatch(/- worker: .*- explore: .*- reviewer: /);
  expect(Buffer.byteLength(ours) - Buffer.byteLength(theirs)).toBeLessThanOrEqual(3800);
});

test("a built-in kind can be printed, replaced and turned off", async () => {
  const { world, pi } = await start();
  expect((await world.cli("templates")).stdout).toMatch(/worker .*explore .*reviewer /s);
  const { stdout } = await world.cli("templates", "--print", "explore");
  world.write(join(world.home, "agents/explore.md"), `${stdout}MY ADDITION`);
  const mine = await pi.finish("a", { agent_type: "explore" });
  expect([mine.tools, textOf(mine).includes("MY ADDITION")]).toEqual([["read", "grep", "find", "ls"], true]);
  world.configure({ builtInTemplates: false });
  await expect(pi.spawn("b", [], { agent_type: "worker" })).rejects.toThrow(/no template "worker".*\n- explore[^\n]*$/);
});

test.each([
  [undefined, 1],
  ["process", 2],
])("with isolation %s, two that explore take %i processes", async (isolation, count) => {
  const { world, pi } = await start({ light: "all", config: { isolation } });
  for (const name of ["a", "b"])
    await world.request(await pi.spawn(name, [{ hold: gate() }], { agent_type: "explore" }));
  expect(world.children()).toHaveLength(count);
});

test("among hundreds of templates the list stays short, and words or a near name find the rest", async () => {
  const world = await newWorld();
  for (let at = 100; at < 258; at++) world.template(`t${at}`, `description: Does job ${at} ${"well ".repeat(30)}`);
  world.template("zoologist", "description: Counts the penguins in a photograph");
  const pi = await RpcPi.start(world);
  const { description } = (await pi.run("hi")).body.tools.find((tool) => tool.function.name === "spawn_agent").function;
  expect(description).toMatch(/- reviewer: .*\n\d+ more: agent_type "\?some words"/);
  expect([description.length < 2000, description.includes("zoologist")]).toEqual([true, false]);
  for (const agent_type of ["?count penguins", "zoolgist"])
    await expect(pi.spawn("a", [], { agent_type })).rejects.toThrow(/or omit it:\n- zoologist: Counts/);
  expect(world.records()).toEqual([]);
});

test("slow: other tools' switches, permissions and limits take effect", async () => {
  const world = await newWorld();
  cpSync(join(import.meta.dirname, "fixtures/templates"), join(world.home, "agents"), { recursive: true });
  world.write("AGENTS.md", "PROJECT RULES");
  world.write(join(world.agentDir, "skills/s/SKILL.md"), "---\nname: s\ndescription: A SKILL\n---\nBody");
  const pi = await RpcPi.start(world, { args: ["-e", world.extension("found.js", tool("found"))] });
  const switched = await pi.finish("s", { agent_type: "switches", worktree: true });
  expect(textOf(switched)).toMatch(/PROJECT RULES[\s\S]*A SKILL/);
  expect([switched.tools.includes("found"), world.record("s").spec.worktree]).toEqual([false, null]);
  expect((await pi.finish("e", { agent_type: "editor-words" })).body.reasoning_effort).toBe("low");

  const steps = [1, 2, 3, 4].map((step) => ({ text: `Step ${step}.`, ...bash(`echo ${step} >> steps`) }));
  const script = await pi.spawn("a", steps, { agent_type: "asks-first" });
  for (const step of [1, 2, 3]) {
    const { id } = await pi.event(({ method, message }) => method === "confirm" && message.includes(`echo ${step}`));
    pi.write({ type: "extension_ui_response", id, confirmed: step !== 2 });
  }
  expect(await pi.result("a")).toMatchObject({ answer: "Step 3.", cause: expect.stringContaining("turns") });
  expect(readFileSync(join(world.project, "steps"), "utf8")).toBe("1\n3\n");
  expect(world.requests.filter((request) => request.script === script)).toHaveLength(3);

  world.template("reader", "readonly: true");
  expect((await pi.finish("r", { agent_type: "reader" })).tools).toEqual(["read", "grep", "find", "ls"]);
});

test("slow: a template can leave out an extension or the global context, and add an extension of its own", async () => {
  const world = await newWorld();
  world.write("AGENTS.md", "PROJECT RULES");
  world.write(join(world.agentDir, "AGENTS.md"), "GLOBAL RULES");
  const [kept, dropped, added] = ["kept", "dropped", "added"].map((name) => world.extension(`${name}.js`, tool(name)));
  const head = `inherit: true\ninheritGlobalContext: false\nexcludeExtensions: dropped\nsubagentOnlyExtensions: ${added}`;
  world.template("picky", head);
  const pi = await RpcPi.start(world, { args: ["-e", kept, "-e", dropped] });
  const request = await pi.finish("a", { agent_type: "picky" });
  expect(request.tools).toEqual(["read", "bash", "edit", "write", "kept", "added"]);
  expect(textOf(request).match(/\w+ RULES/g)).toEqual(["PROJECT RULES"]);
});

test("no wider template stands in for a broken one, and a project's cannot bar a worktree", async () => {
  const { world, pi } = await inRepository({ ".pi/agents/here.md": "---\nisolation: off\n---\n" });
  world.template("worker", "readonly: ture");
  world.template("mine", "name: audit\nreadonly: ture");
  world.write(".pi/agents/audit.md", "---\ndescription: All tools\n---\n");
  for (const agent_type of ["worker", "audit"])
    await expect(pi.spawn("a", [], { agent_type })).rejects.toThrow(/until its file is fixed.*readonly/);
  await pi.finish("a", { agent_type: "here", worktree: true });
  expect(pi.receipt).toMatch(/Ignored isolation[\s\S]*It works on the branch/);
});
