// Making a worktree of a large repository, and checking and applying a small change there, each beside the plain commands.
import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { PI_SCRIPT, REPOSITORY, type ScratchHome } from "../scripts/scratch-home.ts";
import type { ModelRequest, Reply } from "../scripts/scripted-model.ts";
import { CHECKOUT, type Measure, type Readings } from "./figures.ts";
import { Parent } from "./parent.ts";
import { processesIn, untilOnlyParent } from "./processes.ts";
import { median } from "./screens.ts";
import { inHome } from "./trial.ts";

const OFFSHOOT = join(REPOSITORY, "target/release/offshoot");
const LIMIT_MS = 300_000;
const POLL_MS = 200;
const PAIRS = 3;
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
  let plainCount = 0;
  const timePlainWorktree = async (): Promise<number> => {
    const folder = `../plain-${plainCount++}`;
    const took = await time(`git worktree add -q ${folder}; cp -a --reflink=auto node_modules ${folder}`);
    await time("sync");
    return took;
  };

  // The set-up command starts as soon as the worktree is there, and before the agent's Pi does.
  mkdirSync(join(agentDir, "offshoot"), { recursive: true });
  const configFile = join(agentDir, "offshoot/config.json");
  writeFileSync(configFile, JSON.stringify({ setup: 'date +%s%3N > "$HOME/.cache/ready"' }));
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

  const atRest = async (): Promise<void> => {
    await untilOnlyParent(root);
    await time("sync; git status");
  };
  writeFileSync(configFile, JSON.stringify({ check: "true" }));
  await time(`git -c user.name=B -c user.email=b@example.com commit -qam applied
    "$OFFSHOOT" run -w --name checked "Change another file." < /dev/null`);
  const plainTimes: number[] = [];
  const checkTimes: number[] = [];
  for (let pair = 0; pair < PAIRS; pair++) {
    await atRest();
    plainTimes.push(await timePlainWorktree());
    checkTimes.push(await time('"$OFFSHOOT" check checked'));
  }

  // After an edit of the user's, no earlier verdict holds.
  await time("echo mine >> src/0/2.txt");
  await atRest();
  const checkedApply = await time('"$OFFSHOOT" apply checked | grep "The check passed"');
  const plainWorktree = median(plainTimes);
  return { plainWorktree, worktree, plainStatus, apply, checkedApply, emptyCheck: median(checkTimes) };
}

const hasResult = ({ messages }: ModelRequest): boolean => messages.some(({ text }) => text.includes("Changes wait"));

function replyTo({ messages, tools }: ModelRequest): Reply {
  if (messages.some(({ role }) => role === "assistant")) return { text: "Done." };
  const spawn = { name: "spawn_agent", args: { task_name: "change", message: "Change a file.", worktree: true } };
  if (tools.includes(spawn.name)) return { calls: [spawn] };
  const isSecond = messages.some(({ text }) => text.includes("another file"));
  return { calls: [{ name: "write", args: isSecond ? { ...CHANGED, path: "src/0/1.txt" } : CHANGED }] };
}

export const WORKTREES: Measure = {
  name: "worktrees",
  skipsWarmUp: true,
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
