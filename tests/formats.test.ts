// What each released format stored still opens.
import { execFileSync } from "node:child_process";
import { globSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, expectOnce, newWorld, RpcPi, readLines, textOf } from "./support/index.ts";
import { jsonLines, offshoot } from "./support/shell.ts";

const FIXTURES = join(import.meta.dirname, "fixtures");
const BATCH_FOLDER = /offshoot-batch-\w+/g;

const batch = (world, input) =>
  offshoot(world, ["run", "--each", "-j", "1", "--name", "job", "--json", "Do {}"], { input });

/** It is named after the repository's path, which differs here. */
async function batchFolderOf(world) {
  await world.run("git", ["init", "--initial-branch", "main"]);
  await batch(world, "");
  await world.idle();
  return readdirSync(join(world.home, "runs"))[0];
}

const mover = (world, batchFolder) => (text) =>
  text.replaceAll("/home/user", world.root).replaceAll(BATCH_FOLDER, batchFolder);

function unpack(world, format, batchFolder = "$&") {
  const moved = mover(world, batchFolder);
  for (const entry of globSync("**/*.*", { cwd: join(FIXTURES, format) }))
    world.write(join(world.home, moved(entry)), moved(readFileSync(join(FIXTURES, format, entry), "utf8")));
}

test.each(globSync("format-*", { cwd: FIXTURES }))("what was stored in %s opens whole", async (format) => {
  const world = await newWorld();
  unpack(world, format);
  const pi = await RpcPi.start(world, { args: ["--session", join(world.home, "parent.jsonl")] });
  expect(await expectOnce(pi, "waiting")).toMatchObject({
    outcome: "completed",
    answer: "Not delivered yet.",
    fork: true,
  });
  expect(pi.results("delivered")).toHaveLength(1);
  expect((await pi.tool("read_agent_response", { target: "delivered" })).text).toMatch(
    /Changed: notes.txt\nAnswer:\nWrote the notes./,
  );
  const more = world.script();
  await pi.tool("send_message", { target: "delivered", message: more });
  expect(textOf(await world.request(more))).toMatch(/Keep it short.[\s\S]*Wrote the notes./);
  expect(pi.notices).toEqual([]);
});

test("format 2's questions, causes, checks, changes and batches open whole", async () => {
  const world = await newWorld({ light: "all" });
  const stream = readFileSync(join(FIXTURES, "format-2/project.fast-import"));
  const restore = "git init -q -b main && git fast-import --quiet && git reset -q --hard";
  execFileSync("sh", ["-c", restore], { cwd: world.project, env: world.env, input: stream });
  unpack(world, "format-2", await batchFolderOf(world));

  expect(JSON.parse((await world.cli("list", "--json")).stdout)).toMatchObject([
    { name: "built", check: { passed: true }, changes: { state: "waiting", files: 2 } },
    { name: "delivered" },
    { name: "asking", question: "Which one?" },
    { name: "failed", causeCode: "modelFailed", cause: expect.stringContaining("No credit") },
    { name: "waiting", delivered: false },
    { batch: "job", item: "one" },
  ]);
  expect((await world.cli("apply", "built")).code).toBe(0);
  expect(["a.txt", "b.txt"].map((file) => readFileSync(join(world.project, file), "utf8"))).toEqual(["2\n", "new\n"]);
  expect([jsonLines(await batch(world, "one")), world.requests]).toMatchObject([[{ item: "one", answer: "ok" }], []]);
});

/** record-format.ts makes these fixtures, with the release that has the format. */
function restore(world, fixture, moved) {
  mkdirSync(world.home, { recursive: true, mode: 0o700 });
  for (const [path, content] of readLines(join(FIXTURES, fixture))) {
    const place = join(world.root, moved(path));
    if (content === null) mkdirSync(place, { recursive: true });
    else writeFileSync(place, typeof content === "string" ? moved(content) : Buffer.from(content.base64, "base64"));
  }
}

test.each([2, 3, 4])("slow: work that format %i left unfinished goes on after an upgrade", async (format) => {
  const world = await newWorld({ light: "all" });
  restore(world, `unfinished-${format}.jsonl`, mover(world, await batchFolderOf(world)));
  const git = async (...args) => (await world.run("git", args)).stdout;
  const read = (file) => readFileSync(join(world.project, file), "utf8");

  expect(JSON.parse((await world.cli("list", "--json")).stdout)).toMatchObject([
    { name: "delivered", delivered: true },
    { name: "built", check: { passed: true }, changes: { state: "waiting", files: 2 } },
    { name: "begun", changes: { state: "waiting", files: 1 } },
    { name: "applied", changes: { state: "applied" } },
    { name: "asking", question: "Which one?" },
    { name: "failed", causeCode: "modelFailed", cause: expect.stringContaining("No credit") },
    { name: "waiting", delivered: false },
    { item: "one", status: "completed" },
    { item: "two", status: "failed" },
  ]);
  expect(await world.cli("apply", "--undo", "applied")).toMatchObject({ code: 0 });
  expect([read("c.txt"), await git("status", "--short")]).toEqual(["old\n", ""]);
  expect(await world.cli("apply", "built")).toMatchObject({ code: 0 });
  expect([read("a.txt"), read("b.txt")]).toEqual(["2\n", "new\n"]);

  const pi = await RpcPi.start(world, { args: ["--session", join(world.root, "parent.jsonl")] });
  expect(await expectOnce(pi, "waiting")).toMatchObject({ answer: "Not delivered yet.", fork: true });
  const [answer, more] = [world.script("That one, then."), world.script(bash("echo second >> e.txt"))];
  await pi.tool("send_message", { target: "asking", message: answer });
  await pi.tool("send_message", { target: "begun", message: more });
  expect(JSON.stringify((await world.request(answer)).body)).toContain("Which one?");
  expect((await pi.result("asking", 1)).answer).toBe("That one, then.");
  expect((await pi.result("begun", 1)).check.passed).toBe(true);
  expect(await world.cli("apply", "begun")).toMatchObject({ code: 0 });
  expect(read("e.txt")).toBe("first\nsecond\n");
  expect([(await git("worktree", "list")).trim().split("\n").length, pi.notices]).toEqual([1, []]);

  const rest = await batch(world, "one\ntwo\nthree");
  expect([rest.code, jsonLines(rest).map(({ item }) => item)]).toEqual([0, ["one", "two", "three"]]);
  const tasks = world.requests.map(({ messages }) => messages[1].text).filter((task) => task.startsWith("Do "));
  expect(tasks).toEqual(["Do two", "Do three"]);
});

test.each([3, 4])("slow: changes that format %i left at every stage go on after an upgrade", async (format) => {
  const world = await newWorld({ light: "all" });
  restore(world, `changes-${format}.jsonl`, mover(world, "$&"));
  const git = async (...args) => (await world.run("git", args)).stdout;
  const succeed = async (...args) => {
    const { code, stdout, stderr } = await world.cli(...args);
    expect(code, `${args.join(" ")}: ${stdout}${stderr}`).toBe(0);
  };
  const listed = JSON.parse((await world.cli("list", "--json")).stdout);
  expect(Object.fromEntries(listed.map((agent) => [agent.name, agent]))).toMatchObject({
    branched: { changes: { state: "applied" } },
    committed: { changes: { state: "applied" } },
    discarded: { changes: { state: "discarded" } },
    first: { changes: { state: "waiting" } },
    second: { changes: { state: "waiting", files: 1 } },
    failing: { changes: { state: "waiting" }, check: { passed: false } },
    cut: { status: "failed" },
  });

  await succeed("apply", "--undo", "committed");
  expect([await git("log", "--format=%s"), await git("status", "--short")]).toEqual(["Files\n", "?? private.txt\n"]);
  await succeed("send", "cut", world.script(bash("echo whole >> cut.txt")));
  await succeed("wait", "cut");
  // The code that format 3's binary unpacked for its children knew no confinement.
  expect(readdirSync(join(world.record("cut").pi.extensionFolder, "child"))).toContain("confine.ts");
  await succeed("apply", "--commit", "--all");
  await succeed("apply", "--commit", "discarded");
  expect(await world.cli("apply", "failing")).not.toMatchObject({ code: 0 });
  expect(await git("show", "HEAD:cut.txt", "topic:branched.txt")).toBe("half\nwhole\nbranched\n");
  expect((await git("diff", "--name-only", "HEAD~5", "HEAD")).split("\n").join(" ")).toBe(
    "committed.txt cut.txt discarded.txt first.txt second.txt ",
  );
  // Format 3 kept the user's untracked files under their refs, from where a push could publish them.
  await succeed("discard", "failing");
  await succeed("apply", "--undo", "branched");
  expect(await git("log", "--all", "--format=%h", "--", "private.txt")).toBe("");
  expect(await git("status", "--short")).toBe("?? private.txt\n");
});
