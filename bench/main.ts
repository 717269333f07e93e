// Measures Offshoot beside bare Pi and its rivals. The report goes to stdout, and progress to stderr.
import { constants } from "node:os";
import { parseArgs } from "node:util";
import { BATCHES } from "./batch.ts";
import { COMPARISON } from "./comparison.ts";
import { CONFINEMENT } from "./confinement.ts";
import { CONTENDERS, type Contender } from "./contenders.ts";
import { DENSITY } from "./density.ts";
import { DIFFS } from "./diffs.ts";
import { type Measure, Samples } from "./figures.ts";
import { FOOTPRINT } from "./footprint.ts";
import { INSTALLS } from "./installs.ts";
import { JOB } from "./job.ts";
import { LANDINGS } from "./landings.ts";
import { LARGE_LANDINGS } from "./large-landings.ts";
import { PI_START } from "./pi-start.ts";
import { report } from "./report.ts";
import { SCALING } from "./scaling.ts";
import { SCREENS } from "./screens.ts";
import { STARTS } from "./starts.ts";
import { WORKTREES } from "./worktrees.ts";

const MEASURES = [
  JOB,
  ...COMPARISON,
  ...PI_START,
  ...STARTS,
  ...FOOTPRINT,
  DENSITY,
  ...SCALING,
  ...BATCHES,
  SCREENS,
  DIFFS,
  WORKTREES,
  CONFINEMENT,
  LANDINGS,
  LARGE_LANDINGS,
  ...INSTALLS,
];

const namesOf = (items: { name: string }[]): string => items.map(({ name }) => name).join(", ");
const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

const USAGE = `Usage: npm run bench -- [--rounds N] [--only a,b] [--contenders a,b]
  --rounds      rounds after the warm-up (default 5)
  --only        ${namesOf(MEASURES)}
  --contenders  ${namesOf(CONTENDERS)}`;

interface Plan {
  rounds: number;
  measures: Measure[];
  contenders: Contender[];
}

function choose<T extends { name: string }>(all: T[], list: string | undefined): T[] {
  if (list === undefined) return all;
  const names = list.split(",");
  const unknown = names.find((name) => !all.some((item) => item.name === name));
  if (unknown !== undefined) throw new Error(`Unknown name "${unknown}"`);
  return all.filter(({ name }) => names.includes(name));
}

function readPlan(): Plan {
  const text = { type: "string" } as const;
  const { values } = parseArgs({ options: { rounds: text, only: text, contenders: text, help: { type: "boolean" } } });
  if (values.help) {
    console.log(USAGE);
    process.exit(0);
  }
  const rounds = Number(values.rounds ?? 5);
  if (!Number.isInteger(rounds) || rounds < 1) throw new Error("--rounds needs a positive whole number");
  const [measures, contenders] = [choose(MEASURES, values.only), choose(CONTENDERS, values.contenders)];
  if (!measures.some((measure) => contenders.some(measure.appliesTo)))
    throw new Error("None of these measures applies to these contenders");
  if (process.platform !== "linux") throw new Error("The benchmark reads /proc, so it needs Linux");
  return { rounds, measures, contenders };
}

/** Each pass starts one contender later, so that none always follows the same one. */
function rotated(contenders: Contender[], pass: number): Contender[] {
  const first = pass % contenders.length;
  return [...contenders.slice(first), ...contenders.slice(0, first)];
}

async function run({ rounds, measures, contenders }: Plan): Promise<void> {
  for (const contender of contenders) contender.locate?.();
  const samples = new Samples();
  const failures = new Map<string, string>();

  const sample = async (round: number, measure: Measure, contender: Contender): Promise<void> => {
    const label = `${measure.name}, ${contender.name}`;
    // One that failed would most likely spend its whole time limit again in every round.
    if (failures.has(label)) return;
    const progress = `${round === 0 ? "warm-up" : `round ${round}/${rounds}`}: ${label}:`;
    try {
      const readings = await measure.take(contender);
      if (round > 0) samples.add(contender.name, readings);
      console.error(progress, ...Object.entries(readings).map(([figure, value]) => `${figure}=${value.toFixed(2)}`));
    } catch (error) {
      failures.set(label, `${progress} ${messageOf(error).split("\n")[0]}`);
      console.error(progress, "FAILED", messageOf(error));
    }
  };

  for (let round = 0; round <= rounds; round++) {
    for (const measure of measures) {
      if (round === 0 && measure.skipsWarmUp) continue;
      const repeats = round === 0 ? 1 : (measure.repeats ?? 1);
      const entrants = contenders.filter(measure.appliesTo);
      for (let repeat = 0; repeat < repeats; repeat++)
        for (const contender of rotated(entrants, round * repeats + repeat)) await sample(round, measure, contender);
    }
  }
  console.log(report(samples, contenders, rounds, [...failures.values()]));
  if (failures.size > 0) process.exitCode = 1;
}

// Exiting, unlike dying of the signal, ends the trial's processes and removes its home.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const)
  process.on(signal, () => process.exit(128 + constants.signals[signal]));

let plan: Plan;
try {
  plan = readPlan();
} catch (error) {
  console.error(`${messageOf(error)}\n\n${USAGE}`);
  process.exit(2);
}
await run(plan);
