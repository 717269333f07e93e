// What Offshoot's own processes cost while agents run, and how soon they go.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { isOffshoot } from "./contenders.ts";
import type { Measure, Readings } from "./figures.ts";
import { peakRss, pss, supervisorIn } from "./processes.ts";
import { inTrial, jobNames, type Trial } from "./trial.ts";

const STREAMED_TURNS = 10;
const TURN_MS = 250;
const PROSE = "The parser accepts this value and says nothing. ".repeat(80);

/** Once all sixteen children are up, they stream text and tool calls, turn after turn. */
async function supervisorLoad(trial: Trial): Promise<Readings> {
  const { dialogue, home } = trial;
  const names = jobNames(16);
  writeFileSync(join(home.project, "notes.txt"), PROSE);
  const allAreUp = Promise.withResolvers<void>();
  dialogue.childReply = (name, turn) => {
    if (turn === STREAMED_TURNS) return { text: PROSE, hold: dialogue.held(name) };
    // Each call differs from the last, as it would for an agent that is getting somewhere.
    const calls = [{ name: "read", args: { path: "notes.txt", limit: turn + 1 } }];
    return { text: PROSE, calls, streamMs: TURN_MS, hold: allAreUp.promise };
  };

  await trial.spawn(names);
  const supervisor = supervisorIn(home.root);

  // The kernel keeps no peak for PSS, so it is sampled at every turn.
  let supervisorPss = 0;
  dialogue.on("request", () => {
    supervisorPss = Math.max(supervisorPss, pss(supervisor));
  });
  allAreUp.resolve();
  for (const name of names) await trial.childRequest(name, STREAMED_TURNS);
  return { supervisorRss: peakRss(supervisor), supervisorPss };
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
