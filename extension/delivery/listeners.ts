// An extension that has started an agent hears of its result before the model does, and may take it over.
import type { AgentView } from "../protocol.ts";

export class Listeners {
  private readonly agents = new Set<string>();
  private readonly finished = new Set<string>();
  private readonly consumed = new Set<string>();

  /** From now on, each result of this agent waits for `finishWith` or `consume`. */
  goFirstFor(agent: string): void {
    this.agents.add(agent);
  }

  finishWith(run: string): void {
    this.finished.add(run);
  }

  consume(run: string): void {
    this.consumed.add(run);
  }

  hasConsumed(run: string): boolean {
    return this.consumed.has(run);
  }

  /** The results of this agent that the model may not have yet. */
  awaited({ id, offers }: AgentView): string[] {
    if (!this.agents.has(id)) return [];
    return offers.map(({ run }) => run).filter((run) => !this.finished.has(run) && !this.consumed.has(run));
  }

  /** The agent as delivery is to see it. While a result is awaited, it still counts as working. */
  hideAwaited(agent: AgentView): AgentView {
    const awaited = this.awaited(agent);
    if (awaited.length === 0) return agent;
    return { ...agent, endedAt: null, offers: agent.offers.filter(({ run }) => !awaited.includes(run)) };
  }
}
