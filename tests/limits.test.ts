import { expect, test } from "vitest";
import { bash, call, expectOnce, gate, readLines, start, textOf } from "./support/index.ts";

test("runs past the limit queue in order, and slots come back however a run ends", async () => {
  const { world, pi } = await start({ light: true, config: { limits: { concurrentAgents: 1 } } });
  const tasks = [await pi.spawn("a", [{ hold: gate() }])];
  tasks.push(await pi.spawn("b", [{ error: { status: 400, message: "no" } }]));
  expect(pi.receipt).toMatch(/^Queued b .* at most 1 run at once/);
  await pi.spawn("skipped", []);
  tasks.push(await pi.spawn("c", ["done"]));
  await world.request(tasks[0]);
  expect((await pi.tool("interrupt_agent", { target: "skipped" })).text).toContain("interrupted");
  await pi.tool("interrupt_agent", { target: "a" });
  await pi.result("c");
  expect(world.requests.filter(({ isParent }) => !isParent).map(({ script }) => script)).toEqual(tasks);
});

test("after a crash of Pi, queued runs wait for its return and use its new environment", async () => {
  const { world, pi } = await start({
    light: true,
    config: { limits: { concurrentAgents: 1 } },
    env: { SECRET: "old-secret" },
  });
  const hold = gate();
  await pi.spawn("a", [{ text: "done", hold }]);
  const task = await pi.spawn("b", [bash("echo $SECRET")]);
  await pi.kill();
  hold.open();
  await world.idle();
  expect(world.record("b").runs[0].startedAt).toBeNull();
  expect(JSON.stringify(world.records())).not.toContain("old-secret");
  const again = await pi.reopen({ env: { SECRET: "new-secret" } });
  expect(textOf(await world.request(task, 1))).toContain("new-secret");
  await expectOnce(again, "b");
});

test("queued runs keep the owner's environment when another Pi opens the session", async () => {
  const { world, pi } = await start({
    light: true,
    config: { limits: { concurrentAgents: 1 } },
    env: { SECRET: "owner's" },
  });
  const hold = gate();
  await pi.spawn("a", [{ text: "done", hold }]);
  const task = await pi.spawn("b", [bash("echo $SECRET")]);
  const watcher = await pi.reopen({ env: { SECRET: "watcher's" } });
  await expect(watcher.spawn("c", [])).rejects.toThrow("another Pi");
  hold.open();
  expect((await world.request(task, 1)).messages.at(-1).text).toBe("owner's\n");
});

test.each(["wallClockSeconds", "inactivitySeconds"])(
  "%s is named, keeps the partial answer, and allows a resume",
  async (key) => {
    const { world, pi } = await start({ light: true, config: { limits: { [key]: 2 } } });
    await pi.spawn("a", [{ text: "half an answer", hold: gate() }]);
    expect(await pi.result("a")).toMatchObject({
      outcome: "interrupted",
      answer: "half an answer",
      cause: expect.stringContaining(`limits.${key}`),
    });
    world.configure({ limits: { [key]: 0 } });
    await pi.tool("send_message", { target: "a", message: world.script("the rest") });
    expect((await pi.result("a", 1)).answer).toBe("the rest");
  },
);

test("slow: inactivity does not run during a tool call or a retry delay, and a template sets it", async () => {
  const { world, pi } = await start({ settings: { retry: { baseDelayMs: 4000 } } });
  world.template("brisk", "inactivitySeconds: 2.5");
  const options = { agent_type: "brisk" };
  await pi.spawn("tool", [bash("sleep 4"), "done"], options);
  await pi.spawn("retry", [{ error: { status: 503, message: "overloaded" } }, "done"], options);
  await pi.spawn("silent", [() => gate()], options);
  for (const name of ["tool", "retry"]) expect((await pi.result(name)).outcome).toBe("completed");
  expect((await pi.result("silent")).cause).toContain("silent for 2.5 s");
});

test("costUsd interrupts a run, and every run counts once in the parent's totals", async () => {
  const { world, pi } = await start({ light: true, config: { limits: { costUsd: 0.03 } } });
  await pi.spawn("spender", [bash("true"), bash("sleep 600")]);
  expect(await expectOnce(pi, "spender")).toMatchObject({
    outcome: "interrupted",
    cost: 0.04,
    cause: expect.stringContaining("costUsd"),
  });
  await pi.finish("failing", {}, [bash("true"), { error: { status: 400, message: "no" } }]);
  await pi.run(call("subtask", { task: world.script("forked") }), call("wait_agent"));
  await pi.tool("read_agent_response", { target: "spender" });
  await pi.say("/test-reload");
  await world.idle();
  expect(readLines(pi.file).flatMap(({ type, usage }) => (type === "usage" ? [usage.cost.total] : []))).toEqual([
    0.04, 0.02, 0.02,
  ]);
  expect((await pi.send("get_session_stats")).cost).toBeCloseTo(world.parentRequests.length * 0.02 + 0.08);
});
