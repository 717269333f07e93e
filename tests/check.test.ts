// The user's set-up and check, which Offshoot runs itself.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, expectOnce, ISOLATIONS, newWorld, RpcPi, start, textOf, until } from "./support/index.ts";

const lastText = (request) => request.messages.at(-1).text;
const shown = async (world, name) => JSON.parse((await world.cli("show", name, "--json")).stdout);

async function inRepository(config, options) {
  const world = await newWorld({ config, light: true });
  world.write("a.txt", "a\n");
  const commit = "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first";
  await world.run("sh", ["-c", commit]);
  world.template("builder", "isolation: worktree");
  return { world, pi: await RpcPi.start(world, options) };
}

test.each(ISOLATIONS)("%s: a failed check goes back to the agent, and one result arrives", async (_, isolation) => {
  const { world, pi } = await start({ config: { isolation, check: "exit 9", limits: { checkAttempts: 1 } } });
  const command = "echo out; echo err >&2; test -e fixed || exit 3";
  world.template("checked", `check: "${command}"`);
  const script = await pi.spawn("a", ["The report.", bash("touch fixed"), "Fixed."], { agent_type: "checked" });
  const card = await expectOnce(pi, "a");
  expect(lastText(await world.request(script, 1))).toMatch(/failed \(exit code 3\).*\nout\nerr$/s);
  expect(card.answer).toBe("The report.\n\n[After the check failed]\nFixed.");
  expect(card.check).toEqual({ command, passed: true, exitCode: 0, attempts: 2, output: "" });
  expect(textOf(world.parentRequests.at(-1))).toContain(`The check \`${command}\` passed (exit code 0).`);

  rmSync(join(world.project, "fixed"));
  const { script: stubborn } = await pi.finish("b", { agent_type: "checked" });
  expect(world.requests.filter((request) => request.script === stubborn)).toHaveLength(2);
  expect(await shown(world, "b")).toMatchObject({
    status: "completed",
    check: { passed: false, exitCode: 3, attempts: 2, output: "out\nerr" },
  });
  await world.parentSees("failed (exit code 3). It was run 2 times.");

  // The configuration's check is for worktrees, and a run that fails is not checked.
  await pi.finish("plain");
  await pi.finish("broken", { agent_type: "checked" }, [{ error: { status: 400, message: "no" } }]);
  expect([(await shown(world, "plain")).check, (await shown(world, "broken")).check]).toEqual([null, null]);
});

test("a check runs behind the launcher, holds a message back, and ends with a stop", async () => {
  const { world, pi } = await start({ config: { limits: { inactivitySeconds: 30 } } });
  const launcher = world.write("launch.sh", '#!/bin/sh\nBEHIND=yes exec "$@"\n', 0o755);
  await world.run("mkfifo", ["go"]);
  world.template("checked", `launcher: [${launcher}]\ncheck: "echo $BEHIND >> runs; cat go"`);
  const runs = () => existsSync(join(world.project, "runs")) && readFileSync(join(world.project, "runs"), "utf8");
  await pi.spawn("a", ["The report."], { agent_type: "checked" });
  await until(() => runs() === "yes\n");
  expect((await pi.tool("list_agents")).text).toContain("check: echo");
  const late = world.script("Noted.");
  await pi.tool("send_message", { target: "a", message: late });
  expect(world.requests.some(({ script }) => script === late)).toBe(false);
  await world.run("sh", ["-c", "echo > go"]);
  await until(() => runs() === "yes\nyes\n");
  expect((await pi.tool("interrupt_agent", { target: "a" })).text).toContain("[After a further message]\nNoted.");
  await world.noChildren();
  // The pass was for the work before the message.
  expect(await shown(world, "a")).toMatchObject({ status: "interrupted", check: null });
});

test("slow: set-up runs once in each new worktree, and its failure ends the run before any model call", async () => {
  const setup =
    'test -e "$HOME/fine" || { seq 1 5000; sleep 600 & exit 7; }; echo ran >> "$MARKERS/runs"; pwd > "$MARKERS/where"';
  const { world, pi } = await inRepository({ setup, check: "test -e b.txt" });
  const script = await pi.spawn("a", [], { agent_type: "builder" });
  const { outcome, cause } = await pi.result("a");
  expect([outcome, cause]).toEqual([
    "failed",
    expect.stringMatching(/set-up .* failed \(exit code 7\).*\n5000\nThe command comes from/s),
  ]);
  expect((await shown(world, "a")).causeCode).toBe("setupFailed");
  expect(world.requests.some((request) => request.script === script)).toBe(false);
  await world.noChildren();

  world.write("../fine", "");
  for (const nth of [1, 2]) {
    await pi.tool("send_message", {
      target: "a",
      message: world.script(call("write", { path: "b.txt", content: "b" })),
    });
    expect((await pi.result("a", nth)).check.passed).toBe(true);
  }
  expect(readFileSync(world.marker("runs"), "utf8")).toBe("ran\nran\n");
  expect(readFileSync(world.marker("where"), "utf8")).toMatch(/\.offshoot\/check-\w+\n$/);
});

test("a set-up that hangs meets the time limit", async () => {
  const { world, pi } = await inRepository({ setup: "sleep 600", limits: { wallClockSeconds: 0.2 } });
  await pi.spawn("a", [], { agent_type: "builder" });
  expect((await world.ended("a")).cause.code).toBe("timeLimit");
  await world.noChildren();
});

test.each([
  ["--approve", "echo from settings"],
  ["--no-approve", undefined],
])("with %s, a project's check is %s, and never its template's", async (flag, command) => {
  const { world, pi } = await inRepository({}, { args: [flag] });
  world.write(".pi/settings.json", { offshoot: { check: "echo from settings" } });
  world.write(
    ".pi/agents/theirs.md",
    "---\nisolation: worktree\ncheck: touch $MARKERS/ran\nsetup: touch $MARKERS/ran\n---\n",
  );
  await pi.finish("a", { agent_type: command ? "theirs" : "builder" });
  expect(pi.results("a")[0].check?.command).toBe(command);
  expect(existsSync(world.marker("ran"))).toBe(false);
});
