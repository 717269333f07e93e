// A hundred live agents on the shared worker, and a thousand: their memory, and the time until every result is in.
import { setTimeout as sleep } from "node:timers/promises";
import { SETTLE_MS } from "./comparison.ts";
import type { Contender } from "./contenders.ts";
import { answerOf } from "./dialogue.ts";
import { CROWD, type Measure, type Readings } from "./figures.ts";
import { processesIn, pss } from "./processes.ts";
import { inTrial, jobNames, type Trial } from "./trial.ts";

async function crowd(trial: Trial, size: keyof typeof CROWD): Promise<Readings> {
  const { dialogue, home } = trial;
  const names = jobNames(CROWD[size]);
  const starting = await trial.spawn(names);
  await sleep(SETTLE_MS);
  const memory = pss(...processesIn(home.root));

  const releasedAt = performance.now();
  for (const name of names) dialogue.release(name);
  const answersIn = (text: string): string[] => text.match(/Nothing to report from \w+\./g) ?? [];
  const delivered = (): string[] =>
    dialogue.parentRequests.at(-1)?.messages.flatMap(({ text }) => answersIn(text)) ?? [];
  let looked = 0;
  const last = await trial.until("every result", () => {
    const isNew = looked < dialogue.parentRequests.length;
    looked = dialogue.parentRequests.length;
    return isNew && delivered().length >= names.length && dialogue.parentRequests.at(-1);
  });
  if (delivered().sort().join() !== names.map(answerOf).sort().join())
    throw new Error("a result is missing or doubled");
  return { [`${size}CrowdPss`]: memory, [`${size}CrowdTime`]: starting + last.receivedAt - releasedAt };
}

const withRoomForAll = (contender: Contender): Contender => ({
  ...contender,
  config: { "offshoot/config.json": { isolation: "shared", limits: { concurrentAgents: CROWD.many } } },
});

export const DENSITY: Measure = {
  name: "crowd",
  appliesTo: ({ name }) => name === "offshoot-shared",
  take: async (contender) => ({
    ...(await inTrial(withRoomForAll(contender), (trial) => crowd(trial, "few"))),
    ...(await inTrial(withRoomForAll(contender), (trial) => crowd(trial, "many"))),
  }),
};
