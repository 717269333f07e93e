import { Type } from "typebox";
import type { Supervisor } from "../link/supervisor.ts";
import { oneOf } from "./arguments.ts";
import type { Tool } from "./tool.ts";

const parameters = Type.Object({
  target: Type.String({ description: 'Agent name, not a file. To apply every agent\'s: "all"' }),
  action: oneOf("diff", "apply", "resolve", "discard"),
});

export const agentChanges: Tool<{ supervisor: Supervisor }, typeof parameters> = {
  name: "agent_changes",
  description: "Show, apply or discard an agent's edits. resolve has it fix a conflict.",
  parameters,
  async run({ target, action }, { supervisor }, call) {
    if (action === "diff") return supervisor.diff(target);
    const { text, outcome } = await supervisor.land({ targets: [{ agent: target }], action, by: "model" }, call);
    if (outcome !== "done") throw new Error(text);
    return { text };
  },
};
