// `npm run soak -- [runs] [seed]`: real Pis under random kills, reloads and aborts. Counts what is lost, doubled or left.
import { setTimeout as sleep } from "node:timers/promises";
import { RpcPi } from "./support/rpc-pi.ts";
import { bash, kill, resultsIn, textOf, until, World } from "./support/world.ts";

const RUNS_PER_SESSION = 25;
const [wanted = 200, seed = 1] = process.argv.slice(2).map(Number);

let state = seed;
function random(below) {
  state = (state * 48271) % 2147483647;
  return state % below;
}

const faults = {};
const totals = { runs: 0, lost: 0, doubled: 0, leftover: 0 };

async function session(isolation) {
  const world = await World.create({ config: { isolation, limits: { concurrentAgents: 4 } } });
  let pi = await RpcPi.start(world);
  await pi.run("begin");
  const killOne = (processes) => processes.length > 0 && kill(processes[random(processes.length)].pid);
  const disturbances = {
    "Pi killed": async () => {
      await pi.kill();
      await sleep(random(800));
      pi = await pi.reopen();
    },
    "Pi quit": async () => {
      await pi.quit();
      pi = await pi.reopen();
    },
    "supervisor killed": () => killOne(world.supervisors()),
    "child killed": () => killOne(world.children().filter(({ args }) => args[0] === "pi")),
    reload: () => pi.say("/test-reload"),
    abort: async () => {
      await pi.send("clear_queue");
      await pi.send("abort");
    },
    "session switched": async () => {
      const sessionPath = pi.file;
      await pi.send("new_session");
      await sleep(random(800));
      await pi.send("switch_session", { sessionPath });
    },
  };

  const runs = () => world.records().flatMap(({ name, runs }) => runs.map((run) => ({ ...run, name })));
  for (let round = 0; runs().length < RUNS_PER_SESSION; round++) {
    const task = () =>
      world.script(bash(`setsid sleep 600 >/dev/null 2>&1 & sleep 0.${random(9)}`), {
        text: "the answer",
        streamMs: random(600),
      });
    const calls = Array.from({ length: 1 + random(3) }, (_, at) => ({
      name: "spawn_agent",
      args: { task_name: `r${round}-${at}`, message: task() },
    }));
    if (round > 0 && random(2))
      calls.push({ name: "send_message", args: { target: `r${random(round)}-0`, message: task() } });
    if (random(3) === 0) calls.push({ name: "wait_agent", args: {} });
    await pi.say(world.script({ calls, streamMs: random(150) }, { text: "working on", streamMs: random(1500) }));
    await sleep(random(2000));
    const [name, disturb] = Object.entries(disturbances)[random(7)];
    faults[name] = (faults[name] ?? 0) + 1;
    await disturb();
  }

  // What never settles is counted below.
  const settle = (done) => until(done).catch((error) => console.error(error.message));
  await settle(() => runs().every(({ end }) => end?.acknowledged));
  const context = textOf(await pi.run("the end"));
  await pi.quit();
  await settle(() => world.processes().length === 0);
  const cards = resultsIn(pi.file);
  for (const { id, name } of runs()) {
    const recorded = cards.filter(({ run }) => run === id).length;
    const [seen, due] = [context.split(`<agent_result name="${name}"`).length - 1, world.record(name).runs.length];
    totals.runs++;
    totals.lost += Number(recorded === 0 || seen < due);
    totals.doubled += Number(recorded > 1 || seen > due);
  }
  totals.leftover += world.processes().length;
  await world.close();
  console.error(isolation, totals);
}

for (let count = 0; totals.runs < wanted; count++) await session(count % 2 ? "shared" : "process");
console.log(JSON.stringify({ seed, ...totals, faults }, null, 2));
process.exitCode = totals.lost + totals.doubled + totals.leftover > 0 ? 1 : 0;
