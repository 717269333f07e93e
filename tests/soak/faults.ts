// What goes wrong. Each fault takes the scene, whose `pi` it may replace.
import { globSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { kill, readLines } from "../support/world.ts";

const killOne = ({ random }, processes) => processes.length > 0 && kill(random.pick(processes).pid);
const supervisorsOf = ({ world, pi }) => world.supervisors().filter(({ args }) => !pi || args.includes(pi.sessionId));

async function pressEsc({ pi }) {
  await pi.send("clear_queue");
  await pi.send("abort");
}

export const PROCESS_FAULTS = {
  "supervisor killed": (scene) => killOne(scene, supervisorsOf(scene)),
  "child killed": (scene) =>
    killOne(
      scene,
      scene.world.children().filter(({ args }) => args[0] === "pi"),
    ),
  async "supervisor paused"(scene) {
    const paused = supervisorsOf(scene);
    for (const { pid } of paused) kill(pid, "SIGSTOP");
    await sleep(scene.random.below(1500));
    if (scene.pi) await pressEsc(scene);
    for (const { pid } of paused) kill(pid, "SIGCONT");
  },
  "socket removed"({ world }) {
    for (const file of globSync(join(world.home, "live/*.json"))) {
      try {
        rmSync(JSON.parse(readFileSync(file, "utf8")).folder, { recursive: true });
      } catch (error) {
        if (error.code !== "ENOENT" && error.code !== "ENOTEMPTY") throw error;
      }
    }
  },
};

export const SESSION_FAULTS = {
  ...PROCESS_FAULTS,
  Esc: pressEsc,
  reload: ({ pi }) => pi.say("/test-reload"),
  async "Pi killed"(scene) {
    await scene.pi.kill();
    await sleep(scene.random.below(800));
    scene.pi = await scene.pi.reopen();
  },
  async "Pi quit"(scene) {
    await scene.pi.quit();
    scene.pi = await scene.pi.reopen();
  },
  async "second Pi, first killed"(scene) {
    const second = await scene.pi.reopen();
    await second.say("/subagents");
    await sleep(scene.random.below(800));
    await scene.pi.kill();
    scene.pi = second;
  },
  async "session switched"({ pi, random }) {
    const sessionPath = pi.file;
    await pi.send("new_session");
    await sleep(random.below(800));
    await pi.send("switch_session", { sessionPath });
  },
  async "/tree"(scene) {
    await pressEsc(scene);
    const target = scene.random.pick(readLines(scene.pi.file).filter(({ message }) => message?.role === "toolResult"));
    if (target) await scene.pi.say(`/test-tree ${target.id}`);
  },
  "agent's session removed"({ world, random }) {
    const settled = random.pick(world.records().filter(({ runs }) => runs.at(-1).end?.acknowledged));
    if (settled) rmSync(join(settled.folder, "session.jsonl"), { force: true });
  },
};

export async function disturb(scene, faults) {
  const [name, fault] = scene.random.pick(Object.entries(faults));
  scene.count(name);
  await fault(scene);
}
