import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { oneLine } from "../host/text.ts";
import type { AgentView } from "../protocol.ts";

export type Completions = AutocompleteItem[] | null;

/** The agents whose name or id begins with `start`. `value` is the whole argument that choosing one gives. */
export function completeAgent(agents: AgentView[], start: string, value: (agent: AgentView) => string): Completions {
  const matching = agents.filter(({ name, shortId }) => name.startsWith(start) || shortId.startsWith(start));
  // With nothing left to complete, Enter should submit the command.
  if (matching.length === 0 || matching.some(({ name, shortId }) => start === name || start === shortId)) return null;
  return matching.map((agent) => ({
    value: value(agent),
    label: agent.name,
    description: `${agent.shortId} ${agent.status} · ${oneLine(agent.task)}`,
  }));
}
