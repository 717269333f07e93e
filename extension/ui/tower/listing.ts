// The Control Tower's rows: this session's agents, then those of other parents, as far as they match the filter.
import type { AgentView, BatchView } from "../../protocol.ts";
import type { AgentList } from "../agent-list.ts";
import type { Others } from "./others.ts";

export type Entry = { id: string; isOwn: boolean } & (
  | { kind: "agent"; agent: AgentView; isInBatch: boolean }
  | { kind: "batch"; batch: BatchView; members: AgentView[]; isOpen: boolean }
);

export const agentsOf = (entry: Entry): AgentView[] => (entry.kind === "agent" ? [entry.agent] : entry.members);

/** Attempts at one task follow each other, where the first of them stood. */
const withAttemptsTogether = (agents: AgentView[]): AgentView[] =>
  [...Map.groupBy(agents, ({ id, attempt }) => attempt?.groupId ?? id).values()].flatMap((group) =>
    group.sort((a, b) => (a.attempt?.number ?? 0) - (b.attempt?.number ?? 0)),
  );

interface Listed {
  entries: Entry[];
  /** In the rows' order, with those inside a closed batch. */
  agents: AgentView[];
}

export class Listing {
  /** Every word has to occur in an agent's name, id, status, template, model, task or parent. */
  filter = "";
  private readonly own: AgentList;
  private readonly others: Others;
  private latest: (Listed & { from: unknown[] }) | undefined;

  constructor(own: AgentList, others: Others) {
    this.own = own;
    this.others = others;
  }

  get entries(): Entry[] {
    return this.listed().entries;
  }

  get agents(): AgentView[] {
    return this.listed().agents;
  }

  /** Also one that the filter hides. */
  find(id: string): AgentView | undefined {
    return this.own.get(id) ?? this.others.agents.find((agent) => agent.id === id);
  }

  /** The next agent in this direction that passes the test. It wraps around, and never comes back to `from`. */
  neighbour(from: AgentView, by: 1 | -1, passes = (_: AgentView) => true): AgentView | undefined {
    const agents = by > 0 ? this.agents : this.agents.toReversed();
    const at = agents.findIndex(({ id }) => id === from.id);
    return [...agents.slice(at + 1), ...agents.slice(0, Math.max(at, 0))].find(passes);
  }

  private listed(): Listed {
    const from = [this.own.ordered, this.others.agents, this.filter, [...this.others.opened].join()];
    if (!this.latest?.from.every((source, at) => source === from[at])) this.latest = { from, ...this.list() };
    return this.latest;
  }

  private list(): Listed {
    const words = this.filter.toLowerCase().split(/\s+/).filter(Boolean);
    const matching = (all: AgentView[]) => (words.length > 0 ? all.filter((one) => this.matches(one, words)) : all);
    const row = (agent: AgentView, isOwn: boolean, isInBatch = false): Entry => {
      return { kind: "agent", id: agent.id, agent, isOwn, isInBatch };
    };
    const batchParents = new Set(this.others.batches.map(({ parent }) => parent));
    const others = Map.groupBy(matching(this.own.inOrder(this.others.agents)), ({ parent }) =>
      batchParents.has(parent) ? parent : "",
    );
    const tops = [
      ...matching(this.own.ordered).map((agent) => row(agent, true)),
      ...withAttemptsTogether(others.get("") ?? []).map((agent) => row(agent, false)),
      ...this.others.batches.toReversed().flatMap((batch): Entry[] => {
        const members = (others.get(batch.parent) ?? []).toSorted((a, b) => a.queuedAt - b.queuedAt);
        const isOpen = words.length > 0 || this.others.opened.has(batch.parent);
        const isShown = words.length === 0 || members.length > 0;
        return isShown ? [{ kind: "batch", id: batch.parent, batch, members, isOpen, isOwn: false }] : [];
      }),
    ];
    const inside = (top: Entry) => (top.kind === "batch" && top.isOpen ? top.members : []);
    return {
      entries: tops.flatMap((top) => [top, ...inside(top).map((agent) => row(agent, top.isOwn, true))]),
      agents: tops.flatMap(agentsOf),
    };
  }

  private matches(agent: AgentView, words: string[]): boolean {
    const { name, shortId, template, model, task, parent } = agent;
    const text = [name, this.own.statusOf(agent), template, model, task].join("\n").toLowerCase();
    // A number that is part of a name also occurs in many ids, so those match only from their start.
    const isIdStart = (word: string) => word.length >= 4 && (shortId.startsWith(word) || parent.startsWith(word));
    return words.every((word) => text.includes(word) || isIdStart(word));
  }
}
