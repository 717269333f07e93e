// One session's side of the bus: does what other extensions ask, and tells them when runs start and end.
import { setTimeout as sleep } from "node:timers/promises";
import type { Delivery } from "../delivery/runner.ts";
import type { Session } from "../host/session.ts";
import { messageOf } from "../host/text.ts";
import { isActive } from "../link/roster.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { AgentView, Offer, RunReport } from "../protocol.ts";
import { type BusRequest, PLAIN_TYPE, readSpawn } from "./options.ts";

/** Stored in users' sessions, so that such an agent is still known after a reload. */
const STARTED_TYPE = "offshoot-bus-agent";
/** The protocol gives a listener this long to consume a result that it has just heard of. */
const CONSUME_MS = 200;

/** An agent as the extension that started it knows it. */
interface Identity {
  id: string;
  type: string;
  description: string;
}

function startedEarlier({ ctx }: Session): Identity[] {
  const entries = ctx.sessionManager.getEntries();
  return entries.flatMap((entry) =>
    entry.type === "custom" && entry.customType === STARTED_TYPE ? [entry.data as Identity] : [],
  );
}

function endPayload(identity: Identity, { usage }: Offer, report: RunReport): object {
  const { input, output, cacheWrite } = usage;
  return {
    ...identity,
    status: report.ending,
    result: report.answer,
    error: report.error ?? undefined,
    durationMs: report.durationMs,
    tokens: { input, output, total: input + output + cacheWrite },
    usage,
  };
}

export class Bus {
  private readonly session: Session;
  private readonly supervisor: Supervisor;
  private readonly delivery: Delivery;
  private readonly everyoneListens: Promise<void>;
  private readonly identities = new Map<string, Identity>();
  private readonly startsTold = new Set<string>();
  private readonly endsTold = new Set<string>();

  constructor(session: Session, supervisor: Supervisor, delivery: Delivery, everyoneListens: Promise<void>) {
    this.session = session;
    this.supervisor = supervisor;
    this.delivery = delivery;
    this.everyoneListens = everyoneListens;
    for (const identity of startedEarlier(session)) this.adopt(identity);
    supervisor.roster.on("change", () => this.tellWhatIsNew());
  }

  async spawn(request: BusRequest): Promise<{ id: string }> {
    const { type, description, name, message, options, signal } = readSpawn(request, this.session.ctx.cwd);
    signal?.throwIfAborted();
    const { agent } = await this.supervisor.spawn({ call: "", name, message, options, by: "user" });
    const identity = { id: agent.id, type, description };
    this.adopt(identity);
    this.session.ifOpen(() => this.session.pi.appendEntry(STARTED_TYPE, identity));
    if (signal) this.stopOnAbort(agent, signal);
    return { id: agent.id };
  }

  async stop(request: BusRequest): Promise<void> {
    await this.supervisor.refreshRoster();
    const agent = this.find(request);
    if (!agent) throw new Error("Agent not found");
    if (!isActive(agent)) throw new Error("Agent is not running");
    await this.supervisor.stop(agent.id, "user");
  }

  /** The caller has shown the model this result. The session still gets it, for the user alone. */
  consume(request: BusRequest): void {
    const agent = this.find(request);
    // A question is no result, and only the model can answer it.
    if (!agent || isActive(agent) || agent.question !== null) throw new Error("Agent not found or still running");
    this.delivery.otherExtensions.consume(agent.run);
    this.delivery.review();
  }

  private find({ agentId }: BusRequest): AgentView | undefined {
    const agents = this.supervisor.roster.agents.filter((agent) => !agent.private);
    return agents.find(({ id, name }) => agentId === id || agentId === name || agentId === `@${name}`);
  }

  private adopt(identity: Identity): void {
    this.identities.set(identity.id, identity);
    this.delivery.otherExtensions.goFirstFor(identity.id);
  }

  private identityOf({ id, template, name }: AgentView): Identity {
    return this.identities.get(id) ?? { id, type: template ?? PLAIN_TYPE, description: name };
  }

  private stopOnAbort({ id, run }: AgentView, signal: AbortSignal): void {
    const stop = () => {
      const latestRun = this.supervisor.roster.get(id)?.run ?? run;
      if (this.session.isClosed || this.endsTold.has(run) || latestRun !== run) return;
      this.supervisor.stop(id, "user").catch((error: unknown) => this.session.warnOnce(messageOf(error)));
    };
    if (signal.aborted) stop();
    else signal.addEventListener("abort", stop, { once: true });
  }

  private tellWhatIsNew(): void {
    const { agents, isOwner } = this.supervisor.roster;
    // Of two Pis on one session, only one may act on a result.
    if (!isOwner) return;
    for (const agent of agents.filter((agent) => !agent.private)) {
      if (agent.status === "running" && !this.startsTold.has(agent.run)) void this.tellStart(agent);
      for (const offer of agent.offers) if (!this.endsTold.has(offer.run)) void this.tellEnd(agent, offer);
    }
  }

  private async tellStart(agent: AgentView): Promise<void> {
    this.startsTold.add(agent.run);
    await this.everyoneListens;
    // The reply to the spawn goes first, since it gives the caller the id.
    setImmediate(() => this.emit("started", this.identityOf(agent)));
  }

  private async tellEnd(agent: AgentView, offer: Offer): Promise<void> {
    this.endsTold.add(offer.run);
    try {
      await this.everyoneListens;
      const report = await this.supervisor.report(offer.run);
      if (report.ending === "question") return;
      const event = report.ending === "completed" ? "completed" : "failed";
      this.emit(event, endPayload(this.identityOf(agent), offer, report));
      if (this.identities.has(agent.id)) await sleep(CONSUME_MS);
    } catch (error) {
      if (this.identities.has(agent.id))
        this.session.warnOnce(`The extension that started ${agent.name} was not told of its end: ${messageOf(error)}`);
    } finally {
      this.delivery.otherExtensions.finishWith(offer.run);
      if (this.identities.has(agent.id)) this.delivery.review();
    }
  }

  private emit(event: string, payload: object): void {
    this.session.ifOpen(() => this.session.pi.events.emit(`subagents:${event}`, payload));
  }
}
