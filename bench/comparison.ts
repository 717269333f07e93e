// The measures on which Offshoot is compared with bare Pi and the rivals.
import { setTimeout as sleep } from "node:timers/promises";
import { BARE, type Contender } from "./contenders.ts";
import { gap } from "./dialogue.ts";
import type { Measure } from "./figures.ts";
import { processesIn, pss } from "./processes.ts";
import { inTrial, jobNames, STREAM_MS } from "./trial.ts";

/** Lets start-up work and short-lived processes end, so that they count towards nothing else. */
export const SETTLE_MS = 2000;

const hasAgents = (contender: Contender): boolean => contender !== BARE;

function requestBytes(contender: Contender): Promise<number> {
  return inTrial(contender, async (trial) => {
    await trial.ready();
    const { body, tools } = await trial.ask();
    const tool = contender.spawn?.("job", "").name;
    if (tool && !tools.includes(tool)) throw new Error(`the request does not offer ${tool}`);
    return Buffer.byteLength(JSON.stringify(body));
  });
}

export const COMPARISON: Measure[] = [
  {
    name: "cold",
    appliesTo: (contender) => contender === BARE,
    repeats: 3,
    take: (contender) =>
      inTrial(contender, async (trial) => ({ cold: (await trial.ask()).receivedAt - trial.parent.startedAt })),
  },
  {
    name: "spawn",
    appliesTo: hasAgents,
    take: (contender) => inTrial(contender, async (trial) => ({ spawn: await trial.spawn(["job"], STREAM_MS) })),
  },
  {
    name: "delivery",
    appliesTo: hasAgents,
    take: (contender) =>
      inTrial(contender, async (trial) => {
        await trial.spawn(["job"]);
        await sleep(SETTLE_MS);
        return { delivery: gap(await trial.childRequest("job"), await trial.finish("job")) };
      }),
  },
  {
    name: "eight",
    appliesTo: hasAgents,
    take: (contender) =>
      inTrial(contender, async (trial) => {
        const eight = await trial.spawn(jobNames(8), STREAM_MS);
        await sleep(SETTLE_MS);
        return { eight, eightPss: pss(...processesIn(trial.home.root)) };
      }),
  },
  {
    name: "explore",
    appliesTo: (contender) => contender.explore !== undefined,
    take: (contender) =>
      inTrial(contender, async (trial) => {
        await trial.spawn(jobNames(8), STREAM_MS, contender.explore);
        await sleep(SETTLE_MS);
        return { explorePss: pss(...processesIn(trial.home.root)) };
      }),
  },
  {
    name: "bytes",
    appliesTo: hasAgents,
    take: async (contender) => ({ bytes: (await requestBytes(contender)) - (await requestBytes(BARE)) }),
  },
];
