// Parallel changes land on one request: what is safe is joined, and the rest goes back to its agents.
import { expect, test } from "vitest";
import { bash, call, gate, kill, textOf } from "./support/index.ts";
import { inRepository } from "./support/repository.ts";

const SETTLE = bash("sed -i '/^[<=>]/d' a.txt");

/** Agents that each rewrite the same line. `repairs` are the replies of each from its first repair on. */
async function rivals(repairs, options = {}) {
  const config = { check: '! grep -q "<<<" a.txt', limits: { checkAttempts: 0 } };
  const files = { "a.txt": "old\n", "a.test.js": 'test("a", () => assert(a));\n' };
  const project = await inRepository(files, { config, light: true, ...options });
  const { world, pi } = project;
  project.git("config", "user.name", "Test");
  project.git("config", "user.email", "test@example.com");
  const scripts = {};
  for (const [name, replies] of Object.entries(repairs)) {
    const request = await pi.finish(name, { worktree: true }, [bash(`echo ${name} > a.txt`), "done", ...replies]);
    scripts[name] = request.script;
  }
  const runs = () => Object.keys(repairs).map((name) => world.record(name).runs.length);
  return { ...project, scripts, runs };
}

test("three changes with a changelog line each take six requests from the ask to three commits", async () => {
  const files = { "CHANGES.md": "# Changes\n\n- Old.\n" };
  const { world, pi, git, read } = await inRepository(files, { config: { check: "test -e CHANGES.md" } });
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.com");
  const names = ["a", "b", "c"];
  const holds = names.map(() => gate());
  const spawn = (name, at) => {
    const cache = "(mkdir .pytest_cache; cd .pytest_cache; echo '*' > .gitignore; touch CACHEDIR.TAG)";
    const work = bash(`${cache}; echo ${name} > ${name}.py; echo '- Add ${name}.' >> CHANGES.md`);
    const message = world.script(work, { text: `Done.\n\nCommit message:\nAdd ${name}`, hold: holds[at] });
    return { name: "spawn_agent", args: { task_name: name, agent_type: "worker", message } };
  };
  // At worst, each result comes in a request of its own.
  const release = (hold) => () => {
    hold.open();
    return "Waiting.";
  };
  const commit = call("agent_changes", { target: "all", action: "commit" });
  await pi.say(world.script({ calls: names.map(spawn) }, ...holds.map(release), commit, "Committed."));
  const last = await world.parentSees("Joined with other new lines at CHANGES.md:4-6");
  await pi.settled();

  expect([world.parentRequests.length, ...names.map((name) => world.record(name).runs.length)]).toEqual([6, 1, 1, 1]);
  expect([git("log", "--format=%s"), git("status", "--short")]).toEqual(["Add c\nAdd b\nAdd a\nFiles\n", ""]);
  expect(read("CHANGES.md")).toBe("# Changes\n\n- Old.\n- Add a.\n- Add b.\n- Add c.\n");
  const results = last.messages.filter(({ text }) => text.startsWith("<agent_result")).map(({ text }) => text);
  expect(results).toHaveLength(3);
  expect(results.join()).not.toMatch(new RegExp(`conflict|pytest_cache|${world.project}`));
  expect(textOf(world.requests.find(({ isParent }) => !isParent))).toContain('this check runs on your work: "test -e');
});

test("slow: rows and diffs tell a join from a conflict, and one command with no Pi lands both", async () => {
  const config = { check: '! grep -q "<<<" a.txt' };
  const files = { "a.txt": "old\n", "a.py": "import abc\n" };
  const { world, pi, git, read, work } = await inRepository(files, { config, light: true });
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.com");
  await work("one", "echo import os >> a.py; echo one > a.txt");
  await work("joins", "echo import sys >> a.py");
  await pi.finish("clashes", { worktree: true }, [
    bash("echo two > a.txt; echo own > own.txt"),
    "done",
    SETTLE,
    "fits",
  ]);
  await pi.quit();
  const rows = (await world.cli("list")).stdout.split("\n");
  const isConflicting = (name) =>
    rows.find((row) => row.includes(` ${name} `) && row.indexOf(name) < 20).includes("conflict");
  expect([isConflicting("joins"), isConflicting("clashes")]).toEqual([false, true]);

  const { code, stdout } = await world.cli("apply", "--all", "--commit", "--resolve", "--json");
  expect([code, JSON.parse(stdout).map(({ name, repairs, joins }) => [name, repairs, joins])]).toEqual([
    0,
    [
      ["one", 0, []],
      ["joins", 0, [{ path: "a.py", kind: "code", places: [[2, 3]] }]],
      ["clashes", 1, []],
    ],
  ]);
  expect([read("a.txt"), git("rev-list", "--count", "HEAD"), git("status", "--short")]).toEqual([
    "one\ntwo\n",
    "4\n",
    "",
  ]);
  expect((await world.cli("diff", "joins")).stderr).toContain("Joined with other new lines at a.py:2-3");
  const { stdout: repair } = await world.cli("diff", "--repair", "clashes");
  expect(repair).toMatch(/^-<<<<<<</m);
  expect(repair).not.toContain("own.txt");
});

test("slow: the model commits three changes that conflict with one call, and each held one is repaired once", async () => {
  const { world, pi, git, read, changes, runs } = await rivals({ a: [], b: [SETTLE, "fits"], c: [SETTLE, "fits"] });
  const before = world.parentRequests.length;
  const { text, isError } = await changes("all", "commit");
  expect([isError, read("a.txt"), git("status", "--short"), runs()]).toEqual([false, "a\nb\nc\n", "", [1, 2, 2]]);
  expect(git("rev-list", "--count", "HEAD")).toBe("4\n");
  expect(text).toMatch(/^3 of 3 changes have landed.\n(Committed .*\n){3}Sent back for repair: b, c. That took 2 runs/);
  expect(text.match(/<agent_result/g)).toHaveLength(2);
  expect(text).not.toContain("Changes wait");

  await world.acknowledged("c");
  expect([pi.results("b").length, pi.results("c").length, world.parentRequests.length - before]).toEqual([2, 2, 2]);
  expect((await changes("c", "undo")).isError).toBe(false);
  expect([read("a.txt"), git("rev-list", "--count", "HEAD")]).toEqual(["a\nb\n", "3\n"]);
});

test("slow: a repair that deletes a test waits for the person, and one that settles nothing is tried twice", async () => {
  const cheat = bash("sed -i '/^[<=>]/d' a.txt; rm a.test.js");
  const { read, changes, runs } = await rivals({ a: [], b: [cheat, "fits"], c: [] });
  const { text, isError } = await changes("all", "apply");
  expect([isError, read("a.txt"), runs()]).toEqual([true, "a\n", [1, 2, 3]]);
  expect(text).toMatch(/b: Its repair has altered a.test.js, so it waits.*\nc: Its repair has failed/);
});

test("slow: Esc stops the repair that runs, and starts no other", async () => {
  const hold = gate();
  const { world, pi, read, scripts, runs } = await rivals({ a: [], b: [{ ...SETTLE, hold }], c: [SETTLE] });
  await pi.say(world.script(call("agent_changes", { target: "all", action: "apply" })));
  await world.request(scripts.b, 2);
  await pi.send("abort");
  expect((await world.ended("b", 1)).cause.code).toBe("stoppedByUser");
  expect((await pi.result("b", 1)).notes.join()).toMatch(/1 of 3 changes have landed.*c: The repairs were stopped/s);
  expect([read("a.txt"), runs()]).toEqual(["a\n", [1, 2, 1]]);
  hold.open();
});

test("slow: repairs go on after a crash of Pi and the supervisor, and their report arrives once", async () => {
  const hold = gate();
  const repairs = { a: [], b: [{ text: "lost", hold }, SETTLE, "fits"], c: [SETTLE, "fits"] };
  const { world, pi, read, scripts, runs } = await rivals(repairs);
  await pi.say(world.script(call("agent_changes", { target: "all", action: "apply" })));
  await world.request(scripts.b, 2);
  await pi.kill();
  for (const { pid } of world.supervisors()) await kill(pid);
  const again = await pi.reopen();
  await again.result("c", 1);
  expect([read("a.txt"), runs()]).toEqual(["a\nb\nc\n", [1, 3, 2]]);
  const notes = ["b", "c"].flatMap((name) => again.results(name)).flatMap(({ notes }) => notes);
  expect(notes.filter((note) => note.includes("3 of 3 changes have landed"))).toHaveLength(1);
  hold.open();
});

test("slow: the calls of one response take effect in order", async () => {
  const { pi, read } = await rivals({ a: [], b: [SETTLE, "fits"] });
  const changes = (target, action) => ({ name: "agent_changes", args: { target, action } });
  const wait = { name: "wait_agent", args: { targets: ["b"] } };
  const from = pi.events.length;
  await pi.run({ calls: [changes("a", "apply"), changes("b", "resolve"), wait, changes("b", "apply")] });
  expect(pi.toolResults(from)[2].text).toContain("fits");
  expect(read("a.txt")).toBe("a\nb\n");
});

test("the model's diff gives source first, and only a glimpse of a lock file", async () => {
  const { work, changes } = await inRepository({ "z.js": "old\n" }, { light: true });
  await work("a", "seq 4000 > package-lock.json; echo new > z.js");
  const { text } = await changes("a", "diff");
  expect(text).toMatch(/^diff --git a\/z.js.*\+new\n.*package-lock.json.*more lines of this generated file/s);
  expect(text.length).toBeLessThan(1000);
});
