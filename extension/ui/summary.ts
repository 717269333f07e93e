// An agent in a row or a few facts, the same in the rail, the Control Tower and plain text.
import type { Theme } from "@earendil-works/pi-coding-agent";
import { visibleWidth } from "@earendil-works/pi-tui";
import { oneLine, plain } from "../host/text.ts";
import type { AgentView } from "../protocol.ts";
import { TOOL_NAMES } from "../tools/index.ts";
import type { AgentList } from "./agent-list.ts";
import {
  checkFact,
  dollars,
  duration,
  fit,
  gist,
  isBeingLanded,
  isDoubtful,
  LOOKS,
  passedWords,
  percent,
  type ShownStatus,
} from "./text.ts";

function lookOf(agent: AgentView, status: ShownStatus): (typeof LOOKS)[ShownStatus] {
  if (isBeingLanded(agent)) return LOOKS.running;
  const needsLook = status === "completed" && (isDoubtful(agent.check) || agent.changes?.isBlocked);
  return needsLook ? { mark: "!", color: "warning" } : LOOKS[status];
}

export const elapsed = ({ startedAt, endedAt }: AgentView): string =>
  startedAt === null ? "" : duration((endedAt ?? Date.now()) - startedAt);

export function activityOf(agent: AgentView, status: ShownStatus): string {
  const warning = agent.isUnguarded ? "edits your files, no check · " : "";
  if (status === "running") return warning + (agent.activity || "running");
  if (status === "needs you") return `needs you: ${agent.dialogs[0]?.title}`;
  if (status === "held") return "held for another branch";
  if (status === "taken over") return "taken over, until its Pi quits";
  if (status === "queued") return agent.activity || "queued";
  if (isBeingLanded(agent)) return agent.activity;
  if (status === "asks") return `asks: ${agent.question}`;
  const changes = agent.changes ? `${agent.changes.text} · ` : "";
  if (status === "check failed") return `${changes}check failed: ${agent.check?.command}`;
  if (status !== "completed") return `${changes}${status}: ${agent.cause}`;
  const verdict = agent.check && (agent.check.changedTests ? "" : "check ") + passedWords(agent.check);
  return changes + ([verdict, gist(agent.output)].filter(Boolean).join(" · ") || status);
}

/** The dim columns of a row. As the terminal narrows, those that tell least go first. */
export type Columns = (agent: AgentView, width: number) => string[];

/** `roomy`: the width from which there is room to say whether the agent can write. */
export const runColumns =
  (roomy: number): Columns =>
  (agent, width) => [
    agent.shortId,
    ...(width >= 40 ? [elapsed(agent).padStart(6)] : []),
    ...(width >= roomy ? [agent.readOnly ? "read-only" : "can write"] : []),
    ...(width >= 56 ? [dollars(agent.cost)] : []),
  ];

export function rows(
  list: AgentList,
  agents: AgentView[],
  theme: Theme,
  width: number,
  columns = runColumns(70),
): string[] {
  const longest = Math.max(...agents.map(({ name }) => visibleWidth(name)));
  const nameWidth = Math.min(longest, Math.max(8, Math.floor(width / (width < 50 ? 2.5 : 4))));
  return agents.map((agent) => {
    const status = list.statusOf(agent);
    const { mark, color } = lookOf(agent, status);
    const facts = columns(agent, width);
    const activity = theme.fg(
      status === "running" || color === "success" ? "muted" : color,
      oneLine(activityOf(agent, status)),
    );
    const name = fit(oneLine(agent.name), nameWidth, true);
    return fit(`${theme.fg(color, mark)} ${name} ${theme.fg("dim", facts.join(" "))}  ${activity}`, width);
  });
}

function usageOf({ usage, cacheShare, cost, message }: AgentView): string {
  const input = usage.input + usage.cacheRead + usage.cacheWrite;
  const cached = cacheShare === null ? "" : ` (${percent(cacheShare)} cached)`;
  const run = `${input} in${cached} · ${usage.output} out · ${dollars(usage.cost.total)}`;
  return message === null ? run : `this run ${run}; all runs ${dollars(cost)}`;
}

export function details(agent: AgentView): [label: string, fact: string][] {
  const { tools } = agent;
  const origin = agent.inherited === null ? "fresh" : "fork";
  const ownTools = tools?.filter((name) => !TOOL_NAMES.includes(name));
  const facts: [string, string | null][] = [
    ["Task", agent.task],
    ["Latest", agent.message],
    ["Asks", agent.question],
    ["From", agent.from && `the changes of ${agent.from}`],
    ["Check", agent.check && `${checkFact(agent.check)}\n${agent.check.output.slice(-300)}`.trim()],
    ["Model", [`${agent.provider}/${agent.model}`, origin, agent.template].filter(Boolean).join(" · ")],
    ["Tools", ownTools ? ownTools.join(", ") || "none" : "as its extensions activate them"],
    ["Usage", usageOf(agent)],
    ["Cause", agent.cause],
    ["Output", agent.output],
  ];
  return facts.flatMap(([label, fact]) => (fact ? [[label, plain(fact)]] : []));
}
