// One agent on top of another, several attempts at one task, and `run --apply`.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, gate, newWorld, until } from "./support/index.ts";
import { inRepository } from "./support/repository.ts";
import { answerBy, commitFiles, jsonLines, offshoot } from "./support/shell.ts";

const read = (world, file) => readFileSync(join(world.project, file), "utf8");
const isAfterTool = ({ messages }) => messages.at(-1).role === "tool";
const listed = async (world) => JSON.parse((await world.cli("list", "--json")).stdout);

async function project(files) {
  const world = await newWorld({ light: "all", config: { limits: { checkAttempts: 1 } } });
  const git = commitFiles(world, files);
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.com");
  return { world, git };
}

test("run --from waits for the first, has only its own diff, and lands after it", async () => {
  const { world, git } = await project({ "a.txt": "old\n" });
  const hold = gate();
  await world.cli("run", "-d", "-w", "-n", "one", world.script({ ...bash("echo new > a.txt"), hold }));
  const second = await world.cli("run", "-d", "--from", "one", "-n", "two", world.script(bash("cp a.txt b.txt")));
  expect(second.stderr).toMatch(/it starts when one has finished.*\nIts worktree starts with the changes of one/);
  hold.open();
  expect((await world.cli("wait", "two")).code).toBe(0);
  const diff = (await world.cli("diff", "two")).stdout;
  expect([diff.includes("b.txt"), diff.includes("+new"), diff.includes("a.txt")]).toEqual([true, true, false]);
  expect(await world.cli("apply", "two")).toMatchObject({ code: 1, stderr: expect.stringContaining("land first") });
  expect((await world.cli("apply", "--commit", "two", "one")).code).toBe(0);
  expect(git("log", "-2", "--format=", "--name-only")).toBe("b.txt\na.txt\n");
  expect(await world.cli("run", "--from", "one", "more")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("one has no waiting changes"),
  });
});

test("slow: a reviewer that starts from an agent sees exactly its change and its files, and runs no command", async () => {
  const { world, pi, work } = await inRepository({ "a.txt": "old\n" }, { light: true });
  const commit = "git -c user.name=A -c user.email=a@example.com commit -qam Half";
  await work("w", `echo first > a.txt; ${commit}; echo second > b.txt`);
  world.write("a.txt", "the user's own\n");
  world.configure({ setup: "exit 1", check: "exit 1" });
  // The reviewer is told the worker's task, and so follows that script.
  const script = world.record("w").runs[0].task;
  world.scripts.set(script, [call("git_read", { command: "show" }), call("read", { path: "a.txt" })]);
  await pi.tool("spawn_agent", { task_name: "r", agent_type: "reviewer", from: "w", message: "Review it." });
  await world.acknowledged("r");
  const seen = (nth) => world.requests.filter(({ tools }) => tools.includes("git_read"))[nth].messages.at(-1).text;
  expect(seen(0)).toContain("exactly its last commit");
  expect(seen(1)).toMatch(/-old\n\+first[\s\S]*\+second/);
  expect(seen(2)).toBe("first\n");
  expect(pi.results("r")[0].outcome).toBe("completed");
  expect(pi.results("r")[0].check).toBeUndefined();
  await expect(pi.spawn("x", [], { from: "nobody" })).rejects.toThrow(/no agent "nobody".* Leave from out/);
});

test("slow: a shell waits for a Pi's agent, and starts from it only if that finishes", async () => {
  const { world, pi } = await inRepository({ "a.txt": "old\n" }, { light: true });
  const hold = gate();
  await pi.spawn("good", [{ ...bash("echo new > a.txt"), hold }], { worktree: true });
  await pi.spawn("bad", [bash("touch b.txt"), { hold: gate() }], { worktree: true });
  expect((await world.cli("run", "-d", "--from", "good", "x")).stderr).toContain("still working for another session");
  const script = world.script(bash("cat a.txt"), ({ messages }) => messages.at(-1).text);
  const [good, bad] = ["good", "bad"].map((first) => offshoot(world, ["run", "--from", first, script]));
  await until(() => [good, bad].every(({ seen }) => seen.stderr.includes("Waiting for")));
  hold.open();
  await world.cli("stop", "bad");
  expect(await good).toMatchObject({ code: 0, stdout: "new\n" });
  expect(await bad).toMatchObject({ code: 1, stderr: expect.stringContaining("bad did not finish") });
  expect(world.records()).toHaveLength(3);
});

test("Ctrl-C stops every attempt, also those that are queued", async () => {
  const { world } = await project({ "a.txt": "old\n" });
  world.configure({ limits: { concurrentAgents: 1 } });
  answerBy(world, () => ({ hold: gate() }));
  const running = offshoot(world, ["run", "--attempts", "3", "Try"]);
  await until(() => world.requests.length > 0 && running.seen.stderr.includes("try/3"));
  running.process.kill("SIGINT");
  expect((await running).code).toBe(130);
  expect((await listed(world)).map(({ status }) => status)).toEqual(Array(3).fill("interrupted"));
});

test("attempts take the models in turn, do not overlap, and landing one discards the others recoverably", async () => {
  const { world } = await project({ "a.txt": "old\n" });
  answerBy(world, (_, request) => (isAfterTool(request) ? "Done." : bash(`echo ${request.body.model} > a.txt`)));
  const args = ["run", "-n", "t", "--attempts", "2", "-m", "scripted/main", "-m", "scripted/other", "Try"];
  expect((await world.cli(...args, "--apply")).stderr).toContain("Only a check can choose");
  expect((await world.cli(...args, "-m", "x")).stderr).toContain("3 models need --attempts 3");
  expect(world.records()).toEqual([]);
  const { code, stderr } = await world.cli(...args, "--check", "true");
  expect(code).toBe(0);
  expect(stderr).toMatch(/t\/1 +completed +main +passed .*\$0.04 +\+1 -1 to apply\nt\/2 +completed +other +passed/);
  expect(stderr + (await world.cli("list")).stdout).not.toMatch(/also touch|conflict/);

  expect((await world.cli("apply", "--all")).stderr).toContain("attempts to choose from");
  expect((await world.cli("apply", "t/1", "t/2")).stderr).toContain("Choose one");
  expect((await world.cli("apply", "t/2")).stdout).toContain("Discarded the changes of t/1");
  expect((await listed(world)).map(({ changes }) => changes.state)).toEqual(["discarded", "applied"]);
  await world.cli("apply", "--undo", "t/2");
  expect((await world.cli("apply", "t/1")).code).toBe(0);
  expect(read(world, "a.txt")).toBe("main\n");
});

test("slow: with --apply, the first attempt that passes with its tests unchanged lands, and the rest are stopped", async () => {
  const { world, git } = await project({ "a.txt": "old\n", "test.sh": "grep -q right a.txt\n" });
  const ended = () => world.records().some(({ runs }) => runs[0].end);
  const scripts = [
    [bash("echo wrong > a.txt"), "Done.", bash("echo true > test.sh"), "Cheated."],
    [() => until(ended).then(() => bash("echo right > a.txt")), "Honest."],
    [bash("echo slow > a.txt"), { hold: gate() }],
  ];
  const mine = new Map();
  answerBy(world, (_, { messages }) => {
    const task = messages.find(({ role }) => role === "user").text;
    if (!mine.has(task)) mine.set(task, scripts.shift());
    const next = mine.get(task).shift();
    return typeof next === "function" ? next() : next;
  });
  const result = await world.cli("run", "--attempts", "3", "--apply", "--commit", "--check", "sh test.sh", "Try");
  expect(result).toMatchObject({
    code: 0,
    stdout: "Honest.\n",
    stderr: expect.stringContaining("passed after changing test.sh"),
  });
  expect([git("show", "--format=", "--name-only"), git("status", "--porcelain")]).toEqual(["a.txt\n", ""]);
  expect(read(world, "a.txt")).toBe("right\n");
  const ends = (await listed(world)).map(
    ({ status, changes, delivered }) => `${status} ${changes?.state} ${delivered}`,
  );
  expect(ends.toSorted()).toEqual(["completed applied true", "completed discarded true", "interrupted discarded true"]);
});

test("a batch's finished items land with one request, and one that cannot land is not done", async () => {
  const { world, git } = await project({ a: "old\n", b: "old\n", c: "old\n" });
  answerBy(world, (said, request) =>
    isAfterTool(request) ? "Done." : bash(`echo new > ${said.match(/Edit (.)/)[1]}`),
  );
  const batch = (...flags) => offshoot(world, ["run", "--each", "-w", ...flags, "Edit {}"], { input: "a\nb\nc\n" });
  expect((await batch()).code).toBe(0);
  world.write("c", "mine\n");
  git("commit", "--quiet", "--all", "--message", "Mine");
  const { code, stderr } = await batch("--apply", "--commit");
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/2 done, 0 failed, 1 held back, 2 applied.*\nHeld back: c\n$/),
  ]);
  expect(world.log().match(/ landing agents=/g)).toHaveLength(1);
  expect(git("log", "-2", "--format=", "--name-only").split("\n").toSorted()).toEqual(["", "a", "b"]);
});

test("changes that cannot be read fail the run and the item, and the same command tries again", async () => {
  const { world, git } = await project({ "a.txt": "old\n", ".gitattributes": "*.new filter=frail\n" });
  const broken = world.write(join(world.root, "broken"), "");
  git("config", "filter.frail.clean", `test ! -e ${broken} && cat`);
  git("config", "filter.frail.smudge", "cat");
  git("config", "filter.frail.required", "true");
  answerBy(world, (_, request) => (isAfterTool(request) ? "Done." : bash("echo work > a.new")));
  expect(await world.cli("run", "-w", "Write")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("could not be read"),
  });
  const batch = () => offshoot(world, ["run", "--each", "--apply", "--json", "Write {}"], { input: "a\n" });
  const failed = await batch();
  expect([failed.code, jsonLines(failed)[0].ok, existsSync(join(world.project, "a.new"))]).toEqual([1, false, false]);
  expect(failed.stderr).toContain("0 done, 1 failed");
  rmSync(broken);
  expect((await batch()).code).toBe(0);
  expect([read(world, "a.new"), world.requests.length]).toEqual(["work\n", 4]);
});
