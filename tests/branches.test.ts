// Guarantees 19 and 20: every branch that holds a request gets its result.
import { expect, test } from "vitest";
import { call, envelopes, expectOnce, gate, readLines, start, textOf } from "./support/index.ts";

const costEntries = (pi) => readLines(pi.file).filter(({ type }) => type === "usage");
const releaseAndWait = (hold) => () => {
  hold.open();
  return call("wait_all_agents");
};

test.each(["by itself", "to a wait"])("19: /tree to before a result that came %s", async (how) => {
  const { world, pi } = await start({ light: true });
  await pi.run("hello");
  const before = await pi.leaf();
  const hold = gate();
  await pi.spawn("a", [{ text: "answer of a", hold }]);
  const afterA = await pi.leaf();
  await pi.spawn("b", [{ text: "answer of b", hold }]);
  if (how === "to a wait") await pi.run(releaseAndWait(hold));
  hold.open();
  for (const name of ["a", "b"]) await expectOnce(pi, name);
  await world.idle();

  const paid = world.requests.length;
  await pi.say(`/test-tree ${afterA}`);
  await pi.result("a", 1);
  await pi.say("/test-reload");
  const request = await pi.run("next");
  expect([envelopes(request, "a"), envelopes(request, "b"), world.requests.length]).toEqual([1, 0, paid + 1]);
  expect(textOf(request)).toContain("answer of a");
  await pi.say(`/test-tree ${before}`);
  expect(envelopes(await pi.run("next"), "a")).toBe(0);
  expect([pi.results("a").length, pi.results("b").length, costEntries(pi).length]).toEqual([2, 1, 2]);
});

test.each(["there", "gone"])("20: the owner gets a result and dies, with the supervisor still %s", async (state) => {
  const { world, pi } = await start({ light: true, env: { OFFSHOOT_IDLE_MS: state === "there" ? "600000" : "500" } });
  const hold = gate();
  await pi.spawn("a", [{ text: "the answer", hold }]);
  const second = await pi.reopen();
  await second.say("/subagents");
  hold.open();
  await expectOnce(pi, "a");
  if (state === "gone") await world.idle();
  const paid = world.requests.length;
  await pi.kill();
  expect(envelopes(await second.run("going on"), "a")).toBe(1);
  await second.quit();
  expect(envelopes(await (await pi.reopen()).run("again"), "a")).toBe(1);
  expect([world.requests.length, costEntries(pi).length]).toEqual([paid + 2, 1]);
});
