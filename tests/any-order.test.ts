// What a person does to a change between its run and its landing, through the real command and supervisor.
import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BINARY, bash, call, gate, newWorld, Terminal, until } from "./support/index.ts";
import { answerBy, commitFiles, offshoot } from "./support/shell.ts";

const NO_BAD_FILE = "test ! -e bad";

async function project(files, config = {}) {
  const world = await newWorld({ light: "all" });
  const configure = (settings) => world.configure({ ...settings, limits: { checkAttempts: 0, ...settings.limits } });
  configure(config);
  const git = commitFiles(world, files);
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.com");
  return {
    world,
    git,
    configure,
    read: (file) => readFileSync(join(world.project, file), "utf8"),
    shown: async (name) => JSON.parse((await world.cli("show", name, "--json")).stdout),
    /** Returns the exit code of a run in which the agent runs this command. */
    work: async (name, command, ...flags) =>
      (await world.cli("run", "-w", "-n", name, ...flags, `Change it. ${world.script(bash(command))}`)).code,
  };
}

const answerWithCommand = (world, commandFor) =>
  answerBy(world, (said, { messages }) => (messages.at(-1).role === "tool" ? "Done." : bash(commandFor(said))));

test("a failure ends for wait and --all, once a fix by hand has passed or a typo in the check is corrected", async () => {
  const { world, git, configure, work } = await project({ a: "" }, { check: NO_BAD_FILE });
  expect(await work("mended", "touch bad good")).toBe(1);
  rmSync(join(world.worktreeOf("mended"), "bad"));
  expect((await world.cli("wait", "mended")).code).toBe(1);
  expect((await world.cli("check", "mended")).code).toBe(0);
  expect((await world.cli("wait", "mended")).code).toBe(0);

  configure({ check: "tset ! -e bad" });
  expect([await work("sound", "touch other"), await work("unsound", "touch bad")]).toEqual([1, 1]);
  configure({ check: NO_BAD_FILE });
  const landings = JSON.parse((await world.cli("apply", "--all", "--json")).stdout);
  expect(landings).toMatchObject([
    { name: "mended", result: "applied", check: { passed: true } },
    { name: "sound", result: "applied", check: { passed: true } },
    { name: "unsound", result: "held", reason: "checkFailed" },
  ]);
  expect(git("status", "--short")).toBe("?? good\n?? other\n");
});

test("slow: a row and a card lose their pass to an edit, to another check, and to a landing with none", async () => {
  const { world, configure, shown } = await project({ a: "" }, { check: NO_BAD_FILE });
  const terminal = await Terminal.start(world);
  const message = world.script(bash("echo theirs > good"), "Did it.");
  await terminal.run(call("spawn_agent", { task_name: "edited", worktree: true, message }));
  await world.acknowledged("edited");
  const expectRow = async (row) => {
    await terminal.loses("Working");
    terminal.enter("/subagents");
    await terminal.sees("Agents ·", row);
    terminal.press("Escape");
    await terminal.loses("Agents ·");
  };
  await expectRow(/→ . edited .*to apply · check passed/);

  const bad = world.write(join(world.worktreeOf("edited"), "bad"), "");
  await expectRow(/→ . edited (?!.*passed).*to apply.*Did it/);
  expect(await terminal.sees("what the check saw has changed")).not.toContain("Check: ");
  expect((await world.cli("show", "edited")).stdout).not.toContain("passed");
  expect((await shown("edited")).check).toBe(null);
  rmSync(bad);
  expect((await shown("edited")).check).toMatchObject({ passed: true });

  const clash = world.write("good", "mine\n");
  configure({ check: "test -e good" });
  await expectRow(/→ . edited (?!.*passed).*conflict/);
  expect(await terminal.sees("Its changes wait: ")).not.toContain("Check: ");
  rmSync(clash);

  world.write("bad", "");
  configure({});
  expect((await world.cli("apply", "edited")).stdout).not.toContain("passed");
  await expectRow(/→ . edited (?!.*passed).*applied.*Did it/);
  expect(await terminal.sees("Its changes were applied")).not.toContain("Check: ");
  expect((await shown("edited")).check).toBe(null);
});

test("race: of two shells that land rival attempts, one is refused", async () => {
  const check = 'if test -e mine; then : > "$MARKERS/began"; until test -e "$MARKERS/go"; do sleep 0.05; done; fi';
  const { world, git } = await project({ a: "" }, { check });
  let attempts = 0;
  answerWithCommand(world, () => `touch attempt-${++attempts}`);
  expect((await world.cli("run", "-n", "t", "--attempts", "2", "Try")).code).toBe(0);
  world.write("mine", "");

  const first = offshoot(world, ["apply", "t/1"]);
  await until(() => existsSync(world.marker("began")));
  const second = offshoot(world, ["apply", "--force", "t/2"]);
  await until(() => second.process.exitCode !== null || world.log().match(/ landing agents=/g).length === 2);
  world.write(world.marker("go"), "");
  expect((await first).code).toBe(0);
  expect(await second).toMatchObject({ code: 1, stderr: expect.stringContaining("t/1") });
  expect(git("status", "--short")).toMatch(/^\?\? attempt-\d\n\?\? mine\n$/);
});

test("race: undos from several shells each get their turn, and show then names no worktree", async () => {
  const lines = Array.from({ length: 40 }, (_, at) => `${at + 1}\n`).join("");
  const { world, git, work, shown } = await project({ a: lines });
  const names = ["5", "15", "25", "35"].map((line) => `line-${line}`);
  expect(await Promise.all(names.map((name) => work(name, `sed -i ${name.slice(5)}d a`)))).toEqual([0, 0, 0, 0]);
  const worktree = world.worktreeOf("line-5");
  expect((await world.cli("show", "line-5")).stdout).toContain(worktree);
  expect((await world.cli("apply", "--all")).code).toBe(0);

  const undos = await Promise.all(names.map((name) => world.cli("apply", "--undo", name)));
  expect(undos).toMatchObject(names.map(() => ({ code: 0 })));
  expect([git("status", "--short"), existsSync(worktree)]).toEqual(["", false]);
  expect((await world.cli("show", "line-5")).stdout).not.toContain(worktree);
  expect(await shown("line-5")).toMatchObject({ worktree: null, changes: { state: "waiting" } });
});

test("slow: an agent that builds on another lands after that one is applied and removed, also if it still works", async () => {
  const { world, read, work } = await project({ a: "old\n" }, { check: "test -e a" });
  expect(await work("first", "echo new > a")).toBe(0);
  expect(await work("finished", "cp a b", "--from", "first")).toBe(0);
  const hold = gate();
  const script = world.script({ ...bash("cp a c"), hold });
  await world.cli("run", "-d", "--from", "first", "-n", "working", script);
  await world.request(script);

  expect((await world.cli("apply", "first")).code).toBe(0);
  expect((await world.cli("rm", "first")).code).toBe(0);
  hold.open();
  expect((await world.cli("wait", "working")).code).toBe(0);
  expect((await world.cli("apply", "--all")).code).toBe(0);
  expect([read("b"), read("c")]).toEqual(["new\n", "new\n"]);
});

test("slow: a check is told that it runs in CI, and one that watches all the same is ended", async () => {
  const check = 'test "$CI" = true || exit 9; test -s a || exit 8; if test -e watch; then sleep 600; fi';
  const { world, configure, work, shown } = await project({ a: "1\n" }, { check });
  world.env.CI = "false";
  expect(await work("plain", "touch b")).toBe(0);

  configure({ check, limits: { checkSeconds: 0.3 } });
  expect(await work("watcher", "touch watch")).toBe(1);
  expect((await shown("watcher")).check).toMatchObject({
    passed: false,
    output: expect.stringContaining("checkSeconds"),
  });
  for (const verb of ["check", "apply"]) {
    const { code, stdout, stderr } = await world.cli(verb, "watcher");
    expect([code, stdout + stderr]).toEqual([1, expect.stringContaining("limits.checkSeconds")]);
  }
  world.write("Makefile", "test:\n\tsleep 600\n");
  expect(await world.cli("init", "--yes")).toMatchObject({ code: 1, stderr: expect.stringContaining("checkSeconds") });
  await world.idle();
  expect(world.processes()).toEqual([]);
});

test("a server that the agent has left running does not make its check pass", async () => {
  const check = 'grep -qs . /proc/$(cat "$MARKERS/server")/cmdline';
  const { world, work, shown } = await project({ a: "" }, { check });
  const serve = 'setsid sleep 600 >/dev/null 2>&1 & echo $! > "$MARKERS/server"';
  expect(await work("served", `${serve}; sh -c '${check}' && touch passed-for-the-agent`)).toBe(1);
  expect(await shown("served")).toMatchObject({ check: { passed: false } });
  expect(existsSync(join(world.worktreeOf("served"), "passed-for-the-agent"))).toBe(true);
});

test("a batch's text names the tests that an item has weakened, and no new ones", async () => {
  const { world } = await project({ "a.test.js": 'it("adds", () => {\n})\n' }, { check: "true" });
  const commands = { skips: "sed -i s/^it/it.skip/ a.test.js", adds: `echo 'it("is new")' > b.test.js` };
  answerWithCommand(world, (said) => commands[said.match(/It (\w+)/)[1]]);
  for (const flags of [[], ["--apply"]]) {
    const batch = offshoot(world, ["run", "--each", "-w", ...flags, "It {}"], { input: "skips\nadds\n" });
    const { stdout, stderr } = await batch;
    expect(stdout + stderr).toMatch(/chang(ed|ing):? a\.test\.js/);
    expect(stdout + stderr).not.toMatch(/chang(ed|ing):? b\.test\.js/);
  }
});

test("a resolve that can write only half of a file of the user's does not make that the agent's change", async () => {
  const { world, read, work, shown } = await project({ a: "old\n", long: "short\n" });
  expect(await work("writer", "echo agent > a")).toBe(0);
  const long = "A line that git stores in next to no space.\n".repeat(200_000);
  world.write("a", "user\n");
  world.write("long", long);
  await world.idle();

  // The supervisor inherits this limit on the size of a file, and meets it as it would a full disk.
  const limited = await world.run("sh", ["-c", `trap '' XFSZ; ulimit -f 4000; exec "$0" resolve writer`, BINARY]);
  expect(limited).toMatchObject({ code: 1, stderr: expect.stringContaining("Free some space") });
  await world.idle();
  expect(statSync(join(world.worktreeOf("writer"), "long")).size).toBeLessThan(long.length);
  expect((await world.cli("diff", "--stat", "writer")).stdout).not.toContain("long");

  await world.cli("send", "writer", world.script(bash("echo both > a")));
  expect((await world.cli("wait", "writer")).code).toBe(0);
  expect((await shown("writer")).changes).toMatchObject({ files: 1 });
  expect((await world.cli("apply", "writer")).code).toBe(0);
  expect([read("a"), read("long") === long]).toEqual(["both\n", true]);
});
