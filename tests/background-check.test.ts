// Finished changes are checked together before anyone asks.
import { existsSync, globSync, readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { bash, gate, isAlive, until } from "./support/index.ts";
import { inRepository } from "./support/repository.ts";

/** With both changes in its files, the check notes its process and waits for `go`. */
const CHECK = `echo ran >> "$MARKERS/checks"; test -e a -a -e b || exit 0
  echo $$ >> "$MARKERS/together"; until test -e "$MARKERS/go"; do sleep 0.05; done`;

/** Two agents have finished, the first while the second was still at work. */
async function finished(config = {}) {
  const project = await inRepository(
    { "x.txt": "x\n" },
    { config: { check: CHECK, ...config }, light: true, ownPi: true },
  );
  const { world, pi } = project;
  const hold = gate();
  await pi.spawn("a", [bash("touch a"), "done"], { worktree: true });
  await pi.spawn("b", [{ ...bash("touch b"), hold }, "done"], { worktree: true });
  await pi.result("a");
  hold.open();
  await pi.result("b");
  const noted = (name) =>
    (existsSync(world.marker(name)) ? readFileSync(world.marker(name), "utf8") : "").match(/.+/g) ?? [];
  const begun = async () => Number(await until(() => noted("together")[0]));
  return { ...project, noted, begun, go: () => writeFileSync(world.marker("go"), "") };
}

test("rows say that the changes pass together, and the landing runs no further check", async () => {
  const { world, pi, changes, noted, begun, go } = await finished();
  await begun();
  go();
  await until(async () => (await world.cli("list")).stdout.match(/2 pass together/g)?.length === 2);
  expect((await pi.tool("list_agents")).text).toContain("2 pass together");
  expect((await changes("all", "apply")).text).toContain("The check passed");
  expect(noted("checks")).toHaveLength(3);
});

test("slow: a landing of the same changes waits for that check, and starts no other", async () => {
  const { world, noted, begun, go } = await finished();
  await begun();
  const landing = world.cli("apply", "--all");
  await until(() => existsSync(`${world.project}/.git/offshoot-queue.lock`));
  go();
  const landed = await landing;
  expect(landed).toMatchObject({ code: 0, stdout: expect.stringContaining("The check passed") });
  expect(landed.stdout + landed.stderr).not.toContain("Left waiting");
  expect(noted("checks")).toHaveLength(3);
});

test("slow: it gives way to a check that somebody waits for, and then begins again", async () => {
  const { world, begun, go } = await finished();
  const pid = await begun();
  expect((await world.cli("check", "a")).code).toBe(0);
  await until(() => !isAlive(pid));
  expect((await world.cli("list")).stdout).not.toContain("together");
  go();
  await until(async () => (await world.cli("list")).stdout.includes("2 pass together"));
});

test("slow: it ends with its Pi, and leaves no place behind", async () => {
  const { world, pi, begun } = await finished();
  const pid = await begun();
  await pi.kill();
  await until(() => !isAlive(pid) && world.supervisors().length === 0);
  expect(globSync(`${world.project}.offshoot/check-*`)).toEqual([]);
});

test("slow: one setting turns it off", async () => {
  const { world, noted } = await finished({ checkInBackground: false });
  await until(() => world.supervisors().length === 0);
  expect(noted("checks")).toHaveLength(2);
});
