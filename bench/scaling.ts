// How Offshoot's time and memory grow with ten times the stored agents, and ten times the transcript.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { REPOSITORY } from "../scripts/scratch-home.ts";
import { type Contender, isOffshoot } from "./contenders.ts";
import { gap, mentions } from "./dialogue.ts";
import { MESSAGES, type Measure, type Readings, STORED } from "./figures.ts";
import { CLONE_PREFIX, cloneAgent, growTranscript, onlyAgentFolder } from "./history.ts";
import { peakRss, supervisorIn } from "./processes.ts";
import { inTrial, STREAM_MS, type Trial } from "./trial.ts";

type Size = "few" | "many";

const CLI = join(REPOSITORY, "target/release/offshoot");
const SEED = "seed";

/** Runs one agent to delivery, and gives its folder once nothing can write to it. */
async function storeAgent(trial: Trial): Promise<string> {
  await trial.spawn([SEED]);
  await trial.finish(SEED);
  await trial.parentAlone();
  return onlyAgentFolder(trial.home.agentDir);
}

async function withStoredAgents(trial: Trial, size: Size): Promise<Readings> {
  cloneAgent(await storeAgent(trial), STORED[size]);
  const spawn = await trial.spawn(["job"], STREAM_MS);

  const asked = await trial.ask([{ name: "list_agents", args: {} }]);
  const requests = trial.dialogue.parentRequests;
  const listed = await trial.until("the list", () => requests[requests.indexOf(asked) + 1]);
  // Copies that Offshoot skipped would make any growth look flat.
  if (!mentions(listed, CLONE_PREFIX)) throw new Error("list_agents shows none of the stored agents");
  return {
    [`${size}StoredSpawn`]: spawn,
    [`${size}StoredList`]: gap(asked, listed),
    [`${size}StoredRss`]: peakRss(supervisorIn(trial.home.root)),
  };
}

async function withTranscript(trial: Trial, size: Size): Promise<Readings> {
  const { project, env, root } = trial.home;
  growTranscript(await storeAgent(trial), MESSAGES[size]);

  const startedAt = performance.now();
  const options = { cwd: project, env, timeout: 30_000, maxBuffer: Number.POSITIVE_INFINITY };
  const { stdout } = await promisify(execFile)(CLI, ["tail", SEED], options);
  const tail = performance.now() - startedAt;
  if (!stdout.includes(`Message ${MESSAGES[size]}.`)) throw new Error("offshoot tail does not show the last message");
  await trial.parentAlone();

  // Not slowed: a process started early would hide the time it takes to load the transcript.
  const asked = await trial.ask([{ name: "send_message", args: { target: SEED, message: "Look once more." } }]);
  const resumed = await trial.childRequest(SEED, 1);
  if (resumed.messages.length < MESSAGES[size]) throw new Error("the agent resumed without its whole transcript");
  return {
    [`${size}MessagesTail`]: tail,
    [`${size}MessagesResume`]: gap(asked, resumed),
    [`${size}MessagesRss`]: peakRss(supervisorIn(root)),
  };
}

function atBothSizes(name: string, run: (trial: Trial, size: Size) => Promise<Readings>): Measure {
  const at = (contender: Contender, size: Size): Promise<Readings> => inTrial(contender, (trial) => run(trial, size));
  return {
    name,
    appliesTo: isOffshoot,
    take: async (contender) => ({ ...(await at(contender, "few")), ...(await at(contender, "many")) }),
  };
}

export const SCALING: Measure[] = [atBothSizes("stored", withStoredAgents), atBothSizes("transcript", withTranscript)];
