// How soon a key shows on the screen of a Pi in tmux, with a few live agents and with a thousand.
import { execFile } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { PI_SCRIPT, REPOSITORY, type ScratchHome, scratchHome } from "../scripts/scratch-home.ts";
import { startModel } from "../scripts/scripted-model.ts";
import { Dialogue, PARENT_PROMPT, taskFor } from "./dialogue.ts";
import { LIVE, type Measure } from "./figures.ts";
import { killAllIn } from "./processes.ts";
import { jobNames } from "./trial.ts";

const LIMIT_MS = 600_000;
export const KEYS = 21;
const ENTER_AGAIN_MS = 200;

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

export type Tmux = (...args: string[]) => Promise<string>;

/** A server of the home's own. */
export function tmuxIn({ root, project, env }: ScratchHome): Tmux {
  return async (...args) =>
    (await promisify(execFile)("tmux", ["-u", "-S", join(root, "tmux"), ...args], { env, cwd: project })).stdout;
}

/** The time from the keys until the screen shows this. It includes two starts of tmux's client. */
export async function timeUntil(tmux: Tmux, keys: string[], shown: string): Promise<number> {
  const began = performance.now();
  if (keys.length > 0) await tmux("send-keys", ...keys);
  for (let screen = ""; !screen.includes(shown); screen = await tmux("capture-pane", "-p"))
    if (performance.now() - began > LIMIT_MS) throw new Error(`never saw ${shown}\n${screen}`);
  return performance.now() - began;
}

/** Pi draws its editor before it takes a prompt. */
export async function promptParent(tmux: Tmux, dialogue: Dialogue): Promise<void> {
  await timeUntil(tmux, [], "(auto)");
  await timeUntil(tmux, [PARENT_PROMPT], PARENT_PROMPT);
  for (const end = performance.now() + LIMIT_MS; dialogue.parentRequests.length === 0 && performance.now() < end; )
    await Promise.all([tmux("send-keys", "Enter"), sleep(ENTER_AGAIN_MS)]);
  await timeUntil(tmux, [], "Noted.");
}

async function keyTimes(tmux: Tmux, dialogue: Dialogue, count: number): Promise<[number, number, number]> {
  const names = jobNames(count);
  const calls = names.map((name) => ({ name: "spawn_agent", args: { task_name: name, message: taskFor(name) } }));
  dialogue.parentReplies.push({ calls });
  await promptParent(tmux, dialogue);
  while (!names.every((name) => dialogue.requestsOf(name).length > 0))
    await new Promise<void>((resolve) => dialogue.once("request", resolve));

  const [editor, tower, ending]: [number[], number[], number[]] = [[], [], []];
  for (let typed = 1; typed <= KEYS; typed++) editor.push(await timeUntil(tmux, ["z"], "z".repeat(typed)));
  await timeUntil(tmux, ["C-u", "\x1b[200~/subagents\x1b[201~", "Enter"], `${count} active`);
  const toggleDetails = async (times: number[]) => {
    times.push(await timeUntil(tmux, ["Enter"], "Usage"));
    await tmux("send-keys", "Enter");
    while ((await tmux("capture-pane", "-p")).includes("Usage"));
  };
  while (tower.length < KEYS) await toggleDetails(tower);
  for (const name of names) dialogue.release(name);
  do await toggleDetails(ending);
  while (!(await tmux("capture-pane", "-p")).includes("· 0 active"));
  return [median(editor), median(tower), Math.max(...ending)];
}

/** Starts a Pi in tmux, with this configuration and a home that goes afterwards. */
export async function inTerminal<T>(
  config: object,
  use: (tmux: Tmux, dialogue: Dialogue, home: ScratchHome) => Promise<T>,
): Promise<T> {
  const dialogue = new Dialogue();
  const model = await startModel((request) => dialogue.respond(request));
  const home = scratchHome(model);
  const { root, agentDir } = home;
  const tmux = tmuxIn(home);
  const cleanUp = () => {
    killAllIn(root);
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  };
  process.once("exit", cleanUp);
  try {
    mkdirSync(join(agentDir, "offshoot"));
    writeFileSync(join(agentDir, "offshoot/config.json"), JSON.stringify(config));
    await tmux("new-session", "-d", "-x", "80", "-y", "24", process.execPath, PI_SCRIPT, "-e", REPOSITORY);
    return await use(tmux, dialogue, home);
  } finally {
    process.off("exit", cleanUp);
    cleanUp();
    model.close();
  }
}

function withLiveAgents(count: number): Promise<[editor: number, tower: number, slowest: number]> {
  const limits = { concurrentAgents: count, startupSeconds: 0, inactivitySeconds: 0 };
  return inTerminal({ isolation: "shared", limits }, (tmux, dialogue) => keyTimes(tmux, dialogue, count));
}

export const SCREENS: Measure = {
  name: "screens",
  appliesTo: ({ name }) => name === "offshoot-shared",
  async take() {
    const [fewLiveEditor, fewLiveTower] = await withLiveAgents(LIVE.few);
    const [manyLiveEditor, manyLiveTower, manyEndingTower] = await withLiveAgents(LIVE.many);
    return { fewLiveEditor, fewLiveTower, manyLiveEditor, manyLiveTower, manyEndingTower };
  },
};
