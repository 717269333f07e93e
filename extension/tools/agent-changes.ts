import { Type } from "typebox";
import type { Supervisor } from "../link/supervisor.ts";
import type { Tool } from "./tool.ts";

// Every provider takes a string with `enum`; some refuse a union of literals.
const action = Type.Unsafe<"diff" | "apply" | "resolve" | "discard">({
  type: "string",
  enum: ["diff", "apply", "resolve", "discard"],
});
const parameters = Type.Object({ target: Type.String(), action });

export const agentChanges: Tool<{ supervisor: Supervisor }, typeof parameters> = {
  name: "agent_changes",
  description: "Review or land a worktree agent's changes.",
  parameters,
  async run({ target, action }, { supervisor }) {
    if (action === "diff") return supervisor.diff(target, "model");
    const { text, outcome } = await supervisor.land(target, action, "model");
    if (outcome !== "done") throw new Error(text);
    return { text };
  },
};
