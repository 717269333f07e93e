// The session's agents as the user sees them: the supervisor's roster, and which results are held.
import type { Delivery } from "../delivery/runner.ts";
import { isActive } from "../link/roster.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { AgentView } from "../protocol.ts";
import { type ShownStatus, shownStatus } from "./text.ts";

const LEAST_URGENT_FIRST: ShownStatus[] = ["taken over", "queued", "running", "asks", "held", "needs you"];

export class AgentList {
  private readonly supervisor: Supervisor;
  private readonly delivery: Delivery;
  /** Sorted when a frame needs it, and not at each of the many changes between two frames. */
  private sorted: AgentView[] | undefined;
  /** Runs whose question the user does not mean to answer. */
  private readonly dismissed = new Set<string>();

  constructor(supervisor: Supervisor, delivery: Delivery) {
    this.supervisor = supervisor;
    this.delivery = delivery;
    this.onChange(() => {
      this.sorted = undefined;
    });
  }

  /** All, as `inOrder` has them. It is the same array until something changes. */
  get ordered(): AgentView[] {
    this.sorted ??= this.inOrder(this.all);
    return this.sorted;
  }

  get all(): AgentView[] {
    return this.supervisor.roster.agents;
  }

  /** Undefined for an agent of another session. */
  get(id: string): AgentView | undefined {
    return this.supervisor.roster.get(id);
  }

  async refresh(): Promise<void> {
    await this.supervisor.ready;
    await this.supervisor.refreshRoster();
  }

  /** Returns a way to stop listening. */
  onChange(listener: () => void): () => void {
    this.supervisor.roster.on("change", listener);
    this.delivery.on("heldChange", listener);
    return () => {
      this.supervisor.roster.off("change", listener);
      this.delivery.off("heldChange", listener);
    };
  }

  statusOf(agent: AgentView): ShownStatus {
    if (agent.dialogs.length > 0) return "needs you";
    if (agent.takenOver) return "taken over";
    return !isActive(agent) && this.delivery.isHeld(agent) ? "held" : shownStatus(agent.status, agent);
  }

  /** What wants attention first; then active agents as they started, and settled ones from the latest. */
  inOrder(agents: AgentView[]): AgentView[] {
    return agents
      .map((agent) => ({ agent, urgency: this.urgencyOf(agent), endedAt: agent.endedAt ?? 0 }))
      .sort((a, b) => b.urgency - a.urgency || b.endedAt - a.endedAt || a.agent.queuedAt - b.agent.queuedAt)
      .map(({ agent }) => agent);
  }

  /** Whether it is at work, or waits for somebody. */
  isOutstanding(agent: AgentView): boolean {
    return this.urgencyOf(agent) >= 0;
  }

  private urgencyOf(agent: AgentView): number {
    const status = this.statusOf(agent);
    return status === "asks" && this.dismissed.has(agent.run) ? -1 : LEAST_URGENT_FIRST.indexOf(status);
  }

  /** Takes its question off the rail. It can still be answered. */
  dismissQuestion(agent: AgentView): void {
    this.dismissed.add(agent.run);
    this.supervisor.roster.emit("change");
  }

  /** False if the agent has no held result. */
  deliverHere(agent: AgentView): boolean {
    if (!this.delivery.isHeld(agent)) return false;
    this.delivery.deliverHere(agent);
    return true;
  }
}
