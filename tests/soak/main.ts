// `npm run soak -- [runs] [seed]`: real Pis and real git under random faults. Counts what is lost, doubled, left running,
// harmed or untrue. A scene's seed decides its kind and its choices, though not its timing.
import { Random } from "../simulation/random.ts";
import { until, World } from "../support/world.ts";
import { batch } from "./batch.ts";
import { landings } from "./landings.ts";
import { session } from "./session.ts";

const SCENES = [
  { play: session, isolation: "process", runs: 60 },
  { play: session, isolation: "shared", runs: 300 },
  { play: batch, isolation: "shared", runs: 500 },
  { play: landings, isolation: "process", runs: 40, light: true },
];
const [wanted = 10_000, firstSeed = 0] = process.argv.slice(2).map(Number);

const totals = { runs: 0, ownProcess: 0, lost: 0, doubled: 0, leftRunning: 0, harmed: 0, untrue: 0, stuck: 0 };
const events = {};

async function playScene(seed) {
  const { play, isolation, runs, light } = SCENES[seed % SCENES.length];
  const world = await World.create({
    light,
    settings: { retry: { enabled: true, baseDelayMs: 100 }, httpIdleTimeoutMs: 8000 },
  });
  const findings = [];
  const scene = {
    world,
    isolation,
    runs,
    random: new Random(seed),
    count(event) {
      events[event] = (events[event] ?? 0) + 1;
    },
    find(kind, what) {
      totals[kind]++;
      findings.push(`${kind}: ${what}`);
    },
  };
  await play(scene).catch((error) => scene.find("stuck", error.stack));
  await until(() => world.processes().length === 0).catch(() => {
    for (const { args } of world.processes()) scene.find("leftRunning", args.join(" "));
  });
  const ran = world.records().flatMap((record) => record.runs);
  totals.runs += ran.length;
  totals.ownProcess += isolation === "process" ? ran.filter(({ startedAt }) => startedAt).length : 0;
  for (const { end } of ran) scene.count(`run ${end?.question ? "asked" : end?.outcome}`);
  console.error(`seed ${seed}: ${play.name}, ${isolation}`, JSON.stringify(totals));
  if (findings.length > 0)
    console.error([world.log(), ...findings, `To play it again: npm run soak -- 1 ${seed}`].join("\n"));
  // Pi itself refuses the soak's `/reload` or `/tree` while its model answers.
  const isRefusal = (fault) => /"command:test-.*Wait for the current response/.test(fault);
  for (const _ of world.faults.filter(isRefusal)) scene.count("faults that Pi refused");
  world.faults = world.faults.filter((fault) => !isRefusal(fault));
  await world.close();
}

for (let seed = firstSeed; totals.runs < wanted; seed++) await playScene(seed);
console.log(JSON.stringify({ ...totals, events }, null, 2));
const { lost, doubled, leftRunning, harmed, untrue, stuck } = totals;
// An exit would cut off what a pipe has not taken yet.
await new Promise((flushed) => process.stderr.write("", flushed));
process.exit(lost + doubled + leftRunning + harmed + untrue + stuck > 0 ? 1 : 0);
