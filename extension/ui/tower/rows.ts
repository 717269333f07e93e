// The Control Tower's entries as lines.
import type { Theme } from "@earendil-works/pi-coding-agent";
import { visibleWidth } from "@earendil-works/pi-tui";
import { oneLine } from "../../host/text.ts";
import { isActive } from "../../link/roster.ts";
import type { AgentView } from "../../protocol.ts";
import type { Desk } from "../desk.ts";
import { type Columns, elapsed, rows, runColumns } from "../summary.ts";
import { dateAndTime, dollars, fit, hasWaitingChanges } from "../text.ts";
import type { Entry } from "./listing.ts";

/** A session is known by the start of its id. */
const parentOf = ({ parent }: AgentView): string =>
  parent.startsWith("offshoot-") ? "shell" : oneLine(parent).slice(0, 8);

/** For another parent's agent: when it ran, and for whom. */
const originColumns: Columns = (agent, width) => [
  dateAndTime(agent.queuedAt).slice(5, width >= 90 ? undefined : 10),
  ...(width >= 40 ? [fit(parentOf(agent), 8, true)] : []),
  ...(width >= 70 ? [dollars(agent.cost)] : []),
];

/** Most rows here end with changes and a verdict, which need the room. */
const ownColumns = runColumns(100);

const itemColumns: Columns = ({ cost }) => [dollars(cost)];

/** What tells attempts at one task apart. Their size and verdict follow, as in every row. */
function attemptColumns(all: AgentView[]): Columns {
  const longest = Math.max(...all.map(({ model }) => visibleWidth(model)));
  return (agent, width) => [
    fit(oneLine(agent.model), Math.min(longest, Math.floor(width / 5)), true),
    ...(width >= 56 ? [elapsed(agent).padStart(5), dollars(agent.cost)] : []),
  ];
}

function batchRow({ batch, members, isOpen }: Extract<Entry, { kind: "batch" }>, theme: Theme): string {
  const counts: [number, string][] = [
    [members.filter(isActive).length, "active"],
    [members.filter(({ question }) => question !== null).length, "asking"],
    [members.filter(hasWaitingChanges).length, "to apply"],
    [batch.failed, "failed"],
  ];
  const told = counts.filter(([count]) => count > 0).map(([count, what]) => `${count} ${what}`);
  const facts = [`batch of ${batch.items}`, ...told, dollars(batch.cost), oneLine(batch.task)].join(" · ");
  return `${theme.fg("accent", isOpen ? "▾" : "▸")} ${oneLine(batch.name)} ${theme.fg("muted", facts)}`;
}

/** One line for each entry. */
export function entryRows({ agents, frame: { theme } }: Desk, entries: Entry[], width: number): string[] {
  const kindOf = ({ agent, isOwn, isInBatch }: Extract<Entry, { kind: "agent" }>) =>
    agent.attempt ? "attempt" : isInBatch ? "item" : isOwn ? "own" : "other";
  const drawn = new Map<string, string>();
  const single = entries.filter((entry) => entry.kind === "agent");
  for (const [kind, alike] of Map.groupBy(single, kindOf)) {
    const some = alike.map(({ agent }) => agent);
    const columns = { own: ownColumns, other: originColumns, item: itemColumns, attempt: attemptColumns(some) }[kind];
    const indent = kind === "item" ? "  " : "";
    const lines = rows(agents, some, theme, width - indent.length, columns);
    for (const [at, { id }] of some.entries()) drawn.set(id, indent + lines[at]);
  }
  return entries.map((entry) => (entry.kind === "batch" ? batchRow(entry, theme) : (drawn.get(entry.id) ?? "")));
}
