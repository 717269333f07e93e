// What each released format stored still opens.
import { execFileSync } from "node:child_process";
import { globSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectOnce, newWorld, RpcPi, textOf } from "./support/index.ts";
import { jsonLines, offshoot } from "./support/shell.ts";

const FIXTURES = join(import.meta.dirname, "fixtures");
const BATCH_FOLDER = /offshoot-batch-\w+/g;

/** A batch's folder is named after its project's path, which differs here. */
function unpack(world, format, batchFolder = "$&") {
  const moved = (text) => text.replaceAll("/home/user", world.root).replaceAll(BATCH_FOLDER, batchFolder);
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
  const batch = (input) => offshoot(world, ["run", "--each", "--name", "job", "--json", "Do {}"], { input });
  await batch("");
  await world.idle();
  unpack(world, "format-2", readdirSync(join(world.home, "runs"))[0]);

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
  expect([jsonLines(await batch("one")), world.requests]).toMatchObject([[{ item: "one", answer: "ok" }], []]);
});
