import { Type } from "typebox";
import type { LandOrder, Supervisor } from "../link/supervisor.ts";
import type { Landed, Target } from "../protocol.ts";
import { oneOf } from "./arguments.ts";
import type { Call, Outcome, Tool } from "./tool.ts";

const parameters = Type.Object({
  target: Type.String({ description: 'Agent name, not a file. To land every agent\'s: "all"' }),
  action: oneOf("diff", "apply", "commit", "undo", "resolve", "discard"),
});

function outcomeOf({ text, outcome }: Landed): Outcome {
  if (outcome !== "done") throw new Error(text);
  return { text };
}

async function land(supervisor: Supervisor, agent: string, target: Target, call: Call): Promise<Outcome> {
  const options = { target, message: null, paths: [] };
  const order: LandOrder = { targets: [{ agent }], action: "apply", by: "model", options };
  const { landed, runs } = await supervisor.landAndRepair(order, call);
  if (runs.length === 0 || landed.outcome !== "done") return outcomeOf(landed);
  // The agents' answers join the report, so that it all ends in one message. An error could not carry them.
  const { text, results } = await supervisor.claim(runs);
  return { text: `${landed.text}\n${text}`.trimEnd(), summary: landed.text, results };
}

export const agentChanges: Tool<{ supervisor: Supervisor }, typeof parameters> = {
  name: "agent_changes",
  description: "Show, land or discard an agent's edits. Landing fixes conflicts. commit only if the user asked.",
  parameters,
  async run({ target, action }, { supervisor }, call) {
    if (action === "diff") return supervisor.diff(target);
    if (action === "apply") return land(supervisor, target, "files", call);
    if (action === "commit") return land(supervisor, target, "commit", call);
    return outcomeOf(await supervisor.land({ targets: [{ agent: target }], action, by: "model" }, call));
  },
};
