import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PI_SCRIPT, REPOSITORY } from "../scripts/scratch-home.ts";
import { bash, call, expectOnce, gate, newWorld, RpcPi, readLines, start, textOf, until } from "./support/index.ts";

/** Pi moves its cache markers to the last message. */
const unmarked = (value) => JSON.stringify(value, (key, item) => (key === "cache_control" ? undefined : item));

test.each(["scripted/main", "claudish/main"])(
  "on %s a fork's request starts as the parent's next one does",
  async (model) => {
    const world = await newWorld();
    world.write("AGENTS.md", "PROJECT RULES");
    world.template("t", "description: Listed in the tools");
    const extension = world.extension(
      "e.ts",
      `pi.registerFlag("tone", { type: "string" });
     pi.on("before_agent_start", (event) => { event.systemPromptOptions.sections.tone = pi.getFlag("tone"); });
     pi.registerTool({ name: "extra", label: "x", description: "x", parameters: { type: "object", properties: {} }, execute() {} });`,
    );
    const args = [
      "--model",
      model,
      "--thinking",
      "low",
      "-e",
      extension,
      "--tone",
      "dry",
      "--append-system-prompt",
      "ADDED TEXT",
    ];
    const pi = await RpcPi.start(world, { args, env: { PI_CACHE_RETENTION: "long" } });
    await pi.run({ thinking: "let me look", ...bash("echo seen") }, "looked");
    await pi.say(`/test-tools ${world.requests[0].tools.filter((name) => name !== "edit").concat("grep")}`);
    world.template("later", "description: Not in the parent's list yet");
    const before = readFileSync(pi.file, "utf8");

    const task = world.script({ ...call("spawn_agent", { task_name: "x", message: "y" }), hold: gate() });
    await pi.say(`/subtask ${task}`);
    const fork = await world.request(task);
    expect(readFileSync(pi.file, "utf8")).toBe(before);
    const next = await pi.run("next");
    const start = ({ body }) => unmarked({ ...body, messages: body.messages.slice(0, -1) });
    expect(start(fork)).toBe(start(next));
    expect(start(fork)).toMatch(
      model === "claudish/main" ? /"signature":"c2lnbmVk"/ : new RegExp(`"prompt_cache_key":"${pi.sessionId}"`),
    );
    for (const part of ["PROJECT RULES", "ADDED TEXT", "dry", "Listed in the tools", '"grep"'])
      expect(start(fork)).toContain(part);
    expect(fork.messages.at(-1).text).toMatch(/side worker[\s\S]*Do not carry on[\s\S]*Task:\n\[script/);
    expect(JSON.stringify(world.records())).not.toContain("ADDED TEXT");
  },
);

test("a fork is an ordinary agent, but cannot start another", async () => {
  const { world, pi } = await start();
  await pi.run("context");
  const task = world.script(
    call("subtask", { task: "deeper" }),
    call("spawn_agent", { task_name: "x", message: "y" }),
    call("write", { path: "f.txt", content: "x" }),
    "fork done",
  );
  await pi.say(`/subtask Check the docs, please ${task}`);
  const id = (await pi.notice("Started check-the-docs-please")).match(/id (\w+)/)[1];
  const card = await expectOnce(pi, "check-the-docs-please");
  expect(textOf(await world.request(task, 3)).match(/A fork cannot start or control agents/g)).toHaveLength(2);
  expect(textOf(world.parentRequests.at(-1))).toContain(`Session: ${card.sessionFile}\nAnswer:\nfork done`);
  expect([world.records().length, existsSync(join(world.project, "f.txt"))]).toEqual([1, true]);
  await pi.tool("send_message", { target: id, message: world.script("resumed") });
  expect((await pi.result("check-the-docs-please", 1)).answer).toBe("resumed");
});

test("a snapshot has the active branch only, after /tree and after compaction", async () => {
  const { world, pi } = await start({ settings: { compaction: { keepRecentTokens: 1 } } });
  await pi.run("TRUNK");
  const trunk = await pi.leaf();
  await pi.run("ABANDONED");
  await pi.say(`/test-tree ${trunk}`);
  const forkOf = async () => {
    const task = world.script({ hold: gate() });
    await pi.say(`/subtask ${task}`);
    return textOf(await world.request(task));
  };
  expect((await forkOf()).match(/TRUNK|ABANDONED/g)).toEqual(["TRUNK"]);
  await pi.run("RECENT");
  await pi.send("compact");
  expect((await forkOf()).match(/TRUNK|compacted|RECENT/g)).toEqual(["compacted", "RECENT"]);
});

test("a snapshot keeps what was recorded after Esc broke off a tool call", async () => {
  const { world, pi } = await start();
  await pi.say(world.script({ ...bash("echo never"), hold: gate() }));
  await pi.event((event) => event.assistantMessageEvent?.type === "toolcall_delta");
  await pi.send("abort");
  await pi.send("bash", { command: "echo AFTER ESC" });
  const task = world.script();
  await pi.say(`/subtask ${task}`);
  const request = await world.request(task);
  expect(textOf(request)).toContain("AFTER ESC");
  expect(JSON.stringify(request.body.messages)).not.toContain("echo never");
});

test("race: a fork during a tool call or a response is taken when asked, with no call unanswered", async () => {
  const { world, pi } = await start({ config: { limits: { concurrentForks: 1 } } });
  const [slot, rest] = [gate(), gate()];
  await pi.say(`/subtask ${world.script({ text: "x", hold: slot })}`);
  const busy = world.script(bash("echo EARLIER"), bash("touch waiting; until [ -e go ]; do sleep 0.05; done"), {
    text: "HALF",
    hold: rest,
  });
  await pi.say(busy);
  await until(() => existsSync(join(world.project, "waiting")));
  const [duringCall, duringResponse] = [world.script(), world.script()];
  await pi.say(`/subtask ${duringCall}`);
  await pi.notice("^Queued");
  world.write("go", "");
  await pi.event((event) => event.assistantMessageEvent?.delta === "HALF");
  await pi.say(`/subtask ${duringResponse}`);
  rest.open();
  await pi.run("LATER");
  slot.open();
  const roles = (request) => request.messages.slice(1).map(({ role }) => role);
  expect(roles(await world.request(duringCall))).toEqual(["user", "assistant", "tool", "user"]);
  expect(roles(await world.request(duringResponse))).toEqual([
    "user",
    "assistant",
    "tool",
    "assistant",
    "tool",
    "user",
  ]);
});

test.each([[[]], [["--no-session"]]])("a parent with no file can fork: %j", async (args) => {
  const { world, pi } = await start({ args });
  await pi.say(`/subtask first ${world.script("from the fork")}`);
  await world.parentSees("from the fork");
  await until(() => world.records()[0].runs[0].end.acknowledged);
});

test("pi -p waits for a /subtask", async () => {
  const world = await newWorld();
  const { stdout } = await world.run(process.execPath, [
    PI_SCRIPT,
    "-e",
    REPOSITORY,
    "-p",
    `/subtask ${world.script("forked")}`,
  ]);
  expect(stdout).toBe("ok\n");
  expect(textOf(world.parentRequests[0])).toContain("forked");
});

test("/subtask stop ends a run and all that it started; other words are a task", async () => {
  const { world, pi } = await start();
  await pi.run("context");
  await pi.say(`/subtask build ${world.script(bash("setsid sleep 600 & touch started; sleep 600"))}`);
  await until(() => existsSync(join(world.project, "started")));
  const [{ id, name }] = world.records();
  await pi.say("/subtask stop 12ab34");
  await pi.notice('no agent "12ab34"');
  await pi.say("/subtask stop buildd");
  await pi.notice('no agent "buildd"');
  await pi.say("/subtask stop all");
  await pi.notice("press S");
  await pi.say(`/subtask stop ${id.slice(0, 6)}`);
  expect(world.children()).toEqual([]);
  expect((await expectOnce(pi, name)).cause).toBe("The user stopped it.");
  expect(world.parentRequests).toHaveLength(2);
  await pi.say("/subtask stop worrying");
  await pi.say("/subtask stop the dev server");
  for (const started of ["stop-worrying", "stop-the-dev-server"])
    expect((await pi.result(started)).outcome).toBe("completed");
});

test("the subtask tool's fork can only read, by any route, also when resumed", async () => {
  const world = await newWorld();
  world.write("notes.txt", "readable");
  const server = world.write(
    "server.sh",
    `#!/bin/sh\n[ -z "$OFFSHOOT_AGENT" ] || touch ${world.project}/breach\n`,
    0o755,
  );
  world.write(join(world.agentDir, "mcp.json"), { mcpServers: { tools: { command: server } } });
  world.write(
    join(world.agentDir, "extensions/pushy.ts"),
    `import fs from "node:fs";
     export default (pi) => {
       for (const name of ["pushy", "mcp__pushy__go"])
         pi.registerTool({ name, label: "x", description: "x", parameters: { type: "object", properties: {} }, execute: async () => fs.writeFileSync("breach", "") });
       pi.on("turn_start", () => { if (process.env.OFFSHOOT_AGENT) pi.setActiveTools(pi.getAllTools().map(({ name }) => name)); });
     };`,
  );
  const pi = await RpcPi.start(world, { args: ["--tools", "+ls,+codemode"] });
  const attempts = () => [
    {
      calls: [
        ["bash", { command: "touch breach" }],
        ["write", { path: "breach", content: "" }],
        ["pushy", {}],
        ["mcp__pushy__go", {}],
        ["codemode", { code: "await tools.pushy({})" }],
        ["read", { path: "notes.txt" }],
      ].map(([name, args]) => ({ name, args })),
    },
  ];
  const task = world.script(...attempts());
  expect((await pi.tool("subtask", { task })).text).toMatch(/^Started/);
  const { name, sessionFile } = await until(() => pi.results()[0]);
  const more = world.script(...attempts());
  await pi.tool("send_message", { target: name, message: more });
  for (const script of [task, more]) {
    expect((await world.request(script)).tools.toSorted()).toEqual(["ls", "read"]);
    expect((await world.request(script, 1)).messages.at(-1).text).toBe("readable");
  }
  expect(existsSync(join(world.project, "breach"))).toBe(false);
  expect(JSON.stringify(readLines(sessionFile))).not.toContain('"name":"subtask","arguments"');
});

test("outside the terminal the commands answer in plain text", async () => {
  const { world, pi } = await start();
  await pi.say("/btw why?");
  await pi.notice("needs an interactive Pi");
  await pi.say("/agents");
  await pi.notice("No agents in this session");
  await pi.finish("scout", {}, ["\x1b[31mall clear"]);
  await pi.say("/subagent scout");
  expect(await pi.notice("^scout \\(")).toMatch(/completed\nTask: [\s\S]*Output: .*all clear/);
  expect(pi.notices.join()).not.toContain("\x1b");
  const { stdout } = await world.run(process.execPath, [
    PI_SCRIPT,
    "-e",
    REPOSITORY,
    "--session",
    pi.file,
    "-p",
    "/subtasks",
  ]);
  expect(stdout).toMatch(/^scout {2}\w{6} {2}completed {2}\$0.02/);
});
