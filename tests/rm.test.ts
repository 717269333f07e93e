import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, expectOnce, gate, kill, newWorld, start, until } from "./support/index.ts";
import { answerBy, commitFiles, jsonLines, offshoot } from "./support/shell.ts";

const refusal = (words) => ({ code: 1, stdout: "", stderr: expect.stringContaining(words) });
/** The project's scratch worktree is no agent's, and goes with retention. */
const stored = (world) => readdirSync(join(world.home, "runs")).filter((name) => !name.startsWith("offshoot-checks-"));
const write = (content) => call("write", { path: "a.txt", content });
const ourRefs = (git) => git("for-each-ref", "--format=%(refname)").replace("refs/heads/main\n", "");

test("rm frees a name at once, and keeps what is running or unread", async () => {
  const world = await newWorld({ light: true });
  const hold = gate();
  await world.cli("run", "-d", "-n", "slow", world.script({ text: "Late.", hold }));
  await world.cli("run", "-n", "a", "x");
  expect((await world.cli("rm", "a", "nobody")).code).toBe(3);
  expect(await world.cli("rm", "--force", "slow", "a")).toEqual(refusal("Stop it first"));
  expect(world.records()).toMatchObject([{ name: "slow" }]);
  expect((await world.cli("run", "-n", "a", "x")).code).toBe(0);
  hold.open();
  await world.ended("slow");
  expect(await world.cli("rm", "slow")).toEqual(refusal("offshoot wait"));
  expect((await world.cli("rm", "-f", "slow", "a")).code).toBe(0);
  expect(stored(world)).toEqual([]);
});

test("an open Pi sees its agent go, and still gets the next result", async () => {
  const { world, pi } = await start({ light: true });
  await pi.finish("old");
  await world.acknowledged("old");
  const hold = gate();
  await world.request(await pi.spawn("next", [{ text: "Still here.", hold }]));
  expect((await world.cli("rm", "old")).code).toBe(0);
  hold.open();
  await expectOnce(pi, "next");
  expect((await pi.tool("list_agents", {})).text).not.toMatch(/\bold\b/);
});

test("slow: --apply lands what passed; other changes wait, and only a forced rm deletes them", async () => {
  const world = await newWorld({ light: true, config: { limits: { checkAttempts: 0 } } });
  const git = commitFiles(world, { "a.txt": "old\n" });
  const content = () => readFileSync(join(world.project, "a.txt"), "utf8");
  const run = (name, ...replies) =>
    world.cli("run", "-n", name, "--apply", "--json", "--check", "grep -q good a.txt", world.script(...replies));

  const bad = await run("bad", write("bad\n"));
  expect([bad.code, ...jsonLines(bad), content()]).toMatchObject([1, { changes: { state: "waiting" } }, "old\n"]);
  const editMeanwhile = () => world.write("a.txt", "mine\n") && "Done.";
  const clash = await run("clash", write("good\n"), editMeanwhile);
  expect(clash).toMatchObject({ code: 1, stderr: expect.stringContaining("offshoot resolve") });
  expect(jsonLines(clash)).toMatchObject([{ ok: false, applyError: expect.stringContaining("conflict") }]);
  expect(content()).toBe("mine\n");
  git("checkout", "--quiet", "a.txt");
  const good = await run("good", write("good\n"));
  expect([good.code, ...jsonLines(good), content()]).toMatchObject([0, { changes: { state: "applied" } }, "good\n"]);
  expect(good.stdout).not.toContain("Changes wait");

  expect(await world.cli("rm", "good", "bad")).toEqual(refusal("bad has changes"));
  expect(existsSync(join(world.worktreeOf("bad"), "a.txt"))).toBe(true);
  expect((await world.cli("rm", "--force", "bad", "clash")).code).toBe(0);
  expect([stored(world), ourRefs(git), content()]).toEqual([[], "", "good\n"]);

  expect((await run("orphan", write("bad\n"))).code).toBe(1);
  rmSync(join(world.project, ".git"), { recursive: true });
  expect([(await world.cli("rm", "-f", "orphan")).code, stored(world)]).toEqual([0, []]);
});

test("a batch goes whole or not at all, an item alone is done again, and an undone item stays undone", async () => {
  const world = await newWorld({ light: "all" });
  const git = commitFiles(world, { "a.txt": "old\n" });
  const hold = gate();
  answerBy(world, (said, { messages }) => {
    if (said.includes("<slow>")) return { text: "ok", hold };
    return said.includes("<edit>") && messages.at(-1).role === "user" ? write("new\n") : "ok";
  });
  const run = (input) => offshoot(world, ["run", "--each", "-n", "job", "--apply", "--json", "Do <{}>"], { input });
  const idOf = (result, text) => jsonLines(result).find(({ item }) => item === text).id;
  const first = await run("edit\nlook");
  expect((await world.cli("apply", "--undo", idOf(first, "edit"))).code).toBe(0);
  expect((await world.cli("rm", idOf(first, "look"))).code).toBe(0);
  expect([(await run("edit\nlook")).code, world.requests.length, git("status", "--short")]).toEqual([0, 4, ""]);
  expect(await world.cli("rm", "job")).toEqual(refusal("1 of its 2 items"));

  const running = run("slow");
  await until(() => world.requests.length === 5);
  expect(await world.cli("rm", "-f", "job")).toEqual(refusal("offshoot stop job"));
  expect(world.records()).toHaveLength(3);
  running.process.kill("SIGKILL");
  await running;
  for (const { pid } of world.supervisors()) kill(pid);
  expect(await world.cli("rm", "-f", "job")).toMatchObject({ code: 0, stderr: expect.stringContaining("3 items") });
  expect([stored(world), ourRefs(git)]).toEqual([[], ""]);
  await world.idle();
});
