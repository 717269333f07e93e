// `offshoot run --each` beside `xargs pi -p`, and its memory with ten times the items.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { PI_SCRIPT, REPOSITORY, type ScratchHome } from "../scripts/scratch-home.ts";
import type { Contender } from "./contenders.ts";
import { BATCH, type Measure, type Readings } from "./figures.ts";
import { peakRss, processesIn, pss, supervisorIn } from "./processes.ts";
import { inHome } from "./trial.ts";

const ANSWER = "The item is done.";
const SAMPLE_MS = 250;
const JOBS = String(BATCH.jobs);
const XARGS = ["xargs", "-P", JOBS, "-I", "{}", process.execPath, PI_SCRIPT, "-p", "Do item {}"];
const EACH = [join(REPOSITORY, "target/release/offshoot"), "run", "--each", "-j", JOBS, "Do item {}"];

interface Watchers {
  every?(home: ScratchHome): void;
  /** When all is answered. The input is still open, so that the command is there to be measured. */
  atEnd?(home: ScratchHome, pid: number): void;
}

/** Gives the time from the command's start to its exit. */
function runList(contender: Contender, [program = "", ...args]: string[], count: number, watch: Watchers) {
  let requests = 0;
  const respond = () => {
    requests++;
    return { text: ANSWER };
  };
  return inHome(contender, respond, async (home): Promise<number> => {
    const startedAt = performance.now();
    const command = spawn(program, args, { cwd: home.project, env: { ...home.env, PI_SUBAGENT_PI_BIN: PI_SCRIPT } });
    const [closed, stderr] = [once(command, "close"), text(command.stderr)];
    const sampler = setInterval(() => watch.every?.(home), SAMPLE_MS);
    let [answers, rest] = [0, ""];
    command.stdin.write(Array.from({ length: count }, (_, index) => `${index}\n`).join(""));
    if (!watch.atEnd) command.stdin.end();
    try {
      for await (const chunk of command.stdout.setEncoding("utf8")) {
        const parts = (rest + chunk).split(ANSWER);
        rest = parts.pop() ?? "";
        answers += parts.length;
        if (answers < count || command.stdin.writableEnded) continue;
        watch.atEnd?.(home, command.pid ?? 0);
        command.stdin.end();
      }
      const [code] = await closed;
      if (code !== 0 || answers !== count || requests !== count)
        throw new Error(
          `exit ${code}, ${answers} answers and ${requests} requests for ${count} items\n${await stderr}`,
        );
      return performance.now() - startedAt;
    } finally {
      clearInterval(sampler);
    }
  });
}

async function againstXargs(contender: Contender): Promise<Readings> {
  let batchPss = 0;
  const every = ({ root }: ScratchHome): void => {
    batchPss = Math.max(batchPss, pss(...processesIn(root)));
  };
  const batch = await runList(contender, contender.name === "bare" ? XARGS : EACH, BATCH.items, { every });
  return { batch, batchPss };
}

async function memoryWith(contender: Contender, size: "few" | "many"): Promise<Readings> {
  const readings: Readings = {};
  const atEnd = ({ root }: ScratchHome, pid: number): void => {
    readings[`${size}ItemsCommandRss`] = peakRss(pid);
    readings[`${size}ItemsRss`] = peakRss(supervisorIn(root));
  };
  readings[`${size}ItemsTime`] = await runList(contender, EACH, BATCH[size], { atEnd });
  return readings;
}

export const BATCHES: Measure[] = [
  { name: "batch", appliesTo: ({ name }) => name === "bare" || name === "offshoot", take: againstXargs },
  {
    name: "items",
    appliesTo: ({ name }) => name === "offshoot",
    take: async (contender) => ({ ...(await memoryWith(contender, "few")), ...(await memoryWith(contender, "many")) }),
  },
];
