// The README's job, as a user waits for it: from asking for three changes until they are three commits.
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { PI_SCRIPT, REPOSITORY, type ScratchHome } from "../scripts/scratch-home.ts";
import { answerOf, mentions, taskFor } from "./dialogue.ts";
import { JOB_CHECK_SECONDS, type Measure, type Readings } from "./figures.ts";
import { inTrial, jobNames, STREAM_MS, type Trial } from "./trial.ts";

const OFFSHOOT = join(REPOSITORY, "target/release/offshoot");
const WORKERS = jobNames(3);
const READING_LIMIT_MS = 60_000;
const POLL_MS = 500;

/** Each check adds a byte. It lies among the caches, where a confined command may write. */
const tallyIn = ({ root }: ScratchHome): string => join(root, ".cache/checks");

function makeProject(home: ScratchHome): void {
  const { agentDir, project, env } = home;
  const configFile = join(agentDir, "offshoot/config.json");
  for (const file of [configFile, tallyIn(home)]) mkdirSync(dirname(file), { recursive: true });
  writeFileSync(configFile, JSON.stringify({ check: `echo >> '${tallyIn(home)}'; sleep ${JOB_CHECK_SECONDS}` }));
  const script = `git config --global user.name B; git config --global user.email b@example.com
    git init -q; echo "# Changes" > CHANGELOG.md
    for n in $(seq 50); do seq $n > $n.txt; done; git add .; git commit -qm first`;
  execFileSync("sh", ["-ec", script], { cwd: project, env });
}

const checksIn = ({ home }: Trial): number => readFileSync(tallyIn(home)).length;

async function run({ home }: Trial, program: string, ...args: string[]): Promise<string> {
  const options = { cwd: home.project, env: { ...home.env, PI_SUBAGENT_PI_BIN: PI_SCRIPT } };
  return (await promisify(execFile)(program, args, options)).stdout;
}

/** Each worker adds a file, and a line at the end of the changelog. */
async function haveChangesMade(trial: Trial): Promise<void> {
  const { dialogue } = trial;
  const work = (name: string) => ({ command: `echo A line. > ${name}; echo '- Add ${name}.' >> CHANGELOG.md` });
  dialogue.childReply = (name, turn) =>
    turn === 0 ? { calls: [{ name: "bash", args: work(name) }] } : { text: answerOf(name) };
  const calls = WORKERS.map((name) => ({
    name: "spawn_agent",
    args: { task_name: name, agent_type: "worker", message: taskFor(name) },
  }));
  await trial.ask(calls, STREAM_MS);
  await trial.until("every result", () =>
    dialogue.parentRequests.find((request) => WORKERS.every((name) => mentions(request, answerOf(name)))),
  );
  await trial.idle();
}

/** Gives the time at which the commits were made. */
async function commitAll(trial: Trial): Promise<number> {
  await run(trial, OFFSHOOT, "apply", "--commit", "--all");
  const committedAt = performance.now();
  const commits = Number(await run(trial, "git", "rev-list", "--count", "HEAD")) - 1;
  if (commits !== WORKERS.length) throw new Error(`${commits} commits were made`);
  return committedAt;
}

/** The user reads nothing, so the check of the combination has only just begun. */
async function atOnce(trial: Trial): Promise<Readings> {
  await trial.ready();
  const askedAt = performance.now();
  await haveChangesMade(trial);
  const jobTime = (await commitAll(trial)) - askedAt;
  return { jobTime, jobChecks: checksIn(trial), jobRequests: trial.dialogue.parentRequests.length };
}

/** The user reads the changes for as long as the check of the combination takes. */
async function afterReading(trial: Trial): Promise<Readings> {
  await trial.ready();
  await haveChangesMade(trial);
  const deadline = performance.now() + READING_LIMIT_MS;
  while (!(await run(trial, OFFSHOOT, "list")).includes("pass together")) {
    if (performance.now() > deadline) throw new Error("the changes were not checked together");
    await sleep(POLL_MS);
  }
  const checksBefore = checksIn(trial);
  const pressedAt = performance.now();
  const keyTime = (await commitAll(trial)) - pressedAt;
  return { keyTime, keyChecks: checksIn(trial) - checksBefore };
}

export const JOB: Measure = {
  name: "job",
  appliesTo: ({ name }) => name === "offshoot",
  take: async (contender) => ({
    ...(await inTrial(contender, atOnce, makeProject)),
    ...(await inTrial(contender, afterReading, makeProject)),
  }),
};
