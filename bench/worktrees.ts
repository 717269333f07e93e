// Making a worktree of a large repository and applying a small change, each beside the plain commands.
import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { PI_SCRIPT, REPOSITORY, type ScratchHome } from "../scripts/scratch-home.ts";
import type { ModelRequest, Reply } from "../scripts/scripted-model.ts";
import { CHECKOUT, type Measure, type Readings } from "./figures.ts";
import { Parent } from "./parent.ts";
import { processesIn } from "./processes.ts";
import { inHome } from "./trial.ts";

const OFFSHOOT = join(REPOSITORY, "target/release/offshoot");
const LIMIT_MS = 300_000;
const POLL_MS = 200;
const FILES_IN_FOLDER = 100;
const CHANGED = { path: "src/0/0.txt", content: "The agent's line.\n" };
/** Git reads a file whole for as long as it is no older, in whole seconds, than the index. */
const RACY_MS = 1100;

function fill(folder: string, count: number): void {
  for (let number = 0; number < count; number++) {
    const inner = join(folder, String(Math.floor(number / FILES_IN_FOLDER)));
    if (number % FILES_IN_FOLDER === 0) mkdirSync(inner, { recursive: true });
    writeFileSync(join(inner, `${number}.txt`), `A line of file ${number}.\n`.repeat(50));
  }
}

async function measure(home: ScratchHome, requests: ModelRequest[]): Promise<Readings> {
  const { root, agentDir, project, env } = home;
  const time = async (script: string): Promise<number> => {
    const began = performance.now();
    await promisify(execFile)("sh", ["-ec", script], {
      cwd: project,
      env: { ...env, OFFSHOOT, PI_SUBAGENT_PI_BIN: PI_SCRIPT },
    });
    return performance.now() - began;
  };
  fill(join(project, "src"), CHECKOUT.tracked);
  fill(join(project, "node_modules"), CHECKOUT.included);
  for (const name of [".gitignore", ".worktreeinclude"]) writeFileSync(join(project, name), "node_modules/\n");
  await sleep(RACY_MS);
  // With this threshold git writes one pack, as a clone has.
  await time(`git init -q; git -c core.bigFileThreshold=1 add .
    git -c user.name=B -c user.email=b@example.com commit -qm first; sync`);
  const plainWorktree = await time("git worktree add -q ../plain; cp -a --reflink=auto node_modules ../plain");
  await time("sync");

  // The set-up command starts as soon as the worktree is there, and before the agent's Pi does.
  mkdirSync(join(agentDir, "offshoot"), { recursive: true });
  writeFileSync(
    join(agentDir, "offshoot/config.json"),
    JSON.stringify({ setup: 'date +%s%3N > "$HOME/.cache/ready"' }),
  );
  const parent = new Parent(home, REPOSITORY);
  let failure: string | undefined;
  parent.on("failure", (reason) => {
    failure ??= reason;
  });
  parent.prompt("Start an agent.");
  // As after a review: the supervisor has left, and the apply must start one.
  const isOver = () => requests.some(hasResult) && processesIn(root).length === 1;
  for (const end = performance.now() + LIMIT_MS; !isOver(); await sleep(POLL_MS))
    if (failure || performance.now() > end) throw new Error(failure ?? "out of time");
  const calledAt = performance.timeOrigin + (requests[0]?.answeredAt ?? Number.NaN);
  const worktree = Number(readFileSync(join(root, ".cache/ready"), "utf8")) - calledAt;

  await time("sync; git status");
  const plainStatus = await time("git status");
  const apply = await time('"$OFFSHOOT" apply change');
  if (readFileSync(join(project, CHANGED.path), "utf8") !== CHANGED.content) throw new Error("nothing was applied");

  // The first makes the scratch worktree, and in the second git reads its new files once more. The user's edit has each
  // candidate checked anew.
  let gatedApply = 0;
  for (const name of ["cold", "second", "warm"]) {
    await time(`echo ${name} > ${CHANGED.path}; git -c user.name=B -c user.email=b@example.com commit -qam ${name}
      "$OFFSHOOT" run -w --name ${name} --check true "Change a file." < /dev/null; echo mine >> src/0/2.txt`);
    while (processesIn(root).length > 1) await sleep(POLL_MS);
    await sleep(RACY_MS);
    await time("sync; git status");
    gatedApply = await time(`"$OFFSHOOT" apply ${name} | grep "The check passed"`);
  }
  return { plainWorktree, worktree, plainStatus, apply, gatedApply };
}

const hasResult = ({ messages }: ModelRequest): boolean => messages.some(({ text }) => text.includes("Changes wait"));

function replyTo({ messages, tools }: ModelRequest): Reply {
  if (messages.some(({ role }) => role === "assistant")) return { text: "Done." };
  const spawn = { name: "spawn_agent", args: { task_name: "change", message: "Change a file.", worktree: true } };
  return { calls: [tools.includes(spawn.name) ? spawn : { name: "write", args: CHANGED }] };
}

export const WORKTREES: Measure = {
  name: "worktrees",
  appliesTo: ({ name }) => name === "offshoot",
  take(contender) {
    const requests: ModelRequest[] = [];
    const respond = (request: ModelRequest): Reply => {
      requests.push(request);
      return replyTo(request);
    };
    return inHome(contender, respond, (home) => measure(home, requests));
  },
};
