// Which agents the Control Tower lists: of this session or of all, and of those the ones that match the filter.
import type { AgentView } from "../../protocol.ts";
import type { AgentList } from "../agent-list.ts";

export class Listing {
  private readonly agents: AgentList;
  /** Every word has to occur in an agent's name, id, status, template, model, task or parent. */
  filter = "";
  /** The agents of the other sessions, while those are listed too. */
  others: AgentView[] | undefined;
  private latest: { from: unknown[]; list: AgentView[] } | undefined;

  constructor(agents: AgentList) {
    this.agents = agents;
  }

  get list(): AgentView[] {
    const { agents, others, filter } = this;
    const from = [agents.ordered, others, filter];
    if (this.latest?.from.every((source, at) => source === from[at])) return this.latest.list;
    const all = others ? agents.inOrder([...agents.ordered, ...others]) : agents.ordered;
    const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
    this.latest = { from, list: words.length > 0 ? all.filter((agent) => this.matches(agent, words)) : all };
    return this.latest.list;
  }

  private matches(agent: AgentView, words: string[]): boolean {
    const { name, shortId, template, model, task, parent } = agent;
    const text = [name, this.agents.statusOf(agent), template, model, task].join("\n").toLowerCase();
    // A number that is part of a name also occurs in many ids, so those match only from their start.
    const isIdStart = (word: string) => word.length >= 4 && (shortId.startsWith(word) || parent.startsWith(word));
    return words.every((word) => text.includes(word) || isIdStart(word));
  }
}
