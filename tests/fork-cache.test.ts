// A fork's requests start as its parent's do, and go to the same cache.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, gate, newWorld, RpcPi, readLines, Terminal, until } from "./support/index.ts";
import { commitFiles } from "./support/shell.ts";

/** About 10,000 tokens. */
const LONG = "word ".repeat(8000);

/** Pi moves its cache markers to the last message. */
const unmarked = (value) => JSON.stringify(value, (key, item) => (key === "cache_control" ? undefined : item));

test.each(["scripted/main", "claudish/main"])(
  "on %s a fork's request starts as the parent's next one does",
  async (model) => {
    const world = await newWorld();
    world.write("AGENTS.md", "PROJECT RULES");
    world.template("t", "description: Listed in the tools");
    const extension = world.extension(
      "e.js",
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

/** A parent with an MCP server, behind a gateway that routes by session. */
async function behindGateway() {
  const world = await newWorld();
  const { providers } = structuredClone(world.model.modelsJson);
  for (const provider of Object.values(providers)) provider.compat = { sendSessionAffinityHeaders: true };
  world.write(join(world.agentDir, "models.json"), { providers });
  const args = [join(import.meta.dirname, "support/mcp-server.ts"), join(world.root, "starts")];
  world.write(join(world.agentDir, "mcp.json"), { mcpServers: { s: { command: process.execPath, args } } });
  return world;
}

const useServer = call("codemode", { code: 'return await tools.mcp__s__shout({ text: "hey" });' });

function expectToContinue(fork, parent) {
  const start = ({ body }) => unmarked({ ...body, messages: body.messages.slice(0, parent.body.messages.length - 1) });
  expect(start(fork)).toBe(start(parent));
  expect(parent.headers["x-session-affinity"]).toMatch(/\w/);
  expect(fork.headers["x-session-affinity"]).toBe(parent.headers["x-session-affinity"]);
}

test.each([
  ["claudish/main", "nothing", ""],
  [
    "scripted/main",
    "the conversation",
    'pi.on("context", ({ messages }) => ({ messages: messages.map((one) => ({ ...one })) }));',
  ],
  [
    "scripted/main",
    "the prompt",
    'pi.on("before_agent_start", (event) => ({ systemPrompt: event.systemPrompt + " Be dry." }));',
  ],
])(
  "slow: on %s, with MCP and an extension that replaces %s, both forks keep the prefix",
  async (model, _what, body) => {
    const world = await behindGateway();
    world.extension(join(world.agentDir, "extensions/e.js"), body);
    const pi = await RpcPi.start(world, { args: ["--model", model] });
    await pi.run(useServer, LONG);
    const [byTool, byCommand] = [
      world.script(call("read", { path: "x" }), { hold: gate() }),
      world.script({ hold: gate() }),
    ];
    const parent = await pi.run(call("subtask", { task: byTool }));
    expect(JSON.stringify(parent.body)).toContain("shout");
    for (const nth of [0, 1]) expectToContinue(await world.request(byTool, nth), parent);
    expect(readFileSync(join(world.root, "starts"), "utf8")).toBe("parent\n");
    await pi.say(`/subtask ${byCommand}`);
    expectToContinue(await world.request(byCommand), parent);
  },
);

test("slow: /subtask --worktree keeps the prefix, works on a copy of the user's files, is checked, and lands", async () => {
  const world = await behindGateway();
  commitFiles(world, { "AGENTS.md": "PROJECT RULES", "a.txt": "old\n" });
  world.write("a.txt", "uncommitted\n");
  world.configure({ check: "test -e b.txt" });
  const pi = await RpcPi.start(world);
  const parent = await pi.run("hello");
  const task = world.script(bash(`cd ${world.project} && touch stray`), bash("cp a.txt b.txt"), "Copied.");
  await pi.say(`/subtask --worktree ${task}`);
  for (const nth of [0, 1, 2]) expectToContinue(await world.request(task, nth), parent);
  expect((await world.request(task, 1)).messages.at(-1).text).toContain("your worktree, in its place");
  const { name, check } = await pi.result();
  expect(check.passed).toBe(true);
  expect(["stray", "b.txt"].filter((file) => existsSync(join(world.project, file)))).toEqual([]);
  expect((await pi.tool("agent_changes", { target: name, action: "apply" })).isError).toBe(false);
  expect(readFileSync(join(world.project, "b.txt"), "utf8")).toBe("uncommitted\n");
});

test("slow: /btw keeps the prefix too", async () => {
  const world = await behindGateway();
  const terminal = await Terminal.start(world);
  await terminal.run(useServer);
  await terminal.run();
  const [parent, question] = [world.requests.at(-1), world.script()];
  terminal.enter(`/btw ${question}`);
  expectToContinue(await world.request(question), parent);
});

test.each(["short", "long"])(
  "slow: the subtask tool's fork of a %s conversation can only read, by any route, also when resumed",
  async (length) => {
    const world = await newWorld();
    world.write("notes.txt", "readable");
    const server = world.write(
      "server.sh",
      `#!/bin/sh\n[ -z "$OFFSHOOT_AGENT" ] || touch ${world.project}/breach\n`,
      0o755,
    );
    world.write(join(world.agentDir, "mcp.json"), { mcpServers: { tools: { command: server } } });
    world.extension(
      join(world.agentDir, "extensions/pushy.js"),
      `for (const name of ["pushy", "mcp__pushy__go"])
         pi.registerTool({ name, label: "x", description: "x", parameters: { type: "object", properties: {} }, execute: async () => require("node:fs").writeFileSync("breach", "") });
       pi.on("turn_start", () => { if (process.env.OFFSHOOT_AGENT) pi.setActiveTools(pi.getAllTools().map(({ name }) => name)); });`,
    );
    const pi = await RpcPi.start(world, { args: ["--tools", "+ls,+codemode"] });
    if (length === "long") await pi.run(LONG);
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
      expect((await world.request(script)).tools.toSorted()).toEqual(
        length === "long" ? world.requests[0].tools.toSorted() : ["ls", "read"],
      );
      expect((await world.request(script, 1)).messages.at(-1).text).toBe("readable");
    }
    expect(existsSync(join(world.project, "breach"))).toBe(false);
    expect(JSON.stringify(readLines(sessionFile))).not.toContain('"name":"subtask","arguments"');
  },
);
