// The races of docs/architecture.md that need real sockets or processes. Others are in src/state/tests.rs, in
// the rows of guarantees.test.ts, and in tests whose names start with "race".
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createConnection } from "node:net";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { expect, test } from "vitest";
import { PROTOCOL_VERSION } from "../extension/protocol.ts";
import { PI_SCRIPT } from "../scripts/scratch-home.ts";
import {
  BINARY,
  bash,
  call,
  expectOnce,
  gate,
  isAlive,
  kill,
  newWorld,
  RpcPi,
  start,
  textOf,
  until,
} from "./support/index.ts";
import { commitFiles } from "./support/shell.ts";
import { standIn, startWithStandIn } from "./support/stand-in.ts";

/** An idle supervisor then stays until it is given a reason to leave. */
const STAYS = { OFFSHOOT_IDLE_MS: "600000" };

async function rawClient(world, parent) {
  const socket = createConnection(JSON.parse(readFileSync(join(world.home, "live", `${parent}.json`), "utf8")).socket);
  await once(socket, "connect");
  const frames = [];
  createInterface(socket).on("line", (line) => frames.push(JSON.parse(line)));
  let lastId = 0;
  const request = (fields) => {
    const id = ++lastId;
    socket.write(`${JSON.stringify({ id, ...fields })}\n`);
    return until(() => frames.find((frame) => (frame.reply ?? frame.error)?.id === id || "bye" in frame));
  };
  return { socket, frames, request };
}

test("race: two clients start a supervisor", async () => {
  const world = await newWorld();
  world.env.OFFSHOOT_IDLE_MS = "3000";
  const args = ["supervise", "--protocol", `${PROTOCOL_VERSION}`, "--parent", "p"];
  const starts = await Promise.all(Array.from({ length: 8 }, () => world.run(BINARY, args)));
  expect(starts.map(({ stdout }) => JSON.parse(stdout).Ok).sort()).toEqual([...Array(7).fill(false), true]);
});

test("race: the supervisor leaves as a request is on its way, and the client starts over", async () => {
  const { world, pi } = await start({ light: true, env: STAYS });
  await pi.finish("a");
  await world.noChildren();
  await pi.tool("list_agents", {});
  const [{ pid }] = world.supervisors();
  kill(pid, "SIGSTOP");
  const from = pi.events.length;
  const listing = pi.tool("list_agents", {});
  await pi.event(({ type }) => type === "tool_execution_start", from);
  kill(pid, "SIGTERM");
  kill(pid, "SIGCONT");
  expect((await listing).text).toContain("completed");
  await until(() => !isAlive(pid));
  await pi.finish("b");
});

test("race: the supervisor's idle time runs out while git is slow over a request, and it stays", async () => {
  const { pi } = await start({
    light: true,
    prepare: (world) => {
      commitFiles(world, { a: "1" });
      const slow = `#!/bin/sh\n[ -d "${world.home}/runs" ] || sleep 1\nPATH="${world.env.PATH}" exec git "$@"`;
      world.env.PATH = `${dirname(world.write("../bin/git", slow, 0o755))}:${world.env.PATH}`;
    },
  });
  await pi.finish("a", { worktree: true });
  expect(pi.results("a")).toMatchObject([{ outcome: "completed" }]);
});

test("race: a reply is lost and the request repeated", async () => {
  const { world, pi } = await start({ light: true });
  const hold = gate();
  await world.request(await pi.spawn("a", [{ text: "first", hold }]));
  const steer = {
    op: "send",
    run: "r1",
    target: "a",
    message: "only once",
    by: "terminal",
    anchor: null,
    runtime: { env: {}, pi: null },
  };
  for (const _attempt of [1, 2])
    expect(await (await rawClient(world, pi.sessionId)).request(steer)).toHaveProperty("reply");
  hold.open();
  await expectOnce(pi, "a");
  expect(readFileSync(join(world.record("a").folder, "session.jsonl"), "utf8").match(/only once/g)).toHaveLength(1);
});

test("race: the supervisor dies during a wait, which is repeated", async () => {
  const { world, pi } = await start({ light: true });
  await world.request(await pi.spawn("a", [{ hold: gate() }]));
  const waiting = pi.tool("wait_agent", {});
  await pi.event(({ toolName }) => toolName === "wait_agent");
  kill(world.supervisors()[0].pid);
  expect((await waiting).text).toContain("supervisor ended unexpectedly");
  await expectOnce(pi, "a");
});

test("race: a stop while the child is starting, and the task is kept", async () => {
  const { world, pi } = await start();
  const slow = world.extension(
    "slow.js",
    "if (!process.env.GO) return new Promise(() => setInterval(() => {}, 1000));",
  );
  world.template("slow", `extensions: ${slow}`);
  const task = await pi.spawn("a", [], { agent_type: "slow" });
  await until(() => world.children().length > 0);
  expect((await pi.tool("interrupt_agent", { target: "a" })).text).toContain("kept for its next run");
  expect(world.children()).toEqual([]);
  await world.run(BINARY, ["send", "a", "and this"], { env: { GO: "1" } });
  expect(textOf(await world.request(task))).toContain(`${task}\n\nand this`);
});

test("race: a message arrives as the child settles", async () => {
  const { world, pi } = await startWithStandIn();
  const onPrompt =
    "if (prompts === 1) begin(); else { answer('too early'); setTimeout(() => { begin(); answer('got ' + command.message); }, 200); }";
  standIn(world, { onPrompt });
  await pi.spawn("a", []);
  await pi.tool("send_message", { target: "a", message: "the steer" });
  expect((await expectOnce(pi, "a")).answer).toBe("too early\n\n[After a further message]\ngot the steer");
});

test("race: an agent that is stopped while the shared worker boots never reaches it", async () => {
  const world = await newWorld({ config: { isolation: "shared" } });
  const held = `#!/bin/sh\nuntil [ -e boot ]; do sleep 0.05; done\nexec ${process.execPath} ${PI_SCRIPT} "$@"`;
  const pi = await RpcPi.start(world, { env: { PI_SUBAGENT_PI_BIN: world.write("held-pi", held, 0o755) } });
  const [stopped, other] = [await pi.spawn("stopped", []), await pi.spawn("other", [])];
  expect((await pi.tool("interrupt_agent", { target: "stopped" })).text).toContain("kept for its next run");
  world.write("boot", "");
  await pi.result("other");
  await world.idle();
  expect(world.requests.filter(({ isParent }) => !isParent).map(({ script }) => script)).toEqual([other]);
  const { folder, unread } = world.record("stopped");
  expect(unread).toMatchObject([{ text: stopped }]);
  expect(existsSync(join(folder, "session.jsonl"))).toBe(false);
});

test("race: a resume waits until the old process has gone", async () => {
  const { world, pi } = await start();
  const lingering = world.extension(
    "linger.js",
    'pi.on("session_shutdown", () => new Promise(() => setInterval(() => {}, 1000)));',
  );
  world.template("lingering", `extensions: ${lingering}`);
  let [first, overlapped] = [];
  const task = world.script(() => {
    first = world.children()[0].pid;
    return "one";
  });
  const more = world.script(() => {
    overlapped = isAlive(first);
    return "two";
  });
  await pi.run(
    call("spawn_agent", { task_name: "a", agent_type: "lingering", message: task }),
    call("wait_agent"),
    call("send_message", { target: "a", message: more }),
  );
  await pi.result("a", 1);
  expect(overlapped).toBe(false);
});

test("race: the exit is seen before the last output, and a descendant holds the pipe", async () => {
  const { world, pi } = await startWithStandIn();
  const hold = "(await import('node:child_process')).spawn('sleep', ['600'], { stdio: 'inherit', detached: true });";
  standIn(world, {
    onPrompt: `begin(); ${hold} if (command.message !== "die") answer("last"); process.exit(0);`,
  });
  await pi.spawn("answers", []);
  await pi.tool("spawn_agent", { task_name: "dies", message: "die" });
  expect((await pi.result("answers")).answer).toBe("last");
  expect((await pi.result("dies")).cause).toContain("ended unexpectedly");
  await world.noChildren();
});

test("race: a viewer that stalls never blocks the child, and others get no token deltas", async () => {
  const { world, pi } = await startWithStandIn();
  const delta =
    "{ type: 'message_update', assistantMessageEvent: { type: 'text_delta', contentIndex: 0, delta: 'x'.repeat(200) } }";
  const onPrompt = `begin(); if (prompts === 2) { for (let i = 0; i < 20000; i++) send(${delta}); } if (prompts === 3) answer("through");`;
  standIn(world, { onPrompt });
  await pi.spawn("a", []);
  const [viewer, bystander] = [await rawClient(world, pi.sessionId), await rawClient(world, pi.sessionId)];
  await bystander.request({ op: "attach", host: "other", canAnswer: false, runtime: { env: world.env, pi: null } });
  await viewer.request({ op: "watch", agent: world.record("a").id });
  await until(() => viewer.frames.some((frame) => frame.resync));
  viewer.socket.pause();
  for (const message of ["stream", "finish"]) await pi.tool("send_message", { target: "a", message });
  expect((await pi.result("a")).answer).toBe("through");
  viewer.socket.resume();
  await until(() => viewer.frames.filter((frame) => frame.resync).length > 1);
  expect(viewer.frames.length).toBeLessThan(20000);
  expect(bystander.frames.filter((frame) => frame.event || frame.resync)).toEqual([]);
});

test("another version's idle supervisor makes way, and a busy one finishes", async () => {
  const { world, pi } = await start({ light: true, env: STAYS });
  const hold = gate();
  await world.request(await pi.spawn("a", [{ text: "done", hold }]));
  const [{ pid }] = world.supervisors();
  const newer = await rawClient(world, pi.sessionId);
  const hello = { op: "hello", version: PROTOCOL_VERSION + 1 };
  expect((await newer.request(hello)).error.message).toContain("Another version");
  hold.open();
  await expectOnce(pi, "a");
  await until(async () => "bye" in (await newer.request(hello)));
  await until(() => !isAlive(pid));
  await pi.finish("b");
});

test("a supervisor that is told to end stops its runs and leaves nothing", async () => {
  const { world, pi } = await start();
  await pi.spawn("a", [bash("setsid sleep 600 & touch started; sleep 600")]);
  await until(() => existsSync(join(world.project, "started")));
  const { folder } = JSON.parse(readFileSync(join(world.home, "live", `${pi.sessionId}.json`), "utf8"));
  kill(world.supervisors()[0].pid, "SIGTERM");
  expect((await expectOnce(pi, "a")).cause).toContain("told to end");
  await world.idle();
  expect(existsSync(folder)).toBe(false);
});

test("a second SIGTERM ends a supervisor that is still waiting for a child, and that child", async () => {
  const world = await newWorld();
  const child = standIn(world, { atStart: 'process.on("SIGTERM", () => {});', onPrompt: "begin(); await never();" });
  const pi = await RpcPi.start(world, { env: { ...child, ...STAYS } });
  await pi.spawn("a", []);
  await until(() => world.record("a").unread.length === 0);
  const [{ pid }] = world.supervisors();
  kill(pid, "SIGTERM");
  await until(() => world.log().includes("told to end"));
  kill(pid, "SIGTERM");
  await until(() => !isAlive(pid));
  expect(world.log()).not.toContain("supervisor leaves");
  await world.noChildren();
  await expectOnce(pi, "a");
});
