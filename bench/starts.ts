// The starts that real work takes: a resume, a fork and a worker, each from the end of its call to its first request.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { PI_SCRIPT, REPOSITORY, type ScratchHome } from "../scripts/scratch-home.ts";
import { SETTLE_MS } from "./comparison.ts";
import type { Call, Contender } from "./contenders.ts";
import { Dialogue, gap, taskFor } from "./dialogue.ts";
import type { Figure, Measure } from "./figures.ts";
import { promptParent, tmuxIn } from "./screens.ts";
import { inHome, inTrial, STREAM_MS, type Trial } from "./trial.ts";

const REPOSITORY_FILES = 50;
const TYPED = "/subtask Job #job: find the unchecked values";
/** 120 words a minute. */
const KEY_MS = 100;
const GUARD = `export default (pi) =>
  pi.on("tool_call", ({ input }) => (input.command?.includes("rm -rf") ? { block: true } : undefined));`;

/** With an uncommitted edit, which the worktree must have. */
function prepareProject({ agentDir, project, env }: ScratchHome): void {
  mkdirSync(join(agentDir, "extensions"));
  writeFileSync(join(agentDir, "extensions/guard.ts"), GUARD);
  for (let file = 0; file < REPOSITORY_FILES; file++) writeFileSync(join(project, `${file}.txt`), taskFor(`${file}`));
  const commit = "git init -q && git add . && git -c user.name=Bench -c user.email=bench@example.com commit -qm First";
  execFileSync("sh", ["-c", commit], { cwd: project, env });
  writeFileSync(join(project, "0.txt"), "edited");
}

async function timeCall(trial: Trial, call: Call, turn = 0): Promise<number> {
  await trial.ready();
  return gap(await trial.ask([call], STREAM_MS), await trial.childRequest("job", turn));
}

function resume(contender: Contender): Promise<number> {
  return inTrial(contender, async (trial) => {
    await trial.spawn(["job"]);
    await trial.finish("job");
    await trial.parentAlone();
    return timeCall(trial, { name: "send_message", args: { target: "job", message: taskFor("job") } }, 1);
  });
}

function subtask(contender: Contender): Promise<number> {
  return inTrial(contender, (trial) => timeCall(trial, { name: "subtask", args: { task: taskFor("job") } }));
}

function worker(contender: Contender): Promise<number> {
  const args = { task_name: "job", agent_type: "worker", message: taskFor("job") };
  return inTrial(contender, (trial) => timeCall(trial, { name: "spawn_agent", args }), prepareProject);
}

function typed(contender: Contender): Promise<number> {
  const dialogue = new Dialogue();
  return inHome(
    contender,
    (request) => dialogue.respond(request),
    async (home) => {
      const tmux = tmuxIn(home);
      await tmux("new-session", "-d", "-x", "80", "-y", "24", process.execPath, PI_SCRIPT, "-e", REPOSITORY);
      await promptParent(tmux, dialogue);
      await sleep(SETTLE_MS);
      for (const key of TYPED) await Promise.all([tmux("send-keys", "-l", key), sleep(KEY_MS)]);
      const requested = once(dialogue, "request", { signal: AbortSignal.timeout(60_000) });
      const pressedAt = performance.now();
      await Promise.all([tmux("send-keys", "Enter"), requested]);
      const [request] = dialogue.requestsOf("job");
      if (!request) throw new Error("the command went to the parent");
      return request.receivedAt - pressedAt;
    },
  );
}

function measure(figure: Figure, take: (contender: Contender) => Promise<number>): Measure {
  return {
    name: figure,
    appliesTo: ({ name }) => name === "offshoot",
    take: async (contender) => ({ [figure]: await take(contender) }),
  };
}

export const STARTS: Measure[] = [
  measure("resume", resume),
  measure("subtask", subtask),
  measure("worker", worker),
  measure("typed", typed),
];
