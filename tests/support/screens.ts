// A Pi in tmux whose model spawns agents.
import { gate, newWorld, Terminal } from "./index.ts";

export async function open({ config, light, ...options } = {}) {
  const world = await newWorld({ config, light });
  const terminal = await Terminal.start(world, options);
  /** `agents` has the replies of each name, and `extra` its other arguments. */
  const spawn = (agents, extra = {}) =>
    terminal.run({
      calls: Object.entries(agents).map(([task_name, replies]) => ({
        name: "spawn_agent",
        args: { task_name, ...extra[task_name], message: world.script(...replies) },
      })),
    });
  return { world, terminal, spawn };
}

export const forever = () => [{ hold: gate() }];
