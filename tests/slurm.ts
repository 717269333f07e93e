// Run by scripts/slurm-check.sh, which provides a Slurm with room for one job.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { test } from "node:test";
import { RpcPi } from "./support/rpc-pi.ts";
import { bash, textOf, until, World } from "./support/world.ts";

const { SLURM_CONF } = process.env;
assert(SLURM_CONF, "Run scripts/slurm-check.sh instead.");

const queue = (...options) => execFileSync("squeue", ["--noheader", ...options], { encoding: "utf8" }).trim();
const jobs = (state) => queue("--states", state, "--format", "%i");

async function start(context) {
  const world = await World.create({ config: { launcher: ["srun", "--unbuffered"], limits: { startupSeconds: 1 } } });
  context.after(() => world.close());
  return { world, pi: await RpcPi.start(world, { env: { SLURM_CONF } }) };
}

/** Takes the node until the returned function is called. */
async function occupy(context) {
  const job = spawn("srun", ["cat"], { stdio: ["pipe", "ignore", "inherit"] });
  const release = () => job.stdin.end();
  context.after(release);
  await until(() => jobs("RUNNING"));
  return release;
}

async function assertEnds(pi, outcome) {
  assert.equal((await pi.world.ended("a")).outcome, outcome);
  await pi.world.idle();
  await until(() => queue() === "", queue);
  assert.deepEqual(
    pi.world.processes().map(({ pid }) => pid),
    [pi.process.pid],
  );
}

test("a run completes as a job", async (context) => {
  const { world, pi } = await start(context);
  const { script } = await pi.finish("a", {}, [bash("echo job $SLURM_JOB_ID on $SLURMD_NODENAME"), "Built."]);
  assert.match(textOf(await world.request(script, 1)), /job \d+ on node/);
  await world.parentSees("Built.");
  await assertEnds(pi, "completed");
  assert.equal(pi.results("a").length, 1);
});

test("a run waits for an allocation past startupSeconds", async (context) => {
  const { world, pi } = await start(context);
  const release = await occupy(context);
  await pi.spawn("a", ["Got a node."]);
  await until(() => Number(queue("--states", "PENDING", "--Format", "PendingTime")) > 3);
  assert.match((await pi.tool("list_agents", {})).text, /waiting for the launcher/);
  release();
  await world.parentSees("Got a node.");
  await assertEnds(pi, "completed");
});

test("a stop withdraws a waiting job", async (context) => {
  const { world, pi } = await start(context);
  const release = await occupy(context);
  const script = await pi.spawn("a", ["Never said."]);
  await until(() => jobs("PENDING"));
  await pi.tool("interrupt_agent", { target: "a" });
  await until(() => !jobs("PENDING"));
  release();
  await assertEnds(pi, "interrupted");
  assert(!world.requests.some((request) => request.script === script));
});

test("a stop ends a running job, and all that it started", async (context) => {
  const { world, pi } = await start(context);
  await pi.spawn("a", [bash("sleep 601 >/dev/null 2>&1 & setsid sleep 602 >/dev/null 2>&1 &"), bash("sleep 600")]);
  await until(() => world.processes().filter(({ args }) => args[0] === "sleep").length === 3);
  assert(jobs("RUNNING"));
  await pi.tool("interrupt_agent", { target: "a" });
  await assertEnds(pi, "interrupted");
});
