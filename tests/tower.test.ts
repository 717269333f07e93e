// The Control Tower, on the real Pi in tmux.
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, gate, RpcPi, readLines, resultsIn, textOf, until } from "./support/index.ts";
import { forever, open } from "./support/screens.ts";

test("slow: the Control Tower steers, stops and resumes without a model call in the parent", async () => {
  const { world, terminal, spawn } = await open();
  await (await RpcPi.start(world)).finish("stranger");
  const hold = gate();
  await spawn({ a: [{ text: "first words", hold }], b: forever(), c: forever() });
  await until(() => world.requests.filter(({ isParent }) => !isParent).length === 4);
  const requests = world.parentRequests.length;
  terminal.enter("/agents");
  await terminal.sees("Agents · 3 active", "→ ● a", "esc close", "s stop");
  terminal.press("Enter");
  await terminal.sees(/Task +\[script/, /Model +scripted\/main · fresh/, /Tools +read, bash, edit, write/, "Usage");

  const steer = world.script(...forever());
  terminal.press("m");
  await terminal.sees("Steer a");
  terminal.enter(steer);
  await terminal.sees("Sent to a");
  hold.open();
  await world.request(steer);
  await terminal.sees(/Output +first words/);
  terminal.press("s");
  await terminal.sees("a was interrupted", /Cause +The user stopped it/);

  terminal.press("Tab");
  await terminal.sees("Agents · all sessions", /Other sessions and projects\n {2}✓ stranger/);
  terminal.press("Tab", "S");
  await terminal.sees("Stop all 2 runs of this session?");
  terminal.press("n");
  await terminal.sees("2 active", "esc close");
  terminal.press("S", "y");
  await terminal.sees("0 active");
  await world.idle();
  expect(world.parentRequests).toHaveLength(requests);

  terminal.press("j", "j", "Down", "m");
  await terminal.sees("Resume a");
  terminal.enter(world.script("resumed answer"));
  expect(textOf(await world.parentSees("resumed answer"))).toMatch(
    /The user stopped it.\nThe user steered it: \[script[\s\S]*The user resumed it/,
  );
  terminal.press("Escape");
  await terminal.loses("Agents ·");
  terminal.type("typing works");
  await terminal.sees(/─\ntyping works/);
});

test("a held result stands out, and d delivers it here", async () => {
  const { world, terminal, spawn } = await open({
    light: true,
    args: ["-e", join(import.meta.dirname, "support/controls.ts")],
  });
  await terminal.run();
  const [file, hold] = [terminal.sessionFiles()[0], gate()];
  const trunk = readLines(file).at(-1).id;
  await spawn({ a: [{ text: "held answer", hold }] });
  terminal.enter(`/test-tree ${trunk}`);
  await terminal.loses("spawn_agent");
  hold.open();
  await terminal.sees(/◆ a .*held for another branch/, "result of a is held");
  const requests = world.parentRequests.length;
  terminal.enter("/subtasks");
  await terminal.sees("→ ◆ a", "d deliver here");
  terminal.press("d");
  await world.acknowledged("a");
  terminal.press("Escape");
  await terminal.sees("✓ a completed", /─\n~\/project/);
  expect([resultsIn(file).length, world.parentRequests.length]).toEqual([1, requests]);
});

test("slow: after a resume the views keep the first task, add up the cost, and no longer say interrupted", async () => {
  const { world, terminal, spawn } = await open({ columns: 100, rows: 40 });
  const stranger = await RpcPi.start(world);
  await stranger.finish("stranger");
  await spawn({ a: [{ ...bash("sleep 600"), cached: 750 }], b: forever() });
  await terminal.sees(/● a .*bash: sleep/);
  const task = world.record("a").runs[0].task;
  expect((await world.cli("show", "a")).stdout).toMatch(/Now +bash: sleep 600\n[\s\S]*Cached +75% of/);
  await world.cli("stop", "a");
  await terminal.sees("■ a interrupted");
  const again = `yes, go on ${world.script({ ...bash("sleep 601"), cached: 500 })}`;
  await world.cli("send", "a", again);
  expect(await terminal.sees("↻ a resumed since", /● a .*\$0.03 {2}bash: sleep 601/)).not.toMatch(
    /interrupted|stopped it/,
  );
  await terminal.run(call("read_agent_response", { target: "a" }), call("list_agents"));
  const [read, listed] = world.parentRequests
    .at(-1)
    .messages.filter(({ role }) => role === "tool")
    .slice(-2);
  expect(read.text).toContain("It has been resumed since.");
  expect(listed.text).not.toContain("interrupted");
  const shown = JSON.parse((await world.cli("show", "a", "--json")).stdout);
  expect(shown).toMatchObject({ firstTask: task, task: again, cacheShare: 0.5, activity: "bash: sleep 601" });

  terminal.enter("/subagents");
  await terminal.sees("Agents · 2 active · $0.03 in all");
  terminal.type("/A RUNN");
  await terminal.sees('2 with "A RUNN"');
  terminal.type(` ${shown.id}\r\r`);
  const details = await terminal.sees(
    "1 with",
    `Task    ${task}`,
    "Latest  yes, go on",
    "1000 in (50% cached)",
    "all runs $0.03",
  );
  expect(details.slice(details.indexOf("Agents ·"))).not.toContain("● b");
  terminal.press("Escape");
  await terminal.sees("esc close");
  terminal.type("\t/strang\r");
  const { parent } = world.record("stranger");
  await terminal.sees(
    new RegExp(`✓ stranger \\d\\d-\\d\\d \\d\\d:\\d\\d ${parent.slice(0, 8)} \\$0.02`),
    `Parent  ${parent}`,
  );
});

test("slow: a question and a check show on the rail, the card and in the Tower, where m answers", async () => {
  const { world, terminal, spawn } = await open({ config: { limits: { checkAttempts: 0 } }, rows: 40 });
  world.template("asks", "ask: true\ncheck: until [ -e go ]; do sleep 0.05; done");
  world.template("fails", "check: echo BROKEN; exit 3");
  terminal.tmux("set-hook", "-g", "alert-bell", "set -g @rang yes");
  const asking = (question) => [call("ask_parent", { question })];
  await spawn(
    { a: asking("Tabs or spaces?"), b: asking("Why?"), c: ["All is well."] },
    { a: { agent_type: "asks" }, b: { agent_type: "asks" }, c: { agent_type: "fails" } },
  );
  await terminal.sees(
    "? a waits for an answer",
    /\? a .*asks: Tabs or spaces\?/,
    /\? b .*asks: Why/,
    "then m, to answer",
  );
  await terminal.sees("✗ c check failed", "Check: echo BROKEN; exit 3 failed (exit code 3)");
  await until(() => terminal.tmux("display", "-p", "#{@rang}").trim() === "yes");
  const choose = async (name, ...shown) => {
    terminal.press("/", "C-u");
    terminal.type(`${world.record(name).id.slice(0, 6)}\r`);
    await terminal.sees("1 with", ...shown);
  };
  terminal.enter("/subagents");
  await terminal.sees("Agents ·");
  await choose("c", /→ ✗ c .*check failed: BROKEN/);
  await choose("b", "→ ? b", "s dismiss");
  terminal.press("s");
  await choose("a", "→ ? a", "m answer");
  terminal.press("m");
  await terminal.sees("Answer a: Tabs or spaces?");
  terminal.enter(world.script("Spaces it is."));
  await terminal.sees(/→ ● a .*check: until/);
  world.write("go", "");
  await terminal.sees(/→ ✓ a .*check passed · Spaces it is/);
  terminal.press("Escape");
  await terminal.sees("esc close");
  terminal.press("Escape");
  await terminal.sees("↻ a asked, and has its answer", "done passed", /─\n~\/project/);
});
