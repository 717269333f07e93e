// Explaining a failure afterwards.
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, gate, kill, newWorld, start, until } from "./support/index.ts";

test("the log and the report tell what happened, and hold no prompt, answer, key or variable", async () => {
  const config = { launcher: ["env", "TOKEN=SECRET-launcher"], check: "KEY=SECRET-check true", limits: { costUsd: 7 } };
  const { world, pi } = await start({ config, env: { API_KEY: "SECRET-variable" } });
  await pi.say(`/subtask SECRET-task ${world.script("SECRET-answer")}`);
  await world.acknowledged((await pi.result()).name);
  await pi.finish("SECRET-name", {}, [{ error: { status: 401, message: "SECRET-key is wrong" } }]);
  await pi.spawn("b", [bash("setsid sleep 600 >/dev/null 2>&1 & touch started"), { hold: gate() }]);
  await until(() => existsSync(join(world.project, "started")));
  await pi.tool("send_message", { target: "SECRET-target", message: "SECRET-steer" });
  const sleeper = await until(() => world.children().find(({ args }) => args[0] === "sleep"));
  await pi.tool("interrupt_agent", { target: "b" });
  await world.acknowledged("b");
  await world.idle();

  const { id, runs } = world.record("b");
  const story = [
    'op="Spawn"',
    `run started agent=${id}`,
    "refused",
    "run is being stopped",
    `signal pid=${sleeper.pid} signal=Term`,
    'outcome="interrupted" cause="stoppedByModel"',
    `results given .*${runs[0].id}`,
    `results acknowledged .*${runs[0].id}`,
    "supervisor leaves",
  ];
  const { code, stdout } = await world.cli("doctor", "--report");
  for (const text of [world.log(), stdout]) {
    expect(text).toMatch(new RegExp(story.join("[\\s\\S]*")));
    expect(text).not.toMatch(/secret/i);
  }
  expect(code).toBe(0);
  expect(stdout).toMatch(/^Versions\noffshoot \d.*git version[\s\S]*ok +pi +1\.[\s\S]*"costUsd": 7/);
  expect(world.log()).toContain('cause="modelFailed"');
  expect(statSync(join(world.home, "supervisor.log")).mode & 0o077).toBe(0);
});

test("doctor finds a default extension that is missing", async () => {
  const world = await newWorld({ config: { defaults: { extensions: ["./gone.ts"] } } });
  expect(await world.cli("doctor")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/problem +configuration .*gone.ts/),
  });
});

test("a cause comes with advice in its reader's terms, and with a code for scripts", async () => {
  const { world, pi } = await start({ light: true });
  await world.request(await pi.spawn("a", [{ hold: gate() }]));
  kill(world.children()[0].pid);
  const fact = "The child process ended unexpectedly (signal: 9 (SIGKILL)).";
  await world.parentSees(`Cause: ${fact} send_message resumes the agent.`);
  expect((await pi.result("a")).cause).toBe(`${fact} To resume it, press m in /subagents.`);
  expect((await world.cli("show", "a")).stdout).toContain(`${fact} \`offshoot send `);
  expect(JSON.parse((await world.cli("show", "a", "--json")).stdout)).toMatchObject({
    cause: fact,
    causeCode: "childDied",
  });
});
