// Faults of the supervisor's own surroundings, and messages that cross the end of a run.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, expectOnce, gate, isAlive, kill, newWorld, RpcPi, start, textOf, until } from "./support/index.ts";
import { standIn, startWithStandIn } from "./support/stand-in.ts";

test("a connection that cannot be accepted does not end the supervisor", async () => {
  const { world, pi } = await start({ light: true });
  const hold = gate();
  await world.request(await pi.spawn("a", [{ text: "unharmed", hold }]));
  await until(() => world.record("a").unread.length === 0);
  const [{ pid }] = world.supervisors();
  const limitFiles = (count) => world.run("prlimit", ["--pid", `${pid}`, `--nofile=${count}:`]);
  const open = readdirSync(`/proc/${pid}/fd`).map(Number);
  await limitFiles(Array.from({ length: 99 }).findIndex((_, number) => !open.includes(number)));
  const sent = world.cli("send", "a", world.script("steered"));
  await until(() => !isAlive(pid) || world.log().includes("cannot accept"));
  await limitFiles(1000);
  expect((await sent).stdout).toMatch(/^Sent to a/);
  hold.open();
  expect(await expectOnce(pi, "a")).toMatchObject({
    outcome: "completed",
    answer: "unharmed\n\n[After a further message]\nsteered",
  });
});

test("a session file whose mode cannot be set is no failed save", async () => {
  const { world, pi } = await startWithStandIn();
  // Nobody, root included, can change the mode of a file in /proc/self.
  const atStart = `(await import("node:fs")).symlinkSync("/proc/self/status", process.argv[process.argv.indexOf("--session") + 1]);`;
  standIn(world, { atStart, onPrompt: "begin(); answer('fine');" });
  await pi.spawn("a", []);
  await world.acknowledged("a");
  standIn(world, { onPrompt: "begin(); answer('again');" });
  await pi.tool("send_message", { target: "a", message: "more" });
  expect(await pi.result("a", 1)).toMatchObject({ outcome: "completed", answer: "again" });
  expect(pi.notices).toEqual([expect.stringMatching(/Cannot make sessions in \S+ private/)]);
});

/** While a machine sleeps, its calendar goes on and its monotonic clock does not. */
const SLEEPING_CLOCK = `
  #define _GNU_SOURCE
  #include <dlfcn.h>
  #include <errno.h>
  #include <string.h>
  #include <time.h>
  #include <unistd.h>
  int clock_gettime(clockid_t clock, struct timespec *time) {
    int status = ((int (*)(clockid_t, struct timespec *)) dlsym(RTLD_NEXT, "clock_gettime"))(clock, time);
    if (clock == CLOCK_REALTIME && !strcmp(program_invocation_short_name, "offshoot") && !access(SLEPT, F_OK))
      time->tv_sec += 7200;
    return status;
  }`;

test("after the machine has slept, times are right and no limit has run out", async () => {
  const world = await newWorld({ light: true });
  const [library, slept] = [join(world.root, "clock.so"), join(world.root, "slept")];
  const source = world.write("clock.c", SLEEPING_CLOCK);
  expect((await world.run("cc", ["-shared", "-fPIC", `-DSLEPT="${slept}"`, "-o", library, source])).stderr).toBe("");
  world.env.LD_PRELOAD = library;
  const pi = await RpcPi.start(world);
  const hold = gate();
  await world.request(await pi.spawn("before", [{ text: "done", hold }]));
  world.write(slept, "");
  await world.request(await pi.spawn("after", [{ hold: gate() }]));
  expect((await world.cli("list")).stdout).toMatch(/before +running .* 2h00m[\s\S]*after +running .* \d+s /);
  hold.open();
  const { outcome, durationMs } = await pi.result("before");
  expect([outcome, Math.floor(durationMs / 3_600_000)]).toEqual(["completed", 2]);
});

test("race: a message that Pi refuses mid-run fails nothing, and gets a run of its own, credited to its sender", async () => {
  const { world, pi } = await startWithStandIn();
  const onPrompt = `if (prompts === 1) { begin(); if (command.message === "the steer") answer("got it"); }
    else { refuse("compacting"); answer("first"); }`;
  standIn(world, { onPrompt });
  await pi.spawn("a", []);
  await world.cli("send", "a", "the steer");
  const { notes } = await pi.result("a", 1);
  expect(pi.results("a").map(({ outcome, answer }) => `${outcome}: ${answer}`)).toEqual([
    "completed: first",
    "completed: got it",
  ]);
  expect(world.record("a").runs.map(({ by }) => by)).toEqual(["model", "terminal"]);
  expect(notes).toEqual(["The user resumed it: the steer"]);
  expect(pi.results("a")[0].notes.join()).not.toContain("steered");
});

test("race: the run that a late message starts gets today's Pi, sandbox and check", async () => {
  const { world, pi } = await startWithStandIn();
  const onPrompt = `if (prompts > 1) { refuse("compacting"); answer("first"); }
    else { begin(); if (command.message === "late") answer(process.env.SANDBOX); }`;
  const { PI_SUBAGENT_PI_BIN: old } = standIn(world, { onPrompt });
  world.template("checked", "check: true");
  await pi.spawn("a", [], { agent_type: "checked" });
  await until(() => world.record("a").unread.length === 0);
  world.env.PI_SUBAGENT_PI_BIN = join(world.root, "upgraded.mjs");
  renameSync(old, world.env.PI_SUBAGENT_PI_BIN);
  world.configure({ launcher: ["env", "SANDBOX=inside"] });
  world.template("checked", "check: echo today");
  await world.cli("send", "a", "late");
  expect(await pi.result("a", 1)).toMatchObject({ answer: "inside", check: { command: "echo today", passed: true } });
});

test("race: a message from the child's own extension is not taken for a steer", async () => {
  const { world, pi } = await start();
  const own = world.script(() => gate());
  const talks = `pi.on("tool_execution_start", () => pi.sendUserMessage("${own}", { deliverAs: "steer" }));`;
  world.template("talks", `extensions: ${world.extension("talks.js", talks)}`);
  await pi.spawn("a", [bash("touch started; until [ -e go ]; do sleep 0.05; done")], { agent_type: "talks" });
  await until(() => existsSync(join(world.project, "started")));
  await pi.tool("send_message", { target: "a", message: "the steer" });
  world.write("go", "");
  await world.request(own);
  await pi.tool("interrupt_agent", { target: "a" });
  const more = world.script();
  await pi.tool("send_message", { target: "a", message: more });
  expect(textOf(await world.request(more)).match(/the steer/g)).toHaveLength(1);
});

test("race: a steer that the child took as the supervisor died is not sent again", async () => {
  const { world, pi } = await start();
  const hold = gate();
  await world.request(await pi.spawn("a", [{ text: "first", hold }]));
  const steer = world.script(() => gate());
  await pi.tool("send_message", { target: "a", message: `the steer ${steer}` });
  const [{ pid }] = world.supervisors();
  kill(pid, "SIGSTOP");
  hold.open();
  await world.request(steer);
  await until(() => readFileSync(join(world.record("a").folder, "session.jsonl"), "utf8").includes("the steer"));
  kill(pid);
  expect((await pi.result("a")).outcome).toBe("failed");
  const more = world.script();
  await pi.tool("send_message", { target: "a", message: more });
  expect(textOf(await world.request(more)).match(/the steer/g)).toHaveLength(1);
});

test.each([
  ["a wrong value", '{ "storageDir": "~/agents", "retentionDays": "seven" }'],
  ["a syntax error", '{ "retentionDays": [7, "storageDir": "~/agents" }'],
])("slow: a config.json with %s refuses new runs, and nothing else", async (_fault, broken) => {
  const { world, pi } = await start({ light: true, config: { storageDir: "~/agents" } });
  const hold = gate();
  await world.request(await pi.spawn("a", [{ text: "first", hold }]));
  world.configure(broken);
  expect((await pi.tool("send_message", { target: "a", message: world.script("the answer") })).text).toMatch(/^Sent/);
  await pi.kill();
  hold.open();
  await world.idle();
  const again = await pi.reopen();
  await again.notice("Fix");
  expect((await again.result("a")).answer).toBe("first\n\n[After a further message]\nthe answer");
  expect((await again.tool("list_agents", { include_all: true })).text).toMatch(/^a .*completed/);
  await expect(again.spawn("b", [])).rejects.toThrow("Fix");
  expect((await again.tool("send_message", { target: "a", message: "more" })).text).toContain("Fix");
});

test("slow: a result that could not be fetched as the session opened is tried again at the next prompt", async () => {
  const { world, pi } = await start({ light: true });
  const hold = gate();
  await world.request(await pi.spawn("a", [{ text: "the answer", hold }]));
  await pi.kill();
  hold.open();
  await world.idle();
  const lock = join(world.home, "live", `${pi.sessionId}.lock`);
  mkdirSync(lock);
  const again = await pi.reopen();
  await again.notice("Cannot lock");
  await until(() => !world.processes().some(({ args }) => ["load", "supervise"].includes(args[1])));
  rmSync(lock, { recursive: true });
  await again.run("fixed");
  await expectOnce(again, "a");
});
