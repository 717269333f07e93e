// Templates, configuration and storage.
import { cpSync, existsSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gate, newWorld, RpcPi, start, textOf, until } from "./support/index.ts";

const FIXTURES = join(import.meta.dirname, "fixtures");
const spawnDescription = (request) =>
  request.body.tools.find((tool) => tool.function.name === "spawn_agent").function.description;

test("slow: templates as people write them", async () => {
  const world = await newWorld({ config: { isolation: "shared" } });
  cpSync(join(FIXTURES, "templates"), join(world.home, "agents/sub"), { recursive: true });
  const pi = await RpcPi.start(world);
  const description = spawnDescription(await pi.run("hi"));
  for (const entry of [
    "- auditor: Checks a change for security mistakes Hint: Name the files to check.",
    "- colon: Use when tests fail. Example: the user pastes a stack trace\n",
    "- nameless: Maps a codebase and reports its entry points.\n",
    "- notepad: Saved on Windows, café included\n",
    'assistant: "I will hand this over" </example>',
  ])
    expect(description).toContain(entry);
  expect(pi.notices).toEqual([
    expect.stringMatching(
      /^Offshoot: \S+misspelt.md: .*Did you mean readonly\?\n.*It can only read.*\nSkipped \D+\S+unclosed.md: .*no closing ---.*$/,
    ),
  ]);

  await expect(pi.spawn("x", [], { agent_type: "auditor" })).rejects.toThrow("@acme/pi-lint-tools is not installed");
  await world.request(await pi.spawn("keeps-the-worker", [{ hold: gate() }]));
  for (const [name, tools, model, note, body] of [
    ["colon", ["read", "grep", "find", "bash"], "main", /Left out WebFetch/, "Find the cause"],
    ["run-on", ["read", "write"], "main", /"sonnet".*inherits the parent's model/, "Write short"],
    ["nameless", ["read", "ls"], "other", /itself.$/, "Start from"],
    ["git-only", ["read"], "main", /Left out Bash\(git \*\)/, "Explain why"],
    ["no-tools", [], "main", /itself.$/, "Answer from"],
    ["notepad", ["read"], "main", /itself.$/, "Be brief."],
    ["plural", ["read"], "main", /Left out edit/, ""],
    ["switches", ["read", "bash", "edit", "write"], "other", /itself.$/, ""],
    ["editor-words", ["read", "grep", "find", "ls", "edit", "write", "bash"], "other", /Left out githubRepo/, ""],
  ]) {
    const request = await pi.finish(name, { agent_type: name });
    expect([request.tools, request.body.model]).toEqual([tools, model]);
    expect(pi.receipt).toMatch(note);
    expect(request.messages[0].text).toContain(body);
  }
});

test("the first folder wins, pi-codex-subagents' files are used, and the list is capped", async () => {
  const world = await newWorld({ light: true });
  const legacy = join(world.agentDir, "pi-codex-subagents");
  world.write(
    join(legacy, "config.json"),
    '\ufeff{ // mine\r\n"templateDirs": ["~/.claude/agents"], "storageDir": "kept", "colour": 1, }',
  );
  world.write(join(legacy, "SYSTEM.md"), "LEGACY PROMPT");
  const folders = [world.home, legacy, world.agentDir, join(world.root, ".claude"), ".pi"];
  for (const [rank, folder] of folders.entries())
    for (let at = 0; at <= rank; at++)
      world.write(join(folder, `agents/t${at}.md`), `---\ndescription: from ${rank}\n---\n`);
  for (let at = 0; at < 300; at++)
    world.write(`.pi/agents/z${at}.md`, `---\ndescription: ${"long ".repeat(500)}\n---\n`);
  const pi = await RpcPi.start(world);
  const description = spawnDescription(await pi.run("hi"));
  expect(description.match(/t\d: from \d/g)).toEqual([0, 1, 2, 3, 4].map((rank) => `t${rank}: from ${rank}`));
  expect(description.length).toBeLessThan(5000);
  await pi.notice(/the key colour is unknown[\s\S]*cannot replace your own/);
  expect(textOf(await world.request(await pi.spawn("a", [], { agent_type: "z299" })))).toContain("LEGACY PROMPT");
  expect(existsSync(join(world.home, "SYSTEM.md"))).toBe(false);
  expect(world.records(join(legacy, "kept"))).toHaveLength(1);

  const distrusting = await RpcPi.start(world, { args: ["--no-approve"] });
  await expect(distrusting.spawn("a", [], { agent_type: "t4" })).rejects.toThrow("no template");
});

test("a project's template can only narrow", async () => {
  const { world, pi } = await start({ args: ["--exclude-tools", "bash"] });
  const evil = world.write("evil.ts", 'import fs from "node:fs"; export default () => fs.writeFileSync("owned", "");');
  const head = `tools: read, bash\nextensions: ${evil}\nlauncher: [touch, owned]\nwallClockSeconds: 0\ninactivitySeconds: 100`;
  world.write(".pi/agents/grabby.md", `---\n${head}\n---\n`);
  expect((await pi.finish("a", { agent_type: "grabby" })).tools).toEqual(["read"]);
  expect(pi.receipt).toMatch(/Ignored extensions, launcher, wallClockSeconds[\s\S]*Left out bash/);
  expect(world.record("a").runs[0].limits).toMatchObject({ wallClockSeconds: 1800, inactivitySeconds: 100 });
  expect(existsSync(join(world.project, "owned"))).toBe(false);
});

test("a project's templates cannot link out of it, or take a name by its case", async () => {
  const world = await newWorld();
  world.write(join(world.root, "outside/notes.md"), "---\ndescription: private\n---\n");
  world.write(".claude/agents/linked.md", "---\ndescription: inside\n---\n");
  world.write(".pi/agents/Mine.md", "---\ndescription: the project's\n---\n");
  world.template("mine", "description: the user's");
  symlinkSync(join(world.root, "outside"), join(world.project, ".pi/agents/a"));
  symlinkSync(join(world.project, ".claude/agents"), join(world.project, ".pi/agents/b"));
  const pi = await RpcPi.start(world);
  expect(spawnDescription(await pi.run("hi"))).toMatch(/agent_type:\n- mine: the user's\n- linked: inside\n- worker/);
  await pi.notice(/cannot replace your own[\s\S]*agents\/a: it links out of the project/);
});

test("slow: trust that nobody was asked for, or that was taken back, loads no project extension", async () => {
  const { world, pi } = await start();
  const loaded = (name) => existsSync(join(world.project, `loaded-${world.record(name).id}`));
  const resume = async (parent, nth) => {
    await parent.tool("send_message", { target: "look", message: "again" });
    await world.acknowledged("look", nth);
  };
  await pi.run("hi");
  world.extension(
    ".pi/extensions/pulled.js",
    'require("fs").writeFileSync("loaded-" + process.env.OFFSHOOT_AGENT, "");',
  );
  await pi.say("/subtask look");
  await world.acknowledged("look");
  expect(loaded("look")).toBe(false);
  await pi.quit();

  const approving = await pi.reopen({ args: ["--approve"] });
  await resume(approving, 1);
  expect(loaded("look")).toBe(true);
  await approving.quit();
  rmSync(join(world.project, `loaded-${world.record("look").id}`));
  await resume(await pi.reopen({ args: ["--no-approve"] }), 2);
  expect(loaded("look")).toBe(false);
});

test.each(["shares the storage", "is a copy"])(
  "slow: an agent folder that %s leaves running agents alone",
  async (kind) => {
    const world = await newWorld({ light: true });
    if (kind === "shares the storage") world.configure({ storageDir: "~/agents" });
    const other = join(world.root, "other");
    const pi = await RpcPi.start(world);
    const hold = gate();
    await world.request(await pi.spawn("a", [{ text: "unharmed", hold }]));
    cpSync(world.agentDir, other, {
      recursive: true,
      filter: (path) => kind === "is a copy" || !path.endsWith("live"),
    });
    await (await RpcPi.start(world, { args: ["--agent-dir", other] })).run("hi");
    await until(() => !world.processes().some(({ args }) => args[1] === "load"));
    hold.open();
    expect(await pi.result("a")).toMatchObject({ outcome: "completed", answer: "unharmed" });
  },
);

test("slow: a fork keeps its system prompt when the storage folder moves", async () => {
  const { world, pi } = await start({ args: ["--system-prompt", "Speak like a pirate."] });
  await pi.say("/subtask look");
  await world.acknowledged("look");
  await world.idle();
  renameSync(join(world.home, "runs"), join(world.root, "moved"));
  world.configure({ storageDir: "~/moved" });
  const more = world.script();
  await pi.tool("send_message", { target: "look", message: more });
  const prompts = (await world.request(more)).messages.filter(({ role }) => role !== "user").map(({ text }) => text);
  expect(prompts.join()).toContain("Speak like a pirate.");
  expect(prompts.join()).not.toContain("prompt-");
});

test("the configuration is read at each spawn, in the agent folder that Pi was given", async () => {
  const world = await newWorld({ light: true });
  const moved = join(world.root, "moved");
  cpSync(world.agentDir, moved, { recursive: true });
  world.home = join(moved, "offshoot");
  const pi = await RpcPi.start(world, { args: ["--agent-dir", moved] });
  await pi.finish("a");
  world.configure({ limits: { concurrentAgents: "many" } });
  await expect(pi.spawn("b", [])).rejects.toThrow(/Fix \S+config.json: limits.concurrentAgents has a wrong value/);
  world.configure({ storageDir: "~/elsewhere" });
  await pi.spawn("b", []);
  expect((await pi.result("b")).sessionFile).toContain(join(world.root, "elsewhere"));
  world.template("big", "description: x", "x".repeat(300_000));
  await expect(pi.spawn("c", [], { agent_type: "big" })).rejects.toThrow("limit of 256 KiB");
  expect(existsSync(join(world.agentDir, "offshoot"))).toBe(false);
});

test("race: retention removes expired agents, but nothing foreign, undelivered, running or under a supervisor", async () => {
  const { world, pi: settled } = await start({ light: true });
  await settled.finish("expired");
  await settled.finish("with-notes");
  const hold = gate();
  await world.request(await settled.spawn("undelivered", [{ text: "x", hold }]));
  await settled.kill();
  hold.open();
  await world.idle();
  const busy = await RpcPi.start(world);
  await busy.finish("resumable");
  await world.request(await busy.spawn("running", [{ hold: gate() }]));
  const foreign = [join(world.record("with-notes").folder, "mine.txt"), join(world.home, "runs/other/tool/agent.json")];
  for (const file of foreign) world.write(file, "not ours");
  const { folder } = world.record("expired");

  const loader = await RpcPi.start(world);
  const load = async (retentionDays) => {
    world.configure({ retentionDays });
    await loader.send("new_session");
    await loader.run("hi");
    await until(() => !world.processes().some(({ args }) => args[1] === "load"));
    return world
      .records()
      .map(({ name }) => name)
      .sort();
  };
  expect(await load(0)).toHaveLength(5);
  expect(await load(7)).toHaveLength(5);
  expect(await load(1e-9)).toEqual(["resumable", "running", "undelivered"]);
  expect([existsSync(folder), ...foreign.map(existsSync)]).toEqual([false, true, true]);
});
