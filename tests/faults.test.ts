// Rows 14 to 16 of docs/guarantees.md.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, watch } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { PI_SCRIPT, REPOSITORY } from "../scripts/scratch-home.ts";
import { bash, call, expectOnce, gate, newWorld, start, textOf, until } from "./support/index.ts";
import { testWith } from "./support/needs.ts";
import { standIn, startWithStandIn } from "./support/stand-in.ts";

// Mounting needs root, which a CI runner may have only through sudo.
const SUDO = process.env.CI && process.getuid() !== 0 ? ["sudo"] : [];
const run = (program, ...args) => execFileSync(program, args);
const mount = (...args) => run(...SUDO, "mount", ...args);
const asRoot = testWith('test "$(id -u)" = 0 && unshare --mount true');

async function fill(world, disk) {
  expect((await world.run("dd", ["if=/dev/zero", `of=${disk}/filler`])).stderr).toContain("No space left");
}

async function onSmallDisk(config = {}) {
  const { world, pi } = await start({ light: !config.isolation });
  const disk = join(world.root, "disk");
  mkdirSync(disk);
  mount("-t", "tmpfs", "-o", "size=1m", "tmpfs", disk);
  world.closers.push(() => run(...SUDO, "umount", "-l", disk));
  world.configure({ ...config, storageDir: disk });
  return { world, disk, pi };
}

asRoot("14: a result that a full disk would not take is kept in memory, and stored once there is room", async () => {
  const { world, disk, pi } = await onSmallDisk();
  await pi.run("before the request");
  const [before, hold] = [await pi.leaf(), gate()];
  await world.request(await pi.spawn("a", [{ text: "made it", hold }]));
  const asking = await pi.leaf();
  await pi.say(`/test-tree ${before}`);
  await until(() => world.records(disk)[0].unread.length === 0);
  await fill(world, disk);
  // Each attempt to store it shows as a temporary file. The last ones come when the supervisor would have left.
  let lastAttempt = 0;
  const watcher = watch(world.records(disk)[0].folder, () => {
    lastAttempt = Date.now();
  });
  hold.open();
  await pi.notice("result of a is held");
  await world.noChildren();
  const quietFrom = Date.now() + 200;
  await until(() => lastAttempt > quietFrom).finally(() => watcher.close());
  rmSync(join(disk, "filler"));
  await world.idle();
  await pi.say(`/test-tree ${asking}`);
  expect(await pi.result("a")).toMatchObject({ outcome: "completed", answer: "made it" });
});

asRoot(
  "14: a result that was delivered while the disk was full never comes back, or turns into a failure",
  async () => {
    const { world, disk, pi } = await onSmallDisk();
    const hold = gate();
    await world.request(await pi.spawn("a", [{ text: "made it", hold }]));
    await until(() => world.records(disk)[0].unread.length === 0);
    await fill(world, disk);
    hold.open();
    await pi.result("a");
    await pi.settled();
    await pi.quit();
    await world.idle();
    const shown = async () => JSON.parse((await world.cli("show", "a", "--json")).stdout);
    expect(await shown()).toMatchObject({ status: "completed", answer: "made it" });

    rmSync(join(disk, "filler"));
    const again = await pi.reopen();
    expect((await again.tool("wait_agent", {})).text).toBe("Nothing to wait for.");
    await until(() => world.records(disk)[0].runs[0].end?.acknowledged);
    expect(await shown()).toMatchObject({ status: "completed", answer: "made it", delivered: true, costUsd: 0.02 });
    expect(again.results("a")).toHaveLength(1);
  },
);

asRoot.each([
  ["full", "process"],
  ["read-only", "shared"],
])("14: a %s disk, isolation %s", async (fault, isolation) => {
  const { world, disk, pi } = await onSmallDisk({ isolation });
  const hold = gate();
  await world.request(await pi.spawn("a", [{ text: "made it", hold }]));
  const file = join(world.records(disk)[0].folder, "agent.json");
  await until(() => world.records(disk)[0].unread.length === 0);
  if (fault === "full") await fill(world, disk);
  else mount("-o", "remount,ro", disk);
  const before = readFileSync(file, "utf8");

  const refused = await pi.tool("spawn_agent", { task_name: "b", message: "task" });
  expect(refused.text).toMatch(/not started.*(No space left|Read-only file system)/);
  hold.open();
  expect((await pi.result("a")).answer).toBe("made it");
  await pi.notice("Cannot write");
  expect(readFileSync(file, "utf8")).toBe(before);

  await world.idle();
  if (fault === "full") rmSync(join(disk, "filler"));
  else mount("-o", "remount,rw", disk);
  await pi.spawn("b", ["works again"]);
  expect((await pi.result("b")).answer).toBe("works again");
  expect(pi.results("a")).toHaveLength(1);
});

test("14: a damaged record, and one from a newer version", async () => {
  const { world, pi } = await start({ light: true, config: { retentionDays: 1e-9 } });
  for (const name of ["damaged", "newer"]) await pi.finish(name);
  await pi.quit();
  await world.idle();
  const newer = { ...world.record("newer"), format: 99 };
  const files = [
    [join(world.record("damaged").folder, "agent.json"), '{"format":1,"id":"x'],
    [join(newer.folder, "agent.json"), JSON.stringify(newer)],
  ];
  for (const [file, content] of files) world.write(file, content);
  const again = await pi.reopen();
  await again.notice(/agent.json: it is damaged/);
  await again.notice(/a newer Offshoot wrote it \(format 99\); update/);
  await again.finish("healthy");
  expect((await again.tool("list_agents", {})).text).toMatch(/^healthy[\s\S]*Skipped/);
  for (const [file, content] of files) expect(readFileSync(file, "utf8")).toBe(content);
});

describe.each(["process", "shared"])("%s", (isolation) => {
  test("15: a child, or a worker, that ends or hangs as it starts", async () => {
    const { world, pi } = await startWithStandIn({ isolation, limits: { startupSeconds: 2 } });
    standIn(world, { atStart: "console.error('no libfoo'); process.exit(3);" });
    await pi.spawn("ends", []);
    expect((await pi.result("ends")).cause).toMatch(/exit status: 3[\s\S]*no libfoo/);
    standIn(world, { atStart: "console.error('stuck on a lock'); await never();" });
    await pi.spawn("hangs", []);
    expect(await pi.result("hangs")).toMatchObject({
      outcome: "failed",
      cause: expect.stringMatching(/startupSeconds[\s\S]*stuck on a lock/),
    });
    await world.noChildren();
  });
});

const peakMegabytes = (world) =>
  Number(readFileSync(`/proc/${world.supervisors()[0].pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/)[1]) / 1024;

test.each([
  [
    "prints garbage",
    "await flood(process.stdout, 'Segmentation fault\\n');",
    /not Pi's RPC[\s\S]*last words[\s\S]*Segmentation fault/,
  ],
  ["floods stderr", "await flood(process.stderr, 'noise '.repeat(9999) + 'last words\\n');", /inactivitySeconds/],
  ["sends an endless line", "await flood(process.stdout, 'x'.repeat(1 << 20));", /limit of 512 MiB[\s\S]*last words/],
])("15: a child that %s", async (_fault, misbehave, cause) => {
  const { world, pi } = await startWithStandIn({ limits: { inactivitySeconds: misbehave.includes("stderr") ? 1 : 0 } });
  standIn(world, { onPrompt: `begin(); console.error("last words"); ${misbehave}` });
  await pi.spawn("a", []);
  expect((await expectOnce(pi, "a")).cause).toMatch(cause);
  expect(peakMegabytes(world)).toBeLessThan(50);
  const log = readFileSync(join(world.record("a").folder, "stderr.log"), "utf8");
  expect(log.length).toBeLessThan(17_000);
  await world.noChildren();
});

test("15: a Pi that cannot be run", async () => {
  const { pi } = await start({ env: { PI_SUBAGENT_PI_BIN: "/no/such/pi" } });
  await pi.spawn("a", []);
  expect((await pi.result("a")).cause).toContain("Cannot start /no/such/pi");
});

const GUARD = `pi.on("tool_call", async (_event, ctx) =>
  (await ctx.ui.confirm("Allow bash?", "Really?")) ? undefined : { block: true, reason: "not allowed" });`;

test("16: a dialog is declined at once where no user can answer", async () => {
  const world = await newWorld();
  world.template("guarded", `extensions: ${world.extension("guard.js", GUARD)}`);
  const task = world.script(bash("true"), "gave up");
  const prompt = world.script(call("spawn_agent", { task_name: "a", agent_type: "guarded", message: task }));
  await world.run(process.execPath, [PI_SCRIPT, "-e", REPOSITORY, "-p", prompt]);
  expect(textOf(await world.request(task, 1))).toContain("not allowed");
  expect(textOf(world.parentRequests.at(-1))).toContain("declined because no user could answer: Allow bash?");
});

test("16: an open dialog survives /reload, and is declined when its Pi dies", async () => {
  const { world, pi } = await start();
  world.template("guarded", `extensions: ${world.extension("guard.js", GUARD)}`);
  await pi.spawn("a", [bash("true"), "gave up"], { agent_type: "guarded" });
  const isDialog = ({ method, title }) => method === "confirm" && title === "a asks: Allow bash?";
  await pi.event(isDialog);
  const from = pi.events.length;
  await pi.say("/test-reload");
  await pi.event(isDialog, from);
  await pi.kill();
  await world.ended("a");
  expect((await expectOnce(await pi.reopen(), "a")).notes.join()).toContain("declined");
});

test("a program that embeds Pi and disposes of its session mid-run is not crashed", async () => {
  const world = await newWorld();
  const hold = gate();
  const prompt = world.script(call("spawn_agent", { task_name: "a", message: world.script({ text: "late", hold }) }));
  const host = `
    import { existsSync, writeFileSync } from "node:fs";
    import { createAgentSession, DefaultResourceLoader, getAgentDir } from "${join(PI_SCRIPT, "../../index.js")}";
    const resourceLoader = new DefaultResourceLoader({ cwd: ".", agentDir: getAgentDir(), additionalExtensionPaths: ["${REPOSITORY}"] });
    await resourceLoader.reload();
    const { session } = await createAgentSession({ resourceLoader });
    await session.bindExtensions({ mode: "rpc", uiContext: { notify() {} } });
    await session.prompt("${prompt}");
    session.dispose();
    writeFileSync("disposed", "");
    setInterval(() => existsSync("leave") && process.exit(0), 20);`;
  const exited = world.run(process.execPath, [world.write("host.mjs", host)]);
  await until(() => existsSync(join(world.project, "disposed")));
  hold.open();
  expect((await world.ended("a")).outcome).toBe("completed");
  await world.idle();
  world.write("leave", "");
  expect(await exited).toMatchObject({ code: 0, stderr: "" });
});
