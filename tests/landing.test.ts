// Reviewing and landing an agent's changes: by the model, from a shell, and in the Control Tower.
import { existsSync, globSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, gate, kill, newWorld, RpcPi, Terminal, textOf, until } from "./support/index.ts";
import { inRepository } from "./support/repository.ts";
import { answerBy, commitFiles, offshoot } from "./support/shell.ts";

const LINES = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
const listed = async (world) => JSON.parse((await world.cli("list", "--json")).stdout);

test("slow: three workers change one project, and the model lands each, one after a resolve", async () => {
  const check = 'pwd >> "$MARKERS/checks"; echo 90% > coverage.txt; ! grep "<<<" a.txt';
  // How many checks would run in the background depends on who is faster.
  const config = { check, checkInBackground: false };
  const { world, pi, git, read, work, changes } = await inRepository({ "a.txt": LINES }, { config });
  world.write("a.txt", `${LINES}user\n`);
  world.write("draft.txt", "untracked\n");
  const worker = { agent_type: "worker", worktree: undefined };
  const first = await work("one", "sed -i s/^1/one/ a.txt; cp draft.txt café.txt", worker);
  expect(first).toMatch(
    /^Changes wait: 2 files, \+2 -1. They apply cleanly.*\n a.txt \| \+1 -1\n café.txt \| \+1 -0\n/,
  );
  expect(await work("two", "sed -i s/^5/five/ a.txt", worker)).toContain("agent one also touch a.txt");
  await work("three", "sed -i s/^1/three/ a.txt", worker);
  await world.parentSees("They apply cleanly now; agent_changes shows or applies them.");

  const { text: diff } = await changes("one", "diff");
  expect(diff).toMatch(/-1\n\+one\n[\s\S]*b\/café.txt/);
  expect(diff).not.toMatch(/user|coverage/);
  for (const name of ["two", "one"])
    expect(await changes(name, "apply")).toEqual({ isError: false, text: expect.stringContaining("Applied") });
  const landed = "one\n2\n3\n4\nfive\n6\n7\n8\n9\nuser\n";
  expect(read("a.txt")).toBe(landed);

  const settle = bash("sed -i '/^[<=>]/d' a.txt");
  const { script } = world.requests.findLast(({ isParent }) => !isParent);
  world.scripts.set(script, [settle]);
  expect((await changes("three", "resolve")).isError).toBe(false);
  expect((await pi.result("three", 1)).check.passed).toBe(true);
  expect(textOf(world.requests.findLast(({ isParent }) => !isParent))).toMatch(
    /Settle the conflicts in a.txt.*The change of one has landed.*\+one/s,
  );
  // One for each run, and one for the only apply onto files that had changed.
  expect(read("../.cache/markers/checks").trim().split("\n")).toHaveLength(5);
  expect(read("a.txt")).toBe(landed);
  await changes("three", "apply");
  expect(read("a.txt")).toBe(landed.replace("one\n", "one\nthree\n"));
  expect(git("-c", "core.quotePath=false", "status", "--short")).toBe(" M a.txt\n?? café.txt\n?? draft.txt\n");
  expect(git("branch")).toBe("* main\n");
});

test("the model cannot apply without a tool that writes, a failed check, a discard or a running agent", async () => {
  const config = { check: "test ! -e bad", limits: { checkAttempts: 0 } };
  const { world, pi, git, work, changes } = await inRepository({ "a.txt": LINES }, { config, light: true });
  const refusal = async (...args) => {
    const { text, isError } = await changes(...args);
    return isError && text;
  };
  await work("bad", "seq 9000 > bad");
  expect(await refusal("bad", "apply")).toMatch(/failed their check.*only the user/);
  const { text } = await changes("bad", "diff");
  expect(text.split("\n").length).toBeLessThanOrEqual(2000);
  expect(text).toMatch(/\[Cut. `offshoot diff \w+` prints all of it: 1 file, \+9000 -0.\]$/);
  expect((await world.cli("diff", "bad")).stdout).toMatch(/\+9000\n$/);
  expect(await refusal("bad", "discard")).toBe(false);
  expect(await refusal("bad", "apply")).toContain("Only the user can bring them back");

  const hold = gate();
  await world.request(await pi.spawn("busy", [bash("echo so far > b"), { text: "done", hold }], { worktree: true }), 1);
  expect((await changes("busy", "diff")).text).toContain("+so far");
  for (const action of ["apply", "discard"]) expect(await refusal("busy", action)).toContain("still working");
  hold.open();
  await world.acknowledged("busy");
  await pi.finish("plain");
  expect(await refusal("plain", "diff")).toContain("has no worktree");

  await pi.quit();
  const reader = await pi.reopen({ args: ["--tools", "read,agent_changes"] });
  expect((await reader.tool("agent_changes", { target: "busy", action: "apply" })).text).toContain(
    "no tool that writes",
  );
  expect(git("status", "--short")).toBe("");
});

test("the verbs show, apply, take back, resolve and discard, with no Pi running", async () => {
  const files = { "a.txt": LINES, "old.txt": "renamed\n" };
  const { world, pi, git, read, work, worktreeOf } = await inRepository(files, {
    config: { check: "true" },
    light: true,
  });
  await work("a", "sed -i s/^1/agent/ a.txt; mv old.txt née.txt; printf '\\0\\1' > binary");
  await pi.quit();
  await world.idle();
  expect((await world.cli("list")).stdout).toMatch(/CHANGES[\s\S]*\+1 -1 to apply/);
  expect((await listed(world))[0].changes).toEqual({ state: "waiting", files: 3, added: 1, removed: 1 });
  const patch = (await world.cli("diff", "a")).stdout;
  expect(await world.run("git", ["apply", "--check"], { input: patch })).toMatchObject({ code: 0 });

  world.write("a.txt", LINES.replace("1", "user"));
  expect(await world.cli("apply", "a")).toMatchObject({ code: 1, stderr: expect.stringMatching(/in a.txt.*resolve/) });
  expect(git("status", "--short")).toBe(" M a.txt\n");
  world.scripts.set(world.requests.findLast(({ isParent }) => !isParent).script, [bash("sed -i '/^[<=>]/d' a.txt")]);
  expect(await world.cli("resolve", "a")).toMatchObject({ code: 0 });
  expect((await world.ended("a", 1)).cause).toBeFalsy();
  await world.idle();

  writeFileSync(join(worktreeOf("a"), "by-hand.txt"), "mine\n");
  expect(await world.cli("apply", "a")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/The check passed on the result.*--undo/),
  });
  expect(["a.txt", "née.txt", "binary", "by-hand.txt"].map(read)).toEqual([
    LINES.replace("1", "user\nagent"),
    "renamed\n",
    "\0\x01",
    "mine\n",
  ]);
  expect([(await listed(world))[0].changes.state, existsSync(worktreeOf("a"))]).toEqual(["applied", false]);

  world.write("a.txt", `${read("a.txt")}later\n`);
  expect(await world.cli("apply", "--undo", "a")).toMatchObject({ code: 0 });
  expect([git("status", "--short"), read("a.txt")]).toEqual([" M a.txt\n", `${LINES.replace("1", "user")}later\n`]);
  expect(await world.cli("apply", "--undo", "a")).toMatchObject({ code: 1 });
  expect(await world.cli("discard", "a")).toMatchObject({ code: 0 });
  expect([(await listed(world))[0].changes.state, git("branch")]).toEqual(["discarded", "* main\n"]);
  expect(await world.cli("apply", "--force", "a")).toMatchObject({ code: 0 });
  expect(read("by-hand.txt")).toBe("mine\n");
  expect(await world.cli("apply", "nobody")).toMatchObject({ code: 3 });
});

test("slow: retention spares waiting changes, and takes the refs and kept files of landed ones", async () => {
  const { world, pi, git, work } = await inRepository({ ".gitignore": "*.log\n" }, { light: true });
  await work("waits", "echo 1 > one");
  await work("undone", "echo 3 > three");
  for (const flags of [[], ["--undo"]]) expect(await world.cli("apply", "undone", ...flags)).toMatchObject({ code: 0 });
  expect(await work("lands", "echo 2 > two; echo found > notes.log")).toMatch(/Ignored by git.*kept.*: notes.log/);
  const { id, folder } = world.record("lands");
  expect(await world.cli("apply", "lands")).toMatchObject({ code: 0 });
  await pi.quit();
  await world.idle();
  expect(readFileSync(join(folder, "kept/0/notes.log"), "utf8")).toBe("found\n");
  const pins = () => git("--git-dir=.git/offshoot-store", "for-each-ref", `refs/offshoot/${id}`);
  expect(pins()).not.toBe("");

  world.configure({ retentionDays: 1e-9 });
  await RpcPi.start(world);
  await until(() => !existsSync(folder));
  expect(pins()).toBe("");
  for (const name of ["waits", "undone"]) expect(await world.cli("apply", name)).toMatchObject({ code: 0 });
});

test("slow: a set-up that fails on a conflict's markers does not keep the agent from settling it", async () => {
  const { world, pi, read, work } = await inRepository(
    { a: "1\n" },
    { config: { setup: "! grep '<<<' a" }, light: true },
  );
  await work("w", "echo agent > a");
  await world.cli("discard", "w");
  world.write("a", "user\n");
  const replies = [bash("echo both > a"), { text: "Settled." }];
  answerBy(world, (_said, { tools }) => (tools.includes("spawn_agent") ? "ok" : replies.shift()));
  await world.cli("resolve", "w");
  expect((await pi.result("w", 1)).notes.join("\n")).toMatch(/set-up .* failed while its worktree had conflicts/);
  await world.cli("apply", "w");
  expect(read("a")).toBe("both\n");
});

test("a landing that a crash has cut short is taken back when Pi next starts", async () => {
  const { world, pi, git, read, work } = await inRepository({ a: "old\n" }, { light: true });
  for (const key of ["name", "email"]) git("config", `user.${key}`, "user@example.org");
  await work("a", "echo new > a");
  await pi.quit();
  await world.idle();
  // Git waits for the lock on the branch, which it moves after the files have been swapped.
  git("config", "core.filesRefLockTimeout", "-1");
  const lock = world.write(".git/refs/heads/main.lock", "");
  const command = offshoot(world, ["apply", "--commit", "a"]);
  await until(() => world.children().some(({ args }) => args.includes("offshoot apply")));
  expect(read("a")).toBe("new\n");
  // Had it ended first, the supervisor would finish the landing; had it lived, it would start another.
  command.process.kill("SIGSTOP");
  for (const { pid } of [...world.supervisors(), ...world.children(), command.process]) kill(pid);
  rmSync(lock);

  await RpcPi.start(world);
  await until(() => globSync(".offshoot-*", { cwd: world.project }).length === 0);
  expect([git("status", "--short", "--ignored"), read("a")]).toEqual(["", "old\n"]);
  expect(await world.cli("apply", "--commit", "a")).toMatchObject({ code: 0 });
});

test("slow: the Control Tower shows a scrolling, coloured diff, and lands with one key", async () => {
  const world = await newWorld({ light: true, config: { check: "test ! -e bad", limits: { checkAttempts: 0 } } });
  const git = commitFiles(world, { "a.txt": "before\n" });
  const terminal = await Terminal.start(world);
  const spawn = async (task_name, command) => {
    const message = world.script(bash(command));
    await terminal.run(call("spawn_agent", { task_name, message, worktree: true }));
    await world.acknowledged(task_name);
    await terminal.loses("Working");
    return message;
  };
  const open = async (name) => {
    terminal.enter("/subagents");
    await terminal.sees("esc close");
    terminal.type(`/${name}`);
    terminal.press("Enter");
    await terminal.sees(new RegExp(`→ . ${name}`), "clear filter");
  };
  const close = async () => {
    terminal.press("Escape");
    await terminal.sees("esc close");
    terminal.press("Escape");
    await terminal.loses("Agents ·");
  };

  const script = await spawn(
    "good",
    "echo after > a.txt; seq -f 'row %g' 100 > long.txt; printf '\\033[2Jend\\n' > z.txt",
  );
  await terminal.sees("Changes wait: 3 files, +102 -1");
  await open("good");
  await terminal.sees("+102 -1 to apply", "v diff", "a apply", "x discard");
  terminal.press("v");
  await terminal.sees("-1 before", "+1 after");
  const colourOf = (text) => terminal.screen("%0", "-e").split(text).at(-2).split("\x1b").at(-1);
  expect(colourOf("-1 ")).toMatch(/^\[3[\d;]+m$/);
  expect(colourOf("+1 ")).not.toBe(colourOf("-1 "));

  world.write("a.txt", "user\n");
  terminal.press("a");
  await terminal.sees("Nothing was applied", "a.txt");
  world.scripts.set(script, [bash("echo both > a.txt")]);
  terminal.press("r");
  await world.acknowledged("good", 1);
  await terminal.sees("a apply");
  terminal.press("a");
  await terminal.sees("Applied the changes of good", "u undo");
  expect(readFileSync(join(world.project, "a.txt"), "utf8")).toBe("both\n");
  terminal.press("u");
  await terminal.sees("Took the changes of good out of 3 files");
  terminal.press("x");
  await terminal.sees("Discard the changes of good?");
  terminal.press("y");
  await terminal.sees("Discarded the changes of good");
  expect([git("status", "--short"), git("branch")]).toEqual([" M a.txt\n", "* main\n"]);
  await close();

  await spawn("failing", "touch bad");
  await open("failing");
  terminal.press("a");
  await terminal.sees("They failed their check", "Go on and apply");
  expect(existsSync(join(world.project, "bad"))).toBe(false);
  terminal.press("y");
  await terminal.sees("Applied the changes of failing");
  expect(existsSync(join(world.project, "bad"))).toBe(true);
});
