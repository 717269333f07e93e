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

const SETTLED: ShownStatus[] = ["completed", "check failed", "failed", "interrupted"];

function lookOf(agent: AgentView, status: ShownStatus): (typeof LOOKS)[ShownStatus] {
  if (isBeingLanded(agent)) return LOOKS.running;
  const needsLook = status === "completed" && (isDoubtful(agent.check) || agent.changes?.isBlocked);
  return needsLook ? { mark: "!", color: "warning" } : LOOKS[status];
}

export const elapsed = ({ startedAt, endedAt }: AgentView): string =>
  startedAt === null ? "" : duration((endedAt ?? Date.now()) - startedAt);

/** With `isBrief` it lacks the details that follow the verdict. */
export function activityOf(agent: AgentView, status: ShownStatus, isBrief = false): string {
  const warning = agent.isUnguarded ? "edits your files, no check · " : "";
  if (status === "running") return warning + (agent.activity || "running");
  if (status === "needs you") return `needs you: ${agent.dialogs[0]?.title}`;
  if (status === "held") return "held for another branch";
  if (status === "taken over") return "taken over, until its Pi quits";
  if (status === "queued") return agent.activity || "queued";
  if (isBeingLanded(agent)) return agent.activity;
  if (status === "asks") return `asks: ${agent.question}`;
  const changes = agent.changes ? `${agent.changes.text} · ` : "";
  if (isBrief && status !== "completed") return changes + status;
  if (status === "check failed") return `${changes}check failed: ${agent.failure || agent.check?.command}`;
  if (status !== "completed") return `${changes}${status}: ${agent.cause}`;
  const verdict = agent.check && (agent.check.changedTests ? "" : "check ") + passedWords(agent.check);
  return changes + ([verdict, !isBrief && gist(agent.output)].filter(Boolean).join(" · ") || status);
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

const spaced = (facts: string[]): string => facts.map((fact) => ` ${fact}`).join("");

/** The id goes first. Attempts are told apart by their model, so they lose their columns from the other end. */
const without = (count: number, facts: string[], { attempt }: AgentView): string[] =>
  attempt ? facts.slice(0, Math.max(facts.length - count, 0)) : facts.slice(count);

/** A verdict matters more than any column. `room` is the row's width without the name. */
function columnsToDrop(list: AgentList, agent: AgentView, facts: string[], room: number): number {
  const status = list.statusOf(agent);
  const hasVerdict = (agent.changes ?? agent.check) !== null && !isBeingLanded(agent) && SETTLED.includes(status);
  if (!hasVerdict) return 0;
  const verdict = oneLine(activityOf(agent, status, true));
  // The mark, the spaces, and the ellipsis that ends a row which is cut.
  const needed = visibleWidth(verdict) + 5;
  const count = facts.findIndex((_, at) => visibleWidth(spaced(without(at, facts, agent))) + needed <= room);
  return count < 0 ? facts.length : count;
}

export function rows(
  list: AgentList,
  agents: AgentView[],
  theme: Theme,
  width: number,
  columns = runColumns(70),
): string[] {
  const longest = Math.max(...agents.map(({ name }) => visibleWidth(name)));
  const nameWidth = Math.min(longest, Math.max(8, Math.floor(width / (width < 50 ? 2.5 : 4))));
  const dropped = Math.max(
    ...agents.map((agent) => columnsToDrop(list, agent, columns(agent, width), width - nameWidth)),
  );
  return agents.map((agent) => {
    const status = list.statusOf(agent);
    const { mark, color } = lookOf(agent, status);
    const facts = without(dropped, columns(agent, width), agent);
    const activity = theme.fg(
      status === "running" || color === "success" ? "muted" : color,
      oneLine(activityOf(agent, status)),
    );
    const name = fit(oneLine(agent.name), nameWidth, true);
    return fit(`${theme.fg(color, mark)} ${name}${theme.fg("dim", spaced(facts))}  ${activity}`, width);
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
    ["Check", agent.check && checkFact(agent.check)],
    ["Error", agent.failure],
    ["Model", [`${agent.provider}/${agent.model}`, origin, agent.template].filter(Boolean).join(" · ")],
    ["Tools", ownTools ? ownTools.join(", ") || "none" : "as its extensions activate them"],
    ["Usage", usageOf(agent)],
    ["Cause", agent.cause],
    ["Output", agent.output],
  ];
  return facts.flatMap(([label, fact]) => (fact ? [[label, plain(fact)]] : []));
}
