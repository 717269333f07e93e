// What Linux's /proc says about the processes of a scratch home.
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const LEAVE_LIMIT_MS = 120_000;
const POLL_MS = 100;

/** Empty for a process that has gone, or that is another user's. */
function read(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

function field(text: string, name: string): number {
  return Number(text.match(new RegExp(`^${name}:\\s+(\\d+)`, "m"))?.[1] ?? 0);
}

const megabytes = (kibibytes: number): number => (kibibytes * 1024) / 1e6;

/** By environment, not ancestry: detached processes lose their parent but keep `HOME`. */
export function processesIn(root: string): number[] {
  const pids = readdirSync("/proc").map(Number).filter(Number.isInteger);
  return pids.filter((pid) => read(pid, "environ").split("\0").includes(`HOME=${root}`));
}

export function supervisorIn(root: string): number {
  const pid = processesIn(root).find((pid) => read(pid, "cmdline").split("\0")[1] === "supervise");
  if (!pid) throw new Error("no supervisor is running");
  return pid;
}

export function pss(...pids: number[]): number {
  return megabytes(pids.reduce((sum, pid) => sum + field(read(pid, "smaps_rollup"), "Pss"), 0));
}

export function peakRss(pid: number): number {
  const peak = field(read(pid, "status"), "VmHWM");
  if (!peak) throw new Error(`process ${pid} ended before its memory was read`);
  return megabytes(peak);
}

/** Repeats, since a process can start another between the listing and the signal. */
export function killAllIn(root: string): void {
  const deadline = performance.now() + 10_000;
  for (let pids = processesIn(root); pids.length > 0; pids = processesIn(root)) {
    if (performance.now() > deadline) throw new Error(`could not end processes ${pids.join(", ")}`);
    for (const pid of pids) {
      try {
        process.kill(pid, "SIGKILL");
      } catch {
        // It ended by itself.
      }
    }
  }
}

/** Waits for the supervisor to leave. It polls, since another process started that one. */
export async function untilOnlyParent(root: string): Promise<void> {
  for (const end = performance.now() + LEAVE_LIMIT_MS; processesIn(root).length > 1; await sleep(POLL_MS))
    if (performance.now() > end) throw new Error("the supervisor has not left");
}
