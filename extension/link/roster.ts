// The session's agents, as the supervisor last reported them. That stays true while it is away: nothing changes then.
import { EventEmitter } from "node:events";
import type { AgentView, Frame } from "../protocol.ts";

export type RosterFrame = Extract<
  Frame,
  { agents: unknown } | { agent: unknown } | { removed: unknown } | { owner: unknown }
>;

export const isActive = ({ status }: AgentView): boolean => status === "running" || status === "queued";

interface RosterEvents {
  change: [];
  /** A change that leaves at least one agent. */
  populated: [];
  /** This Pi has gained the right to deliver. Comes before `change`. */
  ownership: [];
}

export class Roster extends EventEmitter<RosterEvents> {
  /** Whether this Pi has the right to deliver. Any other Pi on the same session only watches. */
  isOwner = false;
  /** How often a supervisor has sent all agents, as each does at first. */
  snapshots = 0;
  private readonly byId = new Map<string, AgentView>();

  get agents(): AgentView[] {
    return [...this.byId.values()];
  }

  get(id: string): AgentView | undefined {
    return this.byId.get(id);
  }

  update(frames: RosterFrame[]): void {
    for (const frame of frames) {
      if ("agents" in frame) {
        this.snapshots++;
        this.isOwner = false;
        this.byId.clear();
        for (const agent of frame.agents) this.byId.set(agent.id, agent);
      } else if ("agent" in frame) this.byId.set(frame.agent.id, frame.agent);
      else if ("removed" in frame) this.byId.delete(frame.removed);
      else this.isOwner = frame.owner;
    }
    if (frames.some((frame) => "owner" in frame && frame.owner)) this.emit("ownership");
    this.emit("change");
    if (this.byId.size > 0) this.emit("populated");
  }

  clear(): void {
    this.byId.clear();
    this.emit("change");
  }
}
