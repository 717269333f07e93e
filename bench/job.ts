// The README's job, as a user waits for it: from asking for three changes until they are three commits.
import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { PI_SCRIPT, REPOSITORY, type ScratchHome } from "../scripts/scratch-home.ts";
import { answerOf, mentions, taskFor } from "./dialogue.ts";
import { JOB_CHECK_SECONDS, type Measure, type Readings } from "./figures.ts";
import { inTrial, jobNames, STREAM_MS, type Trial } from "./trial.ts";

const OFFSHOOT = join(REPOSITORY, "target/release/offshoot");
const WORKERS = jobNames(3);

/** Each check adds a byte. It lies among the caches, where a confined command may write. */
const tallyIn = ({ root }: ScratchHome): string => join(root, ".cache/checks");

function makeProject(home: ScratchHome): void {
  const { agentDir, project, env } = home;
  const configFile = join(agentDir, "offshoot/config.json");
  for (const file of [configFile, tallyIn(home)]) mkdirSync(dirname(file), { recursive: true });
  writeFileSync(configFile, JSON.stringify({ check: `echo >> '${tallyIn(home)}'; sleep ${JOB_CHECK_SECONDS}` }));
  const script = `git config --global user.name B; git config --global user.email b@example.com
    git init -q; for n in $(seq 50); do seq $n > $n.txt; done; git add .; git commit -qm first`;
  execFileSync("sh", ["-ec", script], { cwd: project, env });
}

async function measure(trial: Trial): Promise<Readings> {
  const { dialogue, home } = trial;
  const options = { cwd: home.project, env: { ...home.env, PI_SUBAGENT_PI_BIN: PI_SCRIPT } };
  dialogue.childReply = (name, turn) =>
    turn === 0 ? { calls: [{ name: "write", args: { path: name, content: "A line.\n" } }] } : { text: answerOf(name) };
  const calls = WORKERS.map((name) => ({
    name: "spawn_agent",
    args: { task_name: name, agent_type: "worker", message: taskFor(name) },
  }));
  await trial.ready();
  const askedAt = performance.now();
  await trial.ask(calls, STREAM_MS);
  await trial.until("every result", () =>
    dialogue.parentRequests.find((request) => WORKERS.every((name) => mentions(request, answerOf(name)))),
  );
  await trial.idle();
  // The user reads nothing, so no check has had time to run in the background.
  await promisify(execFile)(OFFSHOOT, ["apply", "--commit", "--all"], options);
  const jobTime = performance.now() - askedAt;
  const commits = Number(execFileSync("git", ["rev-list", "--count", "HEAD"], options)) - 1;
  if (commits !== WORKERS.length) throw new Error(`${commits} commits were made`);
  return { jobTime, jobChecks: readFileSync(tallyIn(home)).length, jobRequests: dialogue.parentRequests.length };
}

export const JOB: Measure = {
  name: "job",
  appliesTo: ({ name }) => name === "offshoot",
  take: (contender) => inTrial(contender, measure, makeProject),
};
