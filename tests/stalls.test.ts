// Rows of docs/guarantees.md in which something stands still, or a file is taken away.
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { call, expectOnce, gate, isAlive, kill, newWorld, RpcPi, start, textOf, until } from "./support/index.ts";

const endpointOf = (pi) => JSON.parse(readFileSync(join(pi.world.home, "live", `${pi.sessionId}.json`), "utf8"));

test("21: a pause of the supervisor counts toward no limit", async () => {
  const { world, pi } = await start({ light: true });
  world.configure({ limits: { inactivitySeconds: 5, wallClockSeconds: 5 } });
  const holds = [gate(), gate()];
  const tasks = holds.map((hold) => world.script({ text: "whole", hold }));
  await pi.run({
    calls: tasks.map((message, at) => ({ name: "spawn_agent", args: { task_name: `n${at}`, message } })),
  });
  for (const task of tasks) await world.request(task);
  const [{ pid }] = world.supervisors();
  kill(pid, "SIGSTOP");
  holds[0].open();
  await sleep(6000);
  kill(pid, "SIGCONT");
  expect((await pi.result("n0")).outcome).toBe("completed");
  holds[1].open();
  expect((await pi.result("n1")).outcome).toBe("completed");
});

test("22: with a supervisor that hangs, Esc works and every call ends; nothing is lost when it wakes", async () => {
  const world = await newWorld({ light: true });
  world.env.OFFSHOOT_SILENCE_SECONDS = "4";
  const pi = await RpcPi.start(world);
  const hold = gate();
  await world.request(await pi.spawn("a", [{ text: "late", hold }]));
  const [{ pid }] = world.supervisors();
  const outcomeOf = async (tool, meanwhile = async () => {}) => {
    const from = pi.events.length;
    await pi.say(world.script(tool));
    await pi.event(({ type }) => type === "tool_execution_start", from);
    await meanwhile(from);
    await pi.event(({ type }) => type === "agent_settled", from);
    return pi.toolResults(from)[0];
  };
  const waited = await outcomeOf(call("wait_agent"), async (from) => {
    // Longer than the silence that counts as a hang.
    await sleep(5000);
    expect(pi.toolResults(from)).toEqual([]);
    kill(pid, "SIGSTOP");
    hold.open();
    await pi.send("abort");
  });
  expect(waited).toEqual({ isError: true, text: expect.stringContaining("Aborted before") });
  const read = await outcomeOf(call("read_agent_response", { target: "a" }), () => pi.send("abort"));
  expect(read.text).toContain("Aborted before");

  const hangs = expect.stringContaining(`kill the process \`offshoot supervise --parent ${pi.sessionId}\``);
  const [listed, sent] = await Promise.all([outcomeOf(call("list_agents")), world.cli("send", "a", "hello")]);
  expect([listed, sent]).toMatchObject([
    { isError: true, text: hangs },
    { code: 1, stderr: hangs },
  ]);
  expect(JSON.parse((await world.cli("list", "--json")).stdout)[0].status).toBe("running");
  kill(pid, "SIGCONT");
  expect((await expectOnce(pi, "a")).answer).toBe("late");
});

test("22: while the disk stands still, the supervisor answers, and promises nothing that is not stored", async () => {
  const world = await newWorld({ light: true });
  const [library, flag] = [join(world.root, "held-disk.so"), join(world.root, "hold-syncs")];
  const source = join(import.meta.dirname, "support/held-disk.c");
  expect((await world.run("cc", ["-shared", "-fPIC", "-o", library, source])).stderr).toBe("");
  // The supervisor must stay between runs: a new one could meet the held disk before it handles signals.
  Object.assign(world.env, { LD_PRELOAD: library, HOLD_SYNCS: flag, OFFSHOOT_IDLE_MS: "600000" });
  const pi = await RpcPi.start(world);
  const hold = gate();
  await world.request(await pi.spawn("a", [{ text: "first", hold }]));
  await until(() => world.record("a").unread.length === 0);

  const whileHeld = async (...verbs) => {
    writeFileSync(flag, "");
    const requests = () => world.log().match(/op="(Send|Stop)"/g)?.length ?? 0;
    const before = requests();
    let replies = 0;
    const calls = verbs.map((words) => world.cli(...words).finally(() => replies++));
    await until(() => requests() === before + verbs.length && readFileSync(flag, "utf8").includes("held"));
    expect((await pi.tool("list_agents", {})).text).toMatch(/^a\b/m);
    expect([replies, pi.results("a")]).toEqual([0, []]);
    rmSync(flag);
    expect((await Promise.all(calls)).map(({ code }) => code)).toEqual(verbs.map(() => 0));
  };
  // Each message is stored in a copy of the record, so the second has to be planned after the first is in.
  await whileHeld(["send", "a", "one"], ["send", "a", "two"]);
  expect(world.record("a").runs[0].steers).toHaveLength(2);
  await whileHeld(["stop", "a"]);
  expect((await expectOnce(pi, "a")).outcome).toBe("interrupted");

  // A second SIGTERM does not wait for the disk.
  writeFileSync(flag, "");
  const sent = world.cli("send", "a", "three");
  await until(() => readFileSync(flag, "utf8").includes("held"));
  const [{ pid }] = world.supervisors();
  kill(pid, "SIGTERM");
  await until(() => world.log().includes("told to end"));
  kill(pid, "SIGTERM");
  await until(() => !isAlive(pid));
  rmSync(flag);
  await sent;
});

test("23 and 24: under a long TMPDIR, and when a cleaner removes the sockets, agents start, show and stop", async () => {
  const world = await newWorld({ config: { isolation: "shared" } });
  world.env.TMPDIR = join(world.root, "t".repeat(90));
  mkdirSync(world.env.TMPDIR);
  const pi = await RpcPi.start(world);
  await world.request(await pi.spawn("a", [{ hold: gate() }]));
  const checks = JSON.parse((await world.cli("doctor", "--json")).stdout);
  expect(checks).toContainEqual({ check: "socket", ok: true, detail: "in /tmp" });

  const [{ pid }] = world.supervisors();
  kill(pid, "SIGSTOP");
  rmSync(endpointOf(pi).folder, { recursive: true });
  expect(JSON.parse((await world.cli("list", "--json")).stdout)[0].status).toBe("running");
  kill(pid, "SIGCONT");
  await pi.finish("b");
  expect(pi.results("b")[0].outcome).toBe("completed");
  rmSync(endpointOf(pi).socket);
  expect((await world.cli("stop", "a")).stdout).toContain("interrupted");
  await expectOnce(pi, "a");
  await world.idle();
});

test.each(["process", "shared"])(
  "27: %s: Pi gets to retry a stalled connection before the limit on silence ends the run",
  async (isolation) => {
    const settings = { httpIdleTimeoutMs: 3000, retry: { enabled: true, baseDelayMs: 10 } };
    const { world, pi } = await start({ config: { isolation, limits: { inactivitySeconds: 3 } }, settings });
    await pi.spawn("a", [() => gate(), { text: "half", hold: gate() }, "third time lucky"]);
    expect(await pi.result("a")).toMatchObject({ outcome: "completed", answer: "third time lucky" });
    expect(world.record("a").runs[0].limits.inactivitySeconds).toBe(33);
  },
);

test("29: an agent whose memory is gone refuses to go on, also from the queue, and its answers stay", async () => {
  const { world, pi } = await start({ light: true, config: { limits: { concurrentAgents: 1 } } });
  await pi.finish("a", {}, ["first answer"]);
  await world.noChildren();
  const [session, prompt] = ["session.jsonl", "prompt.md"].map((name) => join(world.record("a").folder, name));
  const send = () => pi.tool("send_message", { target: "a", message: "go on" });
  for (const file of [prompt, session]) {
    renameSync(file, `${file}.away`);
    expect(await send()).toEqual({ isError: true, text: expect.stringContaining(`${file} is missing`) });
    writeFileSync(file, "");
    expect(await world.cli("send", "a", "go on")).toMatchObject({ code: 1, stderr: expect.stringContaining(file) });
    expect(readFileSync(file, "utf8")).toBe("");
    expect((await pi.tool("read_agent_response", { target: "a" })).text).toContain("first answer");
    renameSync(`${file}.away`, file);
  }

  const hold = gate();
  await pi.spawn("b", [{ text: "done", hold }]);
  expect((await send()).text).toContain("Queued");
  rmSync(session);
  hold.open();
  const failure = await until(() => pi.results("a").find(({ run }) => run === world.record("a").runs[1].id));
  expect(failure).toMatchObject({ outcome: "failed", cause: expect.stringContaining(session) });
  expect(world.requests.filter((request) => !request.isParent && textOf(request).includes("go on"))).toEqual([]);
  await until(() => world.children().length === 0);
});
