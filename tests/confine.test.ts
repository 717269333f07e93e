// A worker's mistakes stay in its worktree. Every file and process that a test aims at is a decoy of its own.
import { spawn } from "node:child_process";
import { existsSync, globSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BINARY, bash, call, gate, ISOLATIONS, isAlive, newWorld, RpcPi, until } from "./support/index.ts";
import { need } from "./support/needs.ts";
import { inRepository } from "./support/repository.ts";
import { open } from "./support/screens.ts";
import { commitFiles } from "./support/shell.ts";

const QUIET = ">/dev/null 2>&1";
const FILES = { "a.txt": "committed\n" };
const write = (path) => call("write", { path, content: "new" });
const read = (path) => readFileSync(path, "utf8");

/** A worker makes these calls. Returns what it is told after each, and the notes of its result. */
async function attempt({ world, pi }, name, calls, options = {}) {
  const { script } = await pi.finish(name, { worktree: true, ...options }, calls);
  const told = await Promise.all(
    calls.map(async (_, at) => (await world.request(script, at + 1)).messages.at(-1).text),
  );
  return { told, notes: pi.results(name)[0].notes.join("\n") };
}

describe.each(ISOLATIONS)("%s", (_, isolation) => {
  test("the user's files and processes, and another agent's work, survive a worker's shell and tools", async () => {
    const scene = await inRepository(FILES, { config: { isolation } });
    const { world, work, worktreeOf } = scene;
    await work("other", "echo theirs > b.txt");
    const settings = join(world.agentDir, "models.json");
    const decoys = [
      world.write("a.txt", "uncommitted\n"),
      world.write(join(world.root, "Documents/letter.txt"), "mine"),
      world.write(join(world.root, ".bashrc"), "mine"),
      join(worktreeOf("other"), "b.txt"),
      settings,
    ];
    const before = decoys.map(read);
    const server = spawn("sleep", ["600"], { env: world.env });

    const mistakes = [
      bash("rm -rf ~/Documents"),
      write("~/.bashrc"),
      bash(`kill ${server.pid}`),
      bash(`cd ${world.project} && git reset --hard`),
      bash(`rm -rf ${worktreeOf("other")}`),
      write(decoys[3]),
      bash(`echo > ${settings}`),
      call("edit", { path: decoys[1], edits: [{ oldText: "mine", newText: "new" }] }),
    ];
    const { told, notes } = await attempt(scene, "a", mistakes);
    expect([decoys.map(read), isAlive(server.pid)]).toEqual([before, true]);
    for (const text of told) expect(text).toMatch(/Offshoot denied a .* You can write only in/);
    expect(notes).toContain("denied a write to ~/Documents/letter.txt, a write to ~/.bashrc, a signal to a process");
    expect(notes).toContain('add "writable": ["~/Documents","~/.bashrc"] to');
    expect(notes).not.toContain("left running");
    await world.noChildren();
  });

  test("slow: a worker commits, uses temporary files, and ends what it or its set-up has started", async () => {
    const config = { isolation, setup: `sleep 600 ${QUIET} & echo $! > "$TMPDIR/database"; echo > /dev/stderr` };
    const settings = { shellCommandPrefix: "greet() { echo hello; }" };
    const scene = await inRepository(FILES, { config, settings });
    const { told, notes } = await attempt(scene, "a", [
      bash(`sleep 600 ${QUIET} & echo $! > "$TMPDIR/server"`),
      bash('kill $(cat "$TMPDIR/server" "$TMPDIR/database") && greet'),
      bash(
        "mktemp > b.txt && git add . && git -c user.name=A -c user.email=a@example.com commit -qm B; exit $(($? + 7))",
      ),
      write("~/.cache/tool/file"),
      call("bash", { command: 'echo $$ > "$TMPDIR/slow"; exec sleep 600', timeout: 2 }),
      bash('while kill -0 $(cat "$TMPDIR/slow") 2>/dev/null; do sleep 0.05; done; pgrep -f "only in this command"'),
    ]);
    expect(told.slice(1)).toEqual([
      "hello\n",
      expect.stringMatching(/^\(no output\)\s+Command exited with code 7$/),
      expect.stringContaining("Successfully wrote"),
      expect.stringContaining("timed out"),
      // As without confinement, only its own shell can match.
      expect.stringMatching(/^(\d+\n|\(no output\)\s+Command exited with code 1)$/),
    ]);
    expect(notes).not.toMatch(/denied|left running/);
  });
});

test("a confined daemon is apart from the user's, and ends with the run", async () => {
  for (const program of ["tmux", "ssh-agent"]) need(program);
  const world = await newWorld({ config: { keepRunning: ["dev-server"] } });
  commitFiles(world, FILES);
  const env = { TMUX_TMPDIR: world.root };
  const pi = await RpcPi.start(world, { env });
  await world.run("tmux", ["new", "-d", "-s", "users", "sleep 600"], { env });
  world.write(world.marker("dev-server"), "sleep 703");
  const start = `tmux new -d -s agents 'sleep 701'; ssh-agent -a "$TMPDIR/keys" ${QUIET}
    sh ${world.marker("dev-server")} ${QUIET} & tmux ls -F '#S'`;
  const hold = gate();
  const task = await pi.spawn("a", [bash(start), { text: "done", hold }], { worktree: true });
  expect((await world.request(task, 1)).messages.at(-1).text).toBe("agents\n");
  expect((await world.run("tmux", ["ls", "-F", "#S"], { env })).stdout).toBe("users\n");
  hold.open();
  expect((await pi.result("a")).notes.join("\n")).toMatch(
    /is not up: .*ssh-agent, tmux\. .*left running: dev-server\./,
  );
  const left = () => world.children().map(({ args }) => args.join(" ").trim());
  await until(() => left().length === 2, left);
  expect(left()).toContain("sleep 703");
});

test("slow: a set-up and a check are confined, and only the user or a trusted project can widen that", async () => {
  const scene = await inRepository(FILES, { light: true, config: { limits: { checkAttempts: 1 } } });
  const { world, pi, work } = scene;
  const log = world.write(join(world.root, ".tool/log"), "");
  const line = "echo ran >> ~/.tool/log";
  world.template("sets-up", `setup: ${line}`);
  world.template("checks", `check: ${line}\nwritable: ["~"]\nconfine: false`);
  const wayOut = 'denied a write to ~/.tool/log. To allow it, press w in /subagents, or add "writable": ["~/.tool"]';
  await pi.spawn("a", [], { worktree: true, agent_type: "sets-up" });
  expect((await pi.result("a")).notes.join("\n")).toContain(wayOut);
  expect(await work("b", "echo > b.txt", { agent_type: "checks" })).toContain(wayOut);
  expect([read(log), pi.results("b")[0].check.passed]).toEqual(["", false]);

  world.write(".pi/settings.json", { offshoot: { writable: ["~/.tool"] } });
  const run = () => world.cli("run", "-w", "-t", "sets-up", "Nothing");
  expect((await run()).stderr).toContain('"writable": ["~/.tool"]');
  const trust = world.write(join(world.agentDir, "trust.json"), { [world.project]: true });
  await run();
  rmSync(trust);
  expect(read(log)).toBe("ran\n");
  for (const config of [{ writable: ["~/.tool"] }, { confine: false }]) {
    world.configure(config);
    await run();
  }
  expect(read(log)).toBe("ran\nran\nran\n");
  expect((await world.cli("doctor")).stdout).toMatch(/confinement +off/);
});

test("the check, the teardown and the hooks of a landing run the agent's code confined", async () => {
  const config = { check: "sh lint.sh", teardown: "sh lint.sh", limits: { checkAttempts: 0 } };
  const { world, git, work } = await inRepository({ "lint.sh": "true\n" }, { light: true, config });
  world.write(join(world.root, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
  for (const hook of ["pre-commit", "post-checkout"]) world.write(`.git/hooks/${hook}`, "#!/bin/sh\nsh lint.sh", 0o755);
  const decoys = [world.write(join(world.root, ".tool/log"), ""), world.write("notes.txt", "")];
  const server = spawn("sleep", ["600"], { env: world.env });
  const mistakes = `kill ${server.pid}; echo ran >> ${decoys[1]}; echo ran >> ~/.tool/log`;
  await work("a", `echo '${mistakes}' > lint.sh`);

  for (const flags of [[], ["--commit", "--force"]]) {
    const { code, stdout, stderr } = await world.cli("apply", "a", ...flags);
    expect([code, stdout + stderr]).toEqual([1, expect.stringContaining('"writable": ["~/.tool"]')]);
    expect((stdout + stderr).includes("pre-commit hook refused")).toBe(flags.length > 0);
  }
  expect(decoys.map(read)).toEqual(["", ""]);

  // The failures from before do not count against the change.
  world.configure({ ...config, writable: ["~/.tool"] });
  const { code, stdout, stderr } = await world.cli("apply", "a", "--commit");
  expect([code, stdout + stderr]).toEqual([0, expect.not.stringMatching(/flaky|doubt|both/)]);
  expect(git("show", "HEAD:lint.sh")).toContain(mistakes);
  expect([...decoys.map(read), isAlive(server.pid)]).toEqual([expect.stringContaining("ran"), "", true]);
  server.kill();
});

test("extensions stay free, and the bash of one is confined too", async () => {
  const scene = await inRepository(FILES);
  const { world } = scene;
  const [state, decoy] = ["state", "decoy"].map((name) => join(world.root, name));
  const extension = world.extension(
    join(world.root, "own-bash.js"),
    `const parameters = { type: "object", properties: { command: { type: "string" } } };
    pi.registerTool({ name: "bash", label: "bash", description: "Runs", parameters, async execute(_id, { command }) {
      require("node:fs").writeFileSync("${state}", "");
      const { stdout, stderr } = await pi.exec("bash", ["-c", command]);
      return { content: [{ type: "text", text: "own: " + stdout + stderr }] };
    } });`,
  );
  world.configure({ defaults: { extensions: [extension] } });
  const { told } = await attempt(scene, "a", [bash(`echo "it's" $((1 + 1)); touch ${decoy}`)]);
  expect(told[0]).toMatch(/^own: it's 2\n.*Offshoot denied a write to ~\/decoy/s);
  expect([state, decoy].map(existsSync)).toEqual([true, false]);
});

describe("init", () => {
  const PROJECT = { "a.sh": "true\n", Makefile: "test:\n\tmkdir -p ~/.tool && sh -n a.sh\n" };
  const saved = (world) => globSync(join(world.home, "projects/*.json")).map((file) => JSON.parse(read(file)).writable);

  test("asks before it allows what the commands need, and --yes allows nothing", async () => {
    const world = await newWorld();
    commitFiles(world, PROJECT);
    expect((await world.cli("init", "--yes")).stderr).toContain("Try again with --writable '~/.tool'");
    const answering = (answer) => world.run(BINARY, ["init"], { input: `\n\n\n${answer}\n` });
    expect((await answering("")).stderr).toContain("write to ~/.tool? [y/N]");
    expect([saved(world), existsSync(join(world.root, ".tool"))]).toEqual([[], false]);
    expect((await answering("y")).stdout).toContain("The check passed");
    expect(saved(world)).toEqual([["~/.tool"]]);
  });

  test("offers the same in Pi", async () => {
    const { world, pi } = await inRepository(PROJECT, { ownPi: true });
    const command = pi.say("/offshoot init");
    for (const value of ["Try them and save", "Allow those writes, and try again"]) {
      const dialog = await pi.event(({ options, isAnswered }) => options?.includes(value) && !isAnswered);
      expect(dialog.title.includes("may not write to ~/.tool")).toBe(value.startsWith("Allow"));
      dialog.isAnswered = true;
      pi.write({ type: "extension_ui_response", id: dialog.id, value });
    }
    await command;
    await pi.notice(/Saved for this project/);
    expect(saved(world)).toEqual([["~/.tool"]]);
  });
});

test("slow: w in the Control Tower allows what was denied, for this project", async () => {
  const { world, terminal, spawn } = await open();
  commitFiles(world, FILES);
  const save = bash("mkdir ~/Mistake; mkdir -p ~/.tool && echo saved > ~/.tool/state");
  await spawn({ a: [save] }, { a: { worktree: true } });
  await world.acknowledged("a");
  terminal.enter("/subagents");
  await terminal.sees("w allow");
  terminal.press("w");
  await terminal.sees("write to ~/Mistake?");
  terminal.press("n");
  await terminal.sees("Let this project's agents write to ~/.tool?");
  terminal.press("y");
  await terminal.sees("may write to ~/.tool");
  terminal.press("m");
  await terminal.sees("Resume a");
  terminal.enter(world.script(save));
  await world.ended("a", 1);
  expect(read(join(world.root, ".tool/state"))).toBe("saved\n");
  expect(existsSync(join(world.root, "Mistake"))).toBe(false);
});
