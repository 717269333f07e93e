// Rules that only a large amount can show. `npm run soak` runs them first.
import { expect, test } from "vitest";
import { call, gate, kill, start, textOf, until } from "../support/index.ts";

test("25: 300 answers that end together all arrive whole, and long ones are not cut to nothing", async () => {
  const { world, pi } = await start({ config: { isolation: "shared", limits: { concurrentAgents: 320 } } });
  const hold = gate();
  const answers = Array.from({ length: 320 }, (_, at) => `Answer ${at}: ${"word ".repeat(at < 300 ? 40 : 4000)}end.`);
  const calls = answers.map((text, at) => ({
    name: "spawn_agent",
    args: { task_name: `a${at}`, message: world.script({ text, hold }) },
  }));
  await pi.run({ calls });
  await until(() => world.requests.filter(({ isParent }) => !isParent).length === answers.length);
  await pi.run(() => hold.open() ?? call("wait_all_agents"));
  await until(() => pi.results().length >= answers.length);
  const seen = textOf(await pi.run("next"));
  expect(answers.filter((answer) => seen.split(answer.slice(0, 4096)).length !== 2)).toEqual([]);
  expect(pi.results()).toHaveLength(answers.length);
});

test("race: more agents start than a busy worker's backlog holds", async () => {
  const count = 600;
  const { world, pi } = await start({ config: { isolation: "shared", limits: { concurrentAgents: count + 1 } } });
  await world.request(await pi.spawn("keeps-it-up", [{ hold: gate() }]));
  const [{ pid }] = world.children();
  kill(pid, "SIGSTOP");
  const spawn = (_, at) => ({ name: "spawn_agent", args: { task_name: `a${at}`, message: "go" } });
  await pi.run({ calls: Array.from({ length: count }, spawn) });
  kill(pid, "SIGCONT");
  await until(() => pi.results().length === count);
  expect(pi.results().filter(({ outcome }) => outcome !== "completed")).toEqual([]);
});

test.each(["process", "shared"])("15: a huge event of a real child does not fail its run: %s", async (isolation) => {
  const { world, pi } = await start({ config: { isolation }, settings: { compaction: { enabled: false } } });
  const write = call("write", { path: "big.txt", content: "x".repeat(6_000_000) });
  await pi.finish("a", {}, [write, write, write, "still fine"]);
  expect(pi.results("a")).toMatchObject([{ outcome: "completed", answer: "still fine" }]);
  expect(textOf(world.parentRequests.at(-1))).toContain("Changed: big.txt");
});
