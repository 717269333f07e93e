import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, expectOnce, gate, newWorld, RpcPi, start, textOf, until } from "./support/index.ts";
import { inSandbox, sandbox } from "./support/sandbox.ts";

/** Has an agent write inside and outside the project, and says whether it was confined. */
async function isConfined(pi, name, options) {
  const { world } = pi;
  const outside = mkdtempSync("/var/tmp/offshoot-outside-");
  world.closers.push(() => rmSync(outside, { recursive: true }));
  const { script } = await pi.finish(name, options, [bash(`touch ${name}.txt ${outside}/file`), "Tried."]);
  expect(await expectOnce(pi, name)).toMatchObject({ outcome: "completed" });
  expect(existsSync(join(world.project, `${name}.txt`))).toBe(true);
  const refused = textOf(await world.request(script, 1)).includes("Read-only file system");
  expect(existsSync(join(outside, "file"))).toBe(!refused);
  return refused;
}

inSandbox(
  "the configured sandbox confines an agent, also a shared, resumed or forked one, and no process stays",
  async () => {
    const { world, pi } = await start();
    world.configure({ launcher: sandbox(world), isolation: "shared" });
    expect(await isConfined(pi, "a")).toBe(true);

    const hold = gate();
    const detach = bash("sleep 601 >/dev/null 2>&1 & setsid sleep 602 >/dev/null 2>&1 & cat /proc/1/comm");
    const [message, task] = [world.script(detach, { text: "Done.", hold }), world.script(detach, bash("sleep 600"))];
    await pi.tool("send_message", { target: "a", message });
    await pi.say(`/subtask fork ${task}`);
    for (const [script, earlier] of [
      [message, "Tried."],
      [task, "<agent_result"],
    ]) {
      const request = await world.request(script, 1);
      expect([textOf(request).includes(earlier), request.messages.at(-1).text.trim()]).toEqual([true, "bwrap"]);
    }
    const sleepers = () => world.processes().filter(({ args }) => args[0] === "sleep");
    await until(() => sleepers().length === 5);
    const { name } = world.records().find(({ name }) => name !== "a");
    await pi.tool("interrupt_agent", { target: name });
    hold.open();
    expect([(await world.ended(name)).outcome, (await pi.result("a", 1)).outcome]).toEqual([
      "interrupted",
      "completed",
    ]);
    await world.idle();
    expect(sleepers()).toEqual([]);
  },
);

inSandbox("a user's template can set a launcher, and a project's cannot", async () => {
  const world = await newWorld({ light: true });
  const head = `description: Boxed\nlauncher: ${JSON.stringify(sandbox(world))}`;
  world.template("mine", head);
  world.write(".pi/agents/theirs.md", `---\n${head}\n---\n`);
  const pi = await RpcPi.start(world, { args: ["--approve"] });
  expect(await isConfined(pi, "a", { agent_type: "mine" })).toBe(true);
  expect(await isConfined(pi, "b", { agent_type: "theirs" })).toBe(false);
});

test("a launcher that waits past startupSeconds is no failed start, and its agent can be stopped meanwhile", async () => {
  const wait = 'sleep 2; touch overdue; until [ -e granted ]; do sleep 0.05; done; exec "$@"';
  const { world, pi } = await start({
    light: true,
    config: { launcher: ["sh", "-c", wait, "sh"], limits: { startupSeconds: 1 } },
  });
  const stopped = await pi.spawn("stopped", []);
  await pi.spawn("a", ["Got a node."]);
  await until(() => existsSync(join(world.project, "overdue")));
  expect((await pi.tool("list_agents", {})).text).toContain("waiting for the launcher");
  expect(await world.cli("stop", "stopped")).toMatchObject({ code: 0 });
  expect(await world.ended("stopped")).toMatchObject({ outcome: "interrupted" });
  world.write("granted", "");
  expect(await expectOnce(pi, "a")).toMatchObject({ outcome: "completed", answer: "Got a node." });
  await world.idle();
  expect(world.requests.filter(({ script }) => script === stopped)).toEqual([]);
});

test.each([
  ["does not exist", ["no-such-launcher"], /Cannot start no-such-launcher.*No such file/],
  ["refuses", ["sh", "-c", "echo No such folder >&2; exit 1"], /No such folder/],
])("a launcher that %s fails the run, with the cause", async (_what, launcher, cause) => {
  const { world, pi } = await start({ light: true, config: { launcher } });
  await pi.spawn("a", ["Never said."]);
  expect(textOf(await world.parentSees('status="failed"'))).toMatch(cause);
  await expectOnce(pi, "a");
  await world.idle();
});
