import { type Static, Type } from "typebox";
import type { Supervisor } from "../link/supervisor.ts";
import type { SpawnOptions } from "../protocol.ts";
import { withoutBlanks } from "./arguments.ts";
import type { Tool } from "./tool.ts";

// The long argument comes last, so that the child can boot with the right options while it is being written.
const parameters = Type.Object({
  task_name: Type.String({ description: "Unique; letters, digits, _ - /" }),
  agent_type: Type.Optional(Type.String({ description: "Template" })),
  skills: Type.Optional(Type.Array(Type.String())),
  model: Type.Optional(Type.String({ description: "provider/id. Default: yours" })),
  thinking: Type.Optional(Type.String({ description: "off, minimal, low, medium, high, xhigh or max" })),
  worktree: Type.Optional(Type.Boolean({ description: "Own git worktree and branch, for parallel edits" })),
  message: Type.String({ description: "The whole task" }),
});

/** `args` may be those of a call that is still being written. */
export function spawnOptions(args: unknown): SpawnOptions {
  const { agent_type, skills, model, thinking, worktree } = withoutBlanks(args) as Static<typeof parameters>;
  const trimmed = (text: string | undefined) => text?.toString().trim();
  return { template: trimmed(agent_type), skills, model: trimmed(model), thinking: trimmed(thinking), worktree };
}

export const spawnAgent: Tool<{ supervisor: Supervisor }, typeof parameters> = {
  name: "spawn_agent",
  description:
    "Start a background agent with a fresh context: it sees only your message. Returns at once, and its result " +
    "arrives by itself, so keep working or end your turn; do not wait or poll.",
  listsTemplates: true,
  parameters,
  run: (args, { supervisor }, call) =>
    supervisor.spawn({ call: call.id, name: args.task_name, message: args.message, options: spawnOptions(args) }),
};
