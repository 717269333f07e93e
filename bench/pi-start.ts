// What Offshoot adds to Pi's start. The machine drifts by more than that, so each sample is a pair, in alternating order.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { ScratchHome } from "../scripts/scratch-home.ts";
import { SETTLE_MS } from "./comparison.ts";
import { BARE, type Contender } from "./contenders.ts";
import type { Measure } from "./figures.ts";
import { processesIn, pss } from "./processes.ts";
import { inTrial } from "./trial.ts";

const EMPTY: Contender = { ...BARE, locate: () => join(import.meta.dirname, "empty-extension.ts") };

const isDefaultOffshoot = ({ name }: Contender): boolean => name === "offshoot";

/** Gives a way to take the contender's reading and the baseline's, one straight after the other. */
function pairs<T>(baseline: Contender, take: (contender: Contender) => Promise<T>) {
  let isBaselineFirst = false;
  return async (contender: Contender): Promise<{ own: T; base: T }> => {
    isBaselineFirst = !isBaselineFirst;
    if (isBaselineFirst) return { base: await take(baseline), own: await take(contender) };
    return { own: await take(contender), base: await take(baseline) };
  };
}

function warmStart(contender: Contender): Promise<number> {
  return inTrial(contender, async (trial) => (await trial.ready()) - trial.parent.startedAt);
}

/** As after an install, an upgrade or a reboot. */
function emptyCaches({ root, env }: ScratchHome): void {
  env.TMPDIR = join(root, "tmp");
  mkdirSync(env.TMPDIR);
}

function firstStart(contender: Contender): Promise<{ time: number; memory: number }> {
  return inTrial(
    contender,
    async (trial) => {
      const time = (await trial.ask()).receivedAt - trial.parent.startedAt;
      await sleep(SETTLE_MS);
      return { time, memory: pss(...processesIn(trial.home.root)) };
    },
    emptyCaches,
  );
}

const [warmPair, firstPair] = [pairs(BARE, warmStart), pairs(EMPTY, firstStart)];

export const PI_START: Measure[] = [
  {
    name: "startup",
    appliesTo: () => true,
    repeats: 2,
    take: async (contender) => ({ startup: await warmStart(contender) }),
  },
  {
    name: "warm",
    appliesTo: isDefaultOffshoot,
    repeats: 6,
    async take(contender) {
      const { own, base } = await warmPair(contender);
      return { warmRatio: own / base };
    },
  },
  {
    name: "first",
    appliesTo: isDefaultOffshoot,
    repeats: 4,
    async take(contender) {
      const { own, base } = await firstPair(contender);
      const ratios = { firstRatio: own.time / base.time, firstPssRatio: own.memory / base.memory };
      return { first: own.time, firstPss: own.memory, ...ratios };
    },
  },
];
