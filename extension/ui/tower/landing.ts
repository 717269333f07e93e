// The Control Tower's ways to land an agent's changes.
import { messageOf, oneLine } from "../../host/text.ts";
import { isActive } from "../../link/roster.ts";
import type { Supervisor } from "../../link/supervisor.ts";
import type { AgentView, ChangesState, LandAction } from "../../protocol.ts";
import type { Hint } from "../frame.ts";
import { confirmation, type Prompt } from "./prompts.ts";

interface Needs {
  readonly supervisor: Supervisor;
  ask(prompt: Prompt): void;
  report(text: string, tone: "success" | "error"): void;
}

/** Each action's key, and the states of the changes in which that is hinted at. */
const KEYS = [
  { key: "a", action: "apply", states: ["waiting", "discarded"] },
  { key: "r", action: "resolve", states: ["waiting"] },
  { key: "x", action: "discard", states: ["waiting"] },
  { key: "u", action: "undo", states: ["applied"] },
] as const;

function fits(states: readonly ChangesState[], agent: AgentView): boolean {
  return !isActive(agent) && !agent.takenOver && agent.changes !== null && states.includes(agent.changes.state);
}

async function land(tower: Needs, agent: AgentView, action: LandAction, force = false): Promise<void> {
  try {
    const { text, outcome } = await tower.supervisor.land(agent.id, action, "user", force);
    tower.report(text, outcome === "done" ? "success" : "error");
    if (outcome !== "needsForce") return;
    const question = () => `Go on and ${action} the changes of ${oneLine(agent.name)}?`;
    tower.ask(confirmation(question, action, () => void land(tower, agent, action, true)));
  } catch (error) {
    tower.report(messageOf(error), "error");
  }
}

function begin(tower: Needs, agent: AgentView, action: LandAction): void {
  if (action !== "discard") return void land(tower, agent, action);
  const question = () => `Remove the worktree and branch of ${oneLine(agent.name)}?`;
  tower.ask(confirmation(question, "discard", () => void land(tower, agent, action)));
}

export const LANDING_ACTIONS = KEYS.map(({ key, action, states }) => ({
  keys: [key],
  hint: [key, action] satisfies Hint,
  on: "own agent" as const,
  when: (_: Needs, agent: AgentView) => fits(states, agent),
  run: (tower: Needs, agent: AgentView) => begin(tower, agent, action),
}));

export const landingHints = (agent: AgentView): Hint[] =>
  KEYS.filter(({ states }) => fits(states, agent)).map(({ key, action }) => [key, action]);
