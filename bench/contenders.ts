// Who is measured, and how each is set up and told to start a background agent.
import { join } from "node:path";
import { REPOSITORY, type ScratchHome } from "../scripts/scratch-home.ts";
import { installedRival } from "./rivals.ts";

export interface Call {
  name: string;
  args: object;
}

export interface Contender {
  name: "bare" | "pi-subagents" | "tintinweb" | "offshoot" | "offshoot-shared";
  title: string;
  /** The package to give `pi -e`. */
  locate?(): string;
  /** JSON files to write, by their path in the agent folder. */
  config?: Record<string, object>;
  env?(home: ScratchHome): Record<string, string>;
  /** The task comes last, as it does from a real model. */
  spawn?(name: string, task: string): Call;
  /** The same for its ready-made agent that only reads. */
  explore?(name: string, task: string): Call;
}

/** The widest fan-out of any measure, so that nothing queues. */
const CONCURRENCY = 100;

function offshoot(name: Contender["name"], title: string, config: object): Contender {
  return {
    name,
    title,
    locate: () => REPOSITORY,
    config: { "offshoot/config.json": { ...config, limits: { concurrentAgents: CONCURRENCY } } },
    spawn: (task_name, message) => ({ name: "spawn_agent", args: { task_name, message } }),
  };
}

export const BARE: Contender = { name: "bare", title: "Bare Pi" };

export const isOffshoot = ({ name }: Contender): boolean => name.startsWith("offshoot");

export const CONTENDERS: Contender[] = [
  BARE,
  {
    // It has no limit on separate background runs, so there is none to raise.
    name: "pi-subagents",
    title: "pi-subagents",
    locate: () => installedRival("pi-subagents"),
    // Otherwise it finds the runs of earlier trials in the temporary folder.
    env: (home) => ({ PI_SUBAGENTS_TEMP_ROOT: join(home.root, "subagents") }),
    spawn: (_name, task) => ({ name: "subagent", args: { agent: "delegate", async: true, task } }),
  },
  {
    name: "tintinweb",
    title: "tintinweb",
    locate: () => installedRival("@tintinweb/pi-subagents"),
    config: { "subagents.json": { maxConcurrent: CONCURRENCY } },
    spawn: (description, prompt) => ({
      name: "Agent",
      args: { subagent_type: "general-purpose", description, run_in_background: true, prompt },
    }),
    explore: (description, prompt) => ({
      name: "Agent",
      args: { subagent_type: "Explore", description, run_in_background: true, prompt },
    }),
  },
  {
    ...offshoot("offshoot", "Offshoot", {}),
    explore: (task_name, message) => ({ name: "spawn_agent", args: { task_name, agent_type: "explore", message } }),
  },
  offshoot("offshoot-shared", "Offshoot, shared", { isolation: "shared" }),
];
