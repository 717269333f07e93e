import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { REPOSITORY } from "../scripts/scratch-home.ts";
import { bash, expectOnce, gate, newWorld, RpcPi, start, textOf, until } from "./support/index.ts";

const RECIPE = /```sh\n(#!.*?)```/s.exec(readFileSync(join(REPOSITORY, "docs/launchers.md"), "utf8"))[1];

const NEEDED = [REPOSITORY, realpathSync(join(REPOSITORY, "node_modules")), dirname(process.execPath)];

/** The documented sandbox. It hides /tmp, where the checkout, its packages or Node may be. */
const sandbox = (world) => [
  world.write(join(world.root, "sandbox"), RECIPE, 0o755),
  ...NEEDED.flatMap((folder) => ["--ro-bind", folder, folder]),
];

async function startSandboxed(config) {
  const world = await newWorld();
  world.configure({ launcher: sandbox(world), ...config });
  return { world, pi: await RpcPi.start(world) };
}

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

test.each(["process", "shared"])("the configured sandbox confines an agent: isolation %s", async (isolation) => {
  const { world, pi } = await startSandboxed({ isolation });
  expect(await isConfined(pi, "a")).toBe(true);
  await world.idle();
});

test("a user's template can set a launcher, and a project's cannot", async () => {
  const world = await newWorld();
  const head = `description: Boxed\nlauncher: ${JSON.stringify(sandbox(world))}`;
  world.template("mine", head);
  world.write(".pi/agents/theirs.md", `---\n${head}\n---\n`);
  const pi = await RpcPi.start(world, { args: ["--approve"] });
  expect(await isConfined(pi, "a", { agent_type: "mine" })).toBe(true);
  expect(await isConfined(pi, "b", { agent_type: "theirs" })).toBe(false);
});

test("a resumed agent has its conversation, and is in the sandbox again", async () => {
  const { world, pi } = await startSandboxed();
  await pi.finish("a", {}, ["First answer."]);
  await world.idle();
  const message = world.script(bash("cat /proc/1/comm"), "Second answer.");
  await pi.tool("send_message", { target: "a", message });
  const request = await world.request(message, 1);
  expect(textOf(request)).toContain("First answer.");
  expect(request.messages.at(-1).text.trim()).toBe("bwrap");
  await world.parentSees("Second answer.");
  expect(await pi.result("a", 1)).toMatchObject({ outcome: "completed" });
});

test("a fork runs in the sandbox", async () => {
  const { world, pi } = await startSandboxed();
  await pi.run("Earlier answer.");
  const task = world.script(bash("cat /proc/1/comm"), "Fork's answer.");
  await pi.say(`/subtask ${task}`);
  const request = await world.request(task, 1);
  expect(textOf(request)).toContain("Earlier answer.");
  expect(request.messages.at(-1).text.trim()).toBe("bwrap");
  expect(await pi.result()).toMatchObject({ outcome: "completed" });
});

test.each(["interrupted", "completed"])("a sandboxed run that is %s leaves no process", async (outcome) => {
  const { world, pi } = await startSandboxed();
  const hold = gate();
  const detach = bash("sleep 601 >/dev/null 2>&1 & setsid sleep 602 >/dev/null 2>&1 &");
  const stops = outcome === "interrupted";
  await pi.spawn("a", [detach, stops ? bash("sleep 600") : { text: "Done.", hold }]);
  const sleepers = () => world.processes().filter(({ args }) => args[0] === "sleep");
  await until(() => sleepers().length === (stops ? 3 : 2));
  if (stops) await pi.tool("interrupt_agent", { target: "a" });
  else hold.open();
  expect(await world.ended("a")).toMatchObject({ outcome });
  await world.idle();
  expect(sleepers()).toEqual([]);
});

/** An agent whose launcher has waited for twice the start-up limit, and goes on waiting until the file `granted` exists. */
async function startWaiting() {
  const wait = 'sleep 2; touch overdue; until [ -e granted ]; do sleep 0.05; done; exec "$@"';
  const { world, pi } = await start({ config: { launcher: ["sh", "-c", wait, "sh"], limits: { startupSeconds: 1 } } });
  const script = await pi.spawn("a", ["Got a node."]);
  await until(() => existsSync(join(world.project, "overdue")));
  expect((await pi.tool("list_agents", {})).text).toContain("waiting for the launcher");
  return { world, pi, script };
}

test("a launcher that waits past startupSeconds is no failed start", async () => {
  const { world, pi } = await startWaiting();
  world.write("granted", "");
  await world.parentSees("Got a node.");
  expect(await expectOnce(pi, "a")).toMatchObject({ outcome: "completed" });
});

test("an agent can be stopped while its launcher waits", async () => {
  const { world, script } = await startWaiting();
  expect(await world.cli("stop", "a")).toMatchObject({ code: 0 });
  expect(await world.ended("a")).toMatchObject({ outcome: "interrupted" });
  await world.idle();
  expect(world.requests.filter((request) => request.script === script)).toEqual([]);
});

test.each([
  ["does not exist", ["no-such-launcher"], /Cannot start no-such-launcher.*No such file/],
  ["refuses", ["bwrap", "--bind", "/no/such/folder", "/"], /bwrap: .*\/no\/such\/folder/],
])("a launcher that %s fails the run, with the cause", async (_what, launcher, cause) => {
  const { world, pi } = await start({ config: { launcher } });
  await pi.spawn("a", ["Never said."]);
  expect(textOf(await world.parentSees('status="failed"'))).toMatch(cause);
  await expectOnce(pi, "a");
  await world.idle();
});
