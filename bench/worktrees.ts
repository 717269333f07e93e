// Making a worktree of a large repository and applying a small change, each beside the plain commands.
import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { PI_SCRIPT, REPOSITORY, type ScratchHome } from "../scripts/scratch-home.ts";
import type { ModelRequest } from "../scripts/scripted-model.ts";
import { CHECKOUT, type Measure, type Readings } from "./figures.ts";
import { processesIn } from "./processes.ts";
import { inHome } from "./trial.ts";

const OFFSHOOT = join(REPOSITORY, "target/release/offshoot");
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

async function measure({ root, agentDir, project, env }: ScratchHome): Promise<Readings> {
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
  await time(`git init -q; git add .; git -c gc.auto=0 -c user.name=B -c user.email=b@example.com commit -qm first
    git gc -q; sync`);

  const plainWorktree = await time("git worktree add -q ../plain; cp -a --reflink=auto node_modules ../plain");
  await time("sync");
  // The set-up command starts as soon as the worktree is there, and before Pi does.
  mkdirSync(join(agentDir, "offshoot"), { recursive: true });
  writeFileSync(join(agentDir, "offshoot/config.json"), JSON.stringify({ setup: 'date +%s%3N > "$HOME/ready"' }));
  const began = Date.now();
  await time(`"$OFFSHOOT" run --worktree --name change "Change a file" < /dev/null`);
  const worktree = Number(readFileSync(join(root, "ready"), "utf8")) - began;

  // As after a review: the supervisor has left, and the apply must start one.
  while (processesIn(root).length > 0) await sleep(20);
  await time("sync; git status");
  const plainStatus = await time("git status");
  const apply = await time('"$OFFSHOOT" apply change');
  if (readFileSync(join(project, CHANGED.path), "utf8") !== CHANGED.content) throw new Error("nothing was applied");
  return { plainWorktree, worktree, plainStatus, apply };
}

const respond = ({ messages }: ModelRequest) =>
  messages.at(-1)?.role === "user" ? { calls: [{ name: "write", args: CHANGED }] } : { text: "Done." };

export const WORKTREES: Measure = {
  name: "worktrees",
  appliesTo: ({ name }) => name === "offshoot",
  take: (contender) => inHome(contender, respond, measure),
};
