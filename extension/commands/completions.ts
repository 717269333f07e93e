import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { isActive, type Parent } from "../parent.ts";
import type { AgentView } from "../protocol.ts";
import { oneLine } from "../ui/text.ts";

type Items = AutocompleteItem[] | null;

function complete(agents: AgentView[], start: string, value: (agent: AgentView) => string): Items {
  const matching = agents.filter(({ name, shortId }) => name.startsWith(start) || shortId.startsWith(start));
  // With nothing left to complete, Enter should submit the command.
  if (matching.length === 0 || matching.some(({ name, shortId }) => start === name || start === shortId)) return null;
  return matching.map((agent) => ({
    value: value(agent),
    label: agent.name,
    description: `${agent.shortId} ${agent.status} · ${oneLine(agent.task)}`,
  }));
}

export async function completeName(parent: Parent, prefix: string): Promise<Items> {
  // A failure is reported when the command is run.
  await parent.client.sync().catch(() => {});
  return complete(parent.agents, prefix.trim(), ({ name }) => name);
}

export function completeStop(parent: Parent, prefix: string): Items {
  const start = /^stop +(\S*)$/.exec(prefix)?.[1];
  return start === undefined
    ? null
    : complete(parent.agents.filter(isActive), start, ({ shortId }) => `stop ${shortId}`);
}
