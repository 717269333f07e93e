import { type Static, Type } from "typebox";
import type { Supervisor } from "../link/supervisor.ts";
import type { SpawnOptions } from "../protocol.ts";
import { oneOf } from "./arguments.ts";
import type { Tool } from "./tool.ts";

// The long argument comes last, so that the child can boot with the right options while it is being written.
const parameters = Type.Object({
  task_name: Type.String(),
  agent_type: Type.Optional(Type.String()),
  skills: Type.Optional(Type.Array(Type.String())),
  model: Type.Optional(Type.String()),
  thinking: Type.Optional(oneOf("off", "minimal", "low", "medium", "high", "xhigh", "max")),
  worktree: Type.Optional(Type.Boolean({ description: "Own git worktree. false: it edits the user's files" })),
  from: Type.Optional(Type.String({ description: "Agent whose waiting changes it starts from" })),
  message: Type.String({ description: "The whole task" }),
});

export function spawnOptions(args: Partial<Static<typeof parameters>>): SpawnOptions {
  const { agent_type, skills, model, thinking, worktree, from } = args;
  return { template: agent_type, skills, model, thinking, worktree, from };
}

export const spawnAgent: Tool<{ supervisor: Supervisor }, typeof parameters> = {
  name: "spawn_agent",
  description:
    "Start a new background agent (the Agent tool), which sees only your message. Its result arrives by itself: keep " +
    "working or end your turn, do not wait or poll. Set skills, model, thinking or worktree only if asked to.",
  listsTemplates: true,
  isStrict: true,
  isParallel: true,
  parameters,
  run: (args, { supervisor }, call) =>
    supervisor.spawn({ call: call.id, name: args.task_name, message: args.message, options: spawnOptions(args) }),
};
