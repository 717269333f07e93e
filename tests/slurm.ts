// Run by scripts/slurm-check.sh, which provides a Slurm of two nodes with room for one job each.
// Its default partition has only the first.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { test } from "node:test";
import { RpcPi } from "./support/rpc-pi.ts";
import { answerBy, jsonLines, offshoot } from "./support/shell.ts";
import { bash, gate, kill, textOf, until, World } from "./support/world.ts";

const { SLURM_CONF, NODE2_PID } = process.env;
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

test("a batch runs on two nodes, loses one half-way, and ends on the other", async (context) => {
  const world = await World.create({ config: { launcher: ["srun", "--unbuffered", "--partition", "both"] } });
  context.after(() => world.close());
  const list = ["1", "2", "3", "4", "5", "6", "7", "8"];
  let lostItem;
  answerBy(world, (said, { messages }) => {
    const [item, last] = [said.match(/item (\d)/)[1], messages.at(-1)];
    if (last.role === "user") return bash("echo $SLURMD_NODENAME");
    const node = last.text.trim();
    if (node === "node1" || lostItem || item < "4") return node;
    lostItem = item;
    kill(Number(NODE2_PID));
    return { hold: gate() };
  });
  const run = (...more) =>
    offshoot(world, ["run", "--each", "-j", "2", "--json", "Do item {}", ...more], {
      input: list.join("\n"),
      env: { SLURM_CONF },
    });
  const byItem = (result) => jsonLines(result).toSorted((a, b) => a.item - b.item);

  const first = await run();
  assert.equal(first.code, 1, first.stderr);
  const lines = byItem(first);
  assert.deepEqual(
    lines.map(({ item, causeCode }) => [item, causeCode]),
    list.map((item) => [item, item === lostItem ? "childDied" : null]),
  );
  assert.deepEqual(new Set(lines.filter(({ ok }) => ok).map(({ answer }) => answer)), new Set(["node1", "node2"]));

  const paid = world.requests.length;
  const second = await run("--retry-failed");
  assert.equal(second.code, 0, second.stderr);
  assert.deepEqual(
    byItem(second).map(({ answer }) => answer),
    lines.map(({ item, answer }) => (item === lostItem ? "node1" : answer)),
  );
  assert.equal(world.requests.length, paid + 2);
  assert.match(textOf(world.requests.at(-1)), /node2[\s\S]*node1/);
  await world.idle();
  await until(() => queue() === "", queue);
  assert.deepEqual(world.processes(), []);
});
