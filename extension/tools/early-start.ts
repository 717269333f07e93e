// Tells the supervisor of a spawn call while the model is still writing it, so that the child boots meanwhile.
import type { MessageUpdateEvent } from "@earendil-works/pi-coding-agent";
import type { Supervisor } from "../link/supervisor.ts";
import { spawnAgent, spawnOptions } from "./spawn-agent.ts";

export class EarlyStart {
  private readonly supervisor: Supervisor;
  /** By call id: the options that were last announced. */
  private readonly announced = new Map<string, string>();
  private lastTold: Promise<unknown> = Promise.resolve();

  constructor(supervisor: Supervisor) {
    this.supervisor = supervisor;
  }

  observe({ assistantMessageEvent: event }: MessageUpdateEvent): void {
    if (event.type !== "toolcall_start" && event.type !== "toolcall_delta" && event.type !== "toolcall_end") return;
    const call = event.partial.content[event.contentIndex];
    if (call?.type !== "toolCall" || call.name !== spawnAgent.name) return;
    // The last value may be half-written.
    const written = Object.entries(call.arguments ?? {}).slice(0, event.type === "toolcall_end" ? undefined : -1);
    const options = spawnOptions(Object.fromEntries(written));
    if (this.announced.get(call.id) === JSON.stringify(options)) return;
    this.announced.set(call.id, JSON.stringify(options));
    this.tell(() => this.supervisor.anticipateSpawn(call.id, options));
  }

  /** In order, so that nothing starts after it was abandoned. Whatever is wrong is reported by the call itself. */
  private tell(request: () => Promise<unknown>): void {
    this.lastTold = this.lastTold.then(request).catch(() => {});
  }

  abandon(): void {
    if (this.announced.size > 0) this.tell(() => this.supervisor.abandonAnticipated());
    this.announced.clear();
  }
}
