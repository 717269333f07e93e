// Agents that ask, and which of their words are the answer.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, expectOnce, gate, ISOLATIONS, kill, start, textOf, until } from "./support/index.ts";

const ask = (question) => call("ask_parent", { question });
const requestsOf = (world, script) => world.requests.filter((request) => request.script === script);

test.each(ISOLATIONS)("%s: a question ends the run and the wait, and a message answers it", async (_, isolation) => {
  const { world, pi } = await start({ config: { isolation } });
  world.template("asker", "ask: true\ntools: read, bash\ncheck: touch checked");
  const [slow, asking] = [gate(), gate()];
  const plain = await world.request(await pi.spawn("slow", [{ text: "slow answer", hold: slow }]));
  expect(plain.tools).not.toContain("ask_parent");
  // With a second call beside it, Pi would go on by itself.
  const calls = [...ask("Tabs or spaces?").calls, ...bash("true").calls];
  const script = await pi.spawn("a", [ask(" "), { text: "Both are in use.", calls, hold: asking }], {
    agent_type: "asker",
  });
  const from = pi.events.length;
  const waiting = pi.tool("wait_all_agents");
  await pi.event(({ type }) => type === "tool_execution_start", from);
  asking.open();
  const { text } = await waiting;
  expect(text).toMatch(/status="question".*Question:\nBoth are in use.\n\nTabs or spaces\?\n.*Still running: slow\./s);
  expect(await expectOnce(pi, "a")).toMatchObject({ outcome: "completed", question: "Tabs or spaces?", notes: [] });
  expect(requestsOf(world, script)).toHaveLength(2);
  expect(existsSync(join(world.project, "checked"))).toBe(false);
  const json = JSON.parse((await world.cli("show", "a", "--json")).stdout);
  expect(json).toMatchObject({ status: "completed", question: "Tabs or spaces?", check: null });

  slow.open();
  await world.acknowledged("slow");
  await world.idle();
  expect((await pi.tool("wait_all_agents")).text).toContain("Waiting for your answer, by send_message: a.");
  const answer = world.script("Spaces it is.");
  await pi.tool("send_message", { target: "a", message: answer });
  const card = await pi.result("a", 1);
  expect([card.answer, card.question, card.check.passed]).toEqual(["Spaces it is.", undefined, true]);
  expect(JSON.stringify((await world.request(answer)).body)).toContain("Tabs or spaces?");
});

test("slow: a question outlives its Pi and its supervisor, and the shell answers it", async () => {
  const { world, pi } = await start();
  world.template("asker", "ask: true");
  const hold = gate();
  await world.request(await pi.spawn("a", [{ ...ask("Which port?"), hold }], { agent_type: "asker" }));
  await pi.kill();
  hold.open();
  await world.ended("a");
  for (const { pid } of world.supervisors()) kill(pid);
  const again = await pi.reopen();
  expect((await expectOnce(again, "a")).question).toBe("Which port?");
  expect((await world.cli("send", "a", world.script("On 8080."))).code).toBe(0);
  expect((await again.result("a", 1)).answer).toBe("On 8080.");
});

test.each(["process", "shared"])("slow: %s: a turn limit allows just that many requests", async (isolation) => {
  const { world, pi } = await start({ config: { isolation, limits: { turns: 2 } } });
  world.template("brief", "max_turns: 3");
  if (isolation === "shared") await pi.spawn("keeps-the-worker", [{ hold: gate() }]);
  const endless = () => Array.from({ length: 9 }, () => bash("true"));
  for (const [name, options, turns] of [
    ["a", { agent_type: "brief" }, 3],
    ["b", {}, 2],
  ]) {
    const { script } = await pi.finish(name, options, endless());
    expect(requestsOf(world, script)).toHaveLength(turns);
    expect(await world.ended(name)).toMatchObject({ outcome: "interrupted", cause: { code: "turnLimit", turns } });
  }
  await pi.finish("c", {}, [bash("true"), "just in time"]);
  expect(pi.results("c")[0]).toMatchObject({ outcome: "completed", answer: "just in time" });
});

test("the reply to a late steer follows the report, and a remark is not passed off as an answer", async () => {
  const { world, pi } = await start({ light: true });
  const hold = gate();
  await world.request(await pi.spawn("a", [{ text: "The whole report.", hold }]));
  await pi.tool("send_message", { target: "a", message: world.script("Noted.") });
  await until(() => world.log().match(/message passed on/g).length === 2);
  hold.open();
  expect((await expectOnce(pi, "a")).answer).toBe("The whole report.\n\n[After a further message]\nNoted.");

  const remark = { text: "Let me look at the files first.", ...bash("true") };
  for (const [name, last] of [
    ["thinks", { thinking: "Hm." }],
    ["silent", {}],
  ]) {
    await pi.finish(name, {}, [remark, last]);
    expect(pi.results(name)[0].warnings).toEqual([expect.stringContaining("no final answer")]);
    expect(textOf(await pi.run("next"))).toMatch(
      new RegExp(`name="${name}"[^<]*no final answer[^<]*An earlier remark:\nLet me look`),
    );
  }
  world.template("checked", "check: test -e fixed");
  await pi.finish("late", { agent_type: "checked" }, ["Report.", { text: "Let me see.", ...bash("touch fixed") }, {}]);
  expect(pi.results("late")[0].answer).toMatch(/^Report\..*no final answer, only this remark]\nLet me see\.$/s);
});
