// An agent in a row or a few facts, the same in the rail, the Control Tower and plain text.
import type { Theme } from "@earendil-works/pi-coding-agent";
import { visibleWidth } from "@earendil-works/pi-tui";
import { oneLine, plain } from "../host/text.ts";
import type { AgentView } from "../protocol.ts";
import { TOOL_NAMES } from "../tools/index.ts";
import type { AgentList } from "./agent-list.ts";
import { dollars, duration, fit, LOOKS, type ShownStatus } from "./text.ts";

export const elapsed = ({ startedAt, endedAt }: AgentView): string =>
  startedAt === null ? "" : duration((endedAt ?? Date.now()) - startedAt);

function activityOf(agent: AgentView, status: ShownStatus): string {
  if (status === "running") return agent.activity || "running";
  if (status === "needs you") return `needs you: ${agent.dialogs[0]?.title}`;
  if (status === "held") return "held for another branch";
  if (status === "queued") return "queued";
  return status === "completed" ? agent.output || status : `${status}: ${agent.cause}`;
}

/** Aligned rows. As the terminal narrows, the columns that tell least go first. */
export function rows(list: AgentList, agents: AgentView[], theme: Theme, width: number): string[] {
  const longest = Math.max(...agents.map(({ name }) => visibleWidth(name)));
  const nameWidth = Math.min(longest, Math.max(8, Math.floor(width / (width < 50 ? 2.5 : 4))));
  return agents.map((agent) => {
    const status = list.statusOf(agent);
    const { mark, color } = LOOKS[status];
    const facts = [
      agent.shortId,
      ...(width >= 40 ? [elapsed(agent).padStart(6)] : []),
      ...(width >= 70 ? [agent.readOnly ? "read-only" : "can write"] : []),
      ...(width >= 56 ? [dollars(agent.usage.cost.total)] : []),
    ];
    const activity = theme.fg(
      status === "running" || status === "completed" ? "muted" : color,
      oneLine(activityOf(agent, status)),
    );
    const name = fit(oneLine(agent.name), nameWidth, true);
    return fit(`${theme.fg(color, mark)} ${name} ${theme.fg("dim", facts.join(" "))}  ${activity}`, width);
  });
}

export function details(agent: AgentView): [label: string, fact: string][] {
  const { usage, tools } = agent;
  const origin = agent.inherited === null ? "fresh" : "fork";
  const ownTools = tools?.filter((name) => !TOOL_NAMES.includes(name));
  const facts: [string, string | null][] = [
    ["Task", agent.task],
    ["Model", [`${agent.provider}/${agent.model}`, origin, agent.template].filter(Boolean).join(" · ")],
    ["Tools", ownTools ? ownTools.join(", ") || "none" : "as its extensions activate them"],
    ["Usage", `${usage.input} in · ${usage.output} out · ${usage.cacheRead} cached · ${dollars(usage.cost.total)}`],
    ["Cause", agent.cause],
    ["Output", agent.output],
  ];
  return facts.flatMap(([label, fact]) => (fact ? [[label, plain(fact)]] : []));
}
