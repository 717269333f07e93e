// What Offshoot's own processes cost while agents run, and how soon they go.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SETTLE_MS } from "./comparison.ts";
import { isOffshoot } from "./contenders.ts";
import { type Measure, type Readings, SILENCE_SECONDS } from "./figures.ts";
import { countContextSwitches, peakRss, pss, supervisorIn } from "./processes.ts";
import { inTrial, jobNames, type Trial } from "./trial.ts";

const STREAMED_TURNS = 10;
const TURN_MS = 250;
const PROSE = "The parser accepts this value and says nothing. ".repeat(80);

/** Sixteen children first stay silent, then all stream text and tool calls, turn after turn. */
async function supervisorLoad(trial: Trial): Promise<Readings> {
  const { dialogue, home } = trial;
  const names = jobNames(16);
  writeFileSync(join(home.project, "notes.txt"), PROSE);
  const silenceOver = Promise.withResolvers<void>();
  dialogue.childReply = (name, turn) => {
    if (turn === STREAMED_TURNS) return { text: PROSE, hold: dialogue.held(name) };
    // Each call differs from the last, as it would for an agent that is getting somewhere.
    const calls = [{ name: "read", args: { path: "notes.txt", limit: turn + 1 } }];
    return { text: PROSE, calls, streamMs: TURN_MS, hold: silenceOver.promise };
  };

  await trial.spawn(names);
  await sleep(SETTLE_MS);
  const supervisor = supervisorIn(home.root);
  const switchesSoFar = countContextSwitches(supervisor);
  await sleep(SILENCE_SECONDS * 1000);
  const switches = switchesSoFar();

  // The kernel keeps no peak for PSS, so it is sampled at every turn.
  let supervisorPss = 0;
  dialogue.on("request", () => {
    supervisorPss = Math.max(supervisorPss, pss(supervisor));
  });
  silenceOver.resolve();
  for (const name of names) await trial.childRequest(name, STREAMED_TURNS);
  return { supervisorRss: peakRss(supervisor), supervisorPss, switches };
}

export const FOOTPRINT: Measure[] = [
  { name: "supervisor", appliesTo: isOffshoot, take: (contender) => inTrial(contender, supervisorLoad) },
  {
    name: "linger",
    appliesTo: isOffshoot,
    take: (contender) =>
      inTrial(contender, async (trial) => {
        await trial.spawn(["job"]);
        const { receivedAt } = await trial.finish("job");
        await trial.parentAlone();
        return { linger: performance.now() - receivedAt };
      }),
  },
];
