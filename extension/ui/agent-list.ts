// The session's agents as the user sees them: the supervisor's roster, and which results are held.
import type { Delivery } from "../delivery/runner.ts";
import { isActive } from "../link/roster.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { AgentView } from "../protocol.ts";
import type { ShownStatus } from "./text.ts";

const LEAST_URGENT_FIRST: ShownStatus[] = ["queued", "running", "held", "needs you"];

export class AgentList {
  private readonly supervisor: Supervisor;
  private readonly delivery: Delivery;

  constructor(supervisor: Supervisor, delivery: Delivery) {
    this.supervisor = supervisor;
    this.delivery = delivery;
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
    return !isActive(agent) && this.delivery.isHeld(agent) ? "held" : agent.status;
  }

  /** What wants attention first; then active agents as they started, and settled ones from the latest. */
  inOrder(agents: AgentView[]): AgentView[] {
    const urgency = (agent: AgentView) => LEAST_URGENT_FIRST.indexOf(this.statusOf(agent));
    return agents.toSorted(
      (a, b) => urgency(b) - urgency(a) || (b.endedAt ?? 0) - (a.endedAt ?? 0) || a.queuedAt - b.queuedAt,
    );
  }

  /** False if the agent has no held result. */
  deliverHere(agent: AgentView): boolean {
    if (!this.delivery.isHeld(agent)) return false;
    this.delivery.deliverHere(agent);
    return true;
  }
}
