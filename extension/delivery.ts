// Puts each offered result into the session, once, on the branch that asked for it. Results never enter Pi's
// message queue, which Esc empties: a busy parent gets them at a turn boundary, and an idle one at once.
import type {
  AgentBeforeSettleEvent,
  BeforeAgentStartEventResult,
  ExtensionAPI,
  ExtensionCommandContext,
  TurnEndEvent,
  TurnEndEventResult,
} from "@earendil-works/pi-coding-agent";
import { messageOf } from "./binary.ts";
import { Ledger, RESULT_TYPE, type ResultDetails, USAGE_KIND, usageNote } from "./ledger.ts";
import type { Parent } from "./parent.ts";
import type { AgentView, Offer, Reply } from "./protocol.ts";

/** While other agents still run, a result waits this long for the next, so that they share one paid turn. */
const GATHER_MS = 300;
const MAX_GATHER_MS = 1500;
/** Pi has no event for the moment at which it is idle again after a compaction or a branch summary. */
const RECHECK_MS = 50;

type Waiting = Offer & { agent: AgentView; since: number };
interface Batch {
  message: { customType: string; content: string; display: true; details: ResultDetails };
  runs: string[];
  wake: boolean;
}

export class Delivery {
  /** Results whose request is on another branch. */
  held: Waiting[] = [];
  /** Results that are due here and not yet in the session. */
  due: Waiting[] = [];
  private readonly parent: Parent;
  private readonly ledger: Ledger;
  private readonly firstSeen = new Map<string, number>();
  /** Runs that start no turn. */
  private readonly quiet = new Set<string>();
  /** Runs that the user has called to this branch. */
  private readonly called = new Set<string>();
  /** Runs that Pi has been given and has not recorded yet; true if Pi has put that off until after another run. */
  private readonly handed = new Map<string, boolean>();
  private readonly acknowledging = new Set<string>();
  private opening: boolean;
  private lastClaim: Promise<unknown> = Promise.resolve();
  private sending = false;
  private timer: NodeJS.Timeout | undefined;

  /** `opening`: what is already waiting is recorded without a turn. */
  constructor(parent: Parent, opening: boolean) {
    this.parent = parent;
    this.ledger = new Ledger(parent.ctx.sessionManager);
    this.opening = opening;
  }

  opened(): void {
    // Runs that a dead supervisor took along are reported a moment later, but ended before the session opened.
    if (this.opening)
      for (const agent of this.parent.agents) if (agent.activity === "recovering") this.quiet.add(agent.run);
    this.opening = false;
  }

  takeOver(): void {
    if (this.parent.agents.some(({ offers }) => offers.length > 0)) this.ledger.readFile();
  }

  holds({ id }: AgentView): boolean {
    return this.held.some(({ agent }) => agent.id === id);
  }

  callHere(agent: AgentView): void {
    for (const { run } of agent.offers) this.called.add(run);
    this.parent.changed();
  }

  /** The runs, ended or not, that belong to other branches. */
  elsewhere(): string[] {
    const isHere = this.ledger.branchTest();
    const runs = this.parent.agents.flatMap((agent) => (agent.endedAt ? agent.offers : [agent, ...agent.offers]));
    return runs.filter(({ anchors }) => !isHere(anchors)).map(({ run }) => run);
  }

  /** Notes that Pi is being given these results, and returns the details that will prove it. */
  hand(reply: Reply): ResultDetails {
    for (const { run } of reply.results) this.handed.set(run, false);
    this.sort();
    return { offshootResults: reply.results };
  }

  /** Acknowledges what is recorded, and sends an idle parent what is due. */
  review(): void {
    this.sort();
    clearTimeout(this.timer);
    if (this.sending || this.due.length === 0) return;
    const isForUser = this.due.some(({ agent }) => agent.private);
    if (!isForUser && this.parent.run) return;
    const delay = isForUser ? 0 : this.parent.ctx.isIdle() ? this.gatherDelay() : RECHECK_MS;
    if (delay > 0) {
      this.timer = setTimeout(() => this.parent.changed(), delay).unref();
      return;
    }
    this.sending = true;
    (isForUser ? this.showUser() : this.sendIdle()).then(
      (sent) => {
        this.sending = false;
        // Nothing was to be had: another request holds it, and may yet give it back.
        if (sent) this.parent.changed();
        else this.timer = setTimeout(() => this.parent.changed(), GATHER_MS).unref();
      },
      (error: unknown) => {
        this.sending = false;
        this.parent.warn(`A result could not be delivered yet, and is kept: ${messageOf(error)}`);
      },
    );
  }

  async atRunStart(): Promise<BeforeAgentStartEventResult | undefined> {
    const batch = await this.claim();
    return batch && { message: batch.message };
  }

  async atTurnEnd(event: TurnEndEvent, aborted: boolean): Promise<TurnEndEventResult | undefined> {
    this.releaseUnrecorded();
    const goesOn = event.toolResults.length > 0 || event.context.pendingMessages.length > 0;
    const mayWake = event.outcome === "completed" && !aborted;
    // With no request to come, results may as well be gathered. `pi -p` must also end on the model's own message.
    if (!goesOn && (this.isHeadless() || (mayWake && (this.gatherDelay() > 0 || !this.due.some(this.wakes))))) return;
    const batch = await this.claim();
    return batch && join(event, batch, mayWake && batch.wake);
  }

  /** `pi -p` and `--mode json` end when the run settles, so the run is held until its results are answered. */
  async beforeSettle(event: AgentBeforeSettleEvent): Promise<TurnEndEventResult | undefined> {
    const batch = this.isHeadless() && event.outcome === "completed" ? await this.nextBatch() : undefined;
    return batch && join(event, batch, true);
  }

  /** The same for a command, which has no run to hold. */
  async afterCommand(ctx: ExtensionCommandContext): Promise<void> {
    const batch = this.isHeadless() ? await this.nextBatch() : undefined;
    if (!batch) return;
    this.parent.pi.sendMessage(batch.message, { triggerTurn: true });
    await ctx.waitForIdle();
  }

  atRunEnd(aborted: boolean): void {
    this.releaseUnrecorded();
    if (aborted) for (const { run } of this.due) this.quiet.add(run);
    this.parent.changed();
  }

  private isHeadless(): boolean {
    return !this.parent.ctx.hasUI;
  }

  private readonly wakes = ({ run, wake }: Offer): boolean => wake && !this.quiet.has(run);

  private sort(): void {
    const { agents, client, ctx } = this.parent;
    const offers = client.owner ? agents.flatMap((agent) => agent.offers.map((offer) => ({ ...offer, agent }))) : [];
    const heldBefore = this.held;
    this.held = [];
    this.due = [];
    if (offers.length === 0) return;
    const [recorded, isHere, done] = [this.ledger.recorded(), this.ledger.branchTest(), [] as string[]];
    for (const offer of offers) {
      const { run, agent } = offer;
      const waiting = { ...offer, since: this.firstSeen.get(run) ?? Date.now() };
      this.firstSeen.set(run, waiting.since);
      if (this.opening) this.quiet.add(run);
      const isRecorded = recorded.results.has(run);
      const belongsHere = agent.private || this.called.has(run) || isHere(offer.anchors);
      // A result that is on its way in goes first. Its cost follows, still ahead of the acknowledgement.
      const isOnItsWay = !isRecorded && belongsHere && (this.handed.has(run) || ctx.isIdle());
      if (!isOnItsWay && !recorded.usageNotes.has(usageNote(agent.name, run))) this.countCost(waiting);
      if (isRecorded) {
        this.handed.delete(run);
        if (this.ledger.isSaved() && !this.acknowledging.has(run)) done.push(run);
      } else if (belongsHere) {
        if (!this.handed.has(run)) this.due.push(waiting);
      } else if (!this.handed.has(run)) {
        this.held.push(waiting);
        this.quiet.add(run);
        if (!heldBefore.some((held) => held.run === run))
          this.parent.say(`The result of ${agent.name} is held for the branch that asked. See /subagents.`, "warning");
      }
    }
    for (const run of done) this.acknowledging.add(run);
    if (done.length > 0) client.tell({ op: "acknowledge", runs: done });
  }

  private countCost({ run, agent: { name, provider, model }, usage }: Waiting): void {
    // Pi has had appendUsage since 1.8.0.
    const pi: Partial<ExtensionAPI> = this.parent.pi;
    if (usage.totalTokens > 0 || usage.cost.total > 0)
      pi.appendUsage?.({ kind: USAGE_KIND, provider, model, usage, note: usageNote(name, run) });
  }

  /** At a turn's end Pi has written all that it will write of what it was handed. */
  private releaseUnrecorded(): void {
    this.sort();
    const offered = new Set(this.parent.agents.flatMap(({ offers }) => offers.map(({ run }) => run)));
    const runs = [...this.handed].filter(([, putOff]) => !putOff).map(([run]) => run);
    this.release(runs, offered);
  }

  private release(runs: string[], offered = new Set(runs)): void {
    for (const run of runs) this.handed.delete(run);
    if (runs.some((run) => offered.has(run))) this.parent.client.tell({ op: "release", runs });
    this.sort();
  }

  private gatherDelay(): number {
    const times = this.due.filter(this.wakes).map(({ since }) => since);
    if (times.length === 0 || !this.parent.agents.some((agent) => !agent.endedAt && !agent.private)) return 0;
    return Math.min(Math.max(...times) + GATHER_MS, Math.min(...times) + MAX_GATHER_MS) - Date.now();
  }

  /** One at a time, so that each sees what the one before gave back. `stillFits` is asked just before use. */
  private claim(forUser = false, stillFits = () => true): Promise<Batch | undefined> {
    const claim = async (): Promise<Batch | undefined> => {
      if (this.parent.closed) return undefined;
      this.sort();
      const wanted = this.due.filter(({ agent }) => agent.private === forUser);
      if (wanted.length === 0) return undefined;
      const reply = await this.parent.client.request({ op: "claim", runs: wanted.map(({ run }) => run) });
      const runs = reply.results.map(({ run }) => run);
      if (this.parent.closed || runs.length === 0) return undefined;
      this.sort();
      if (!stillFits() || !runs.every((run) => this.due.some((due) => due.run === run))) {
        this.release(runs);
        return undefined;
      }
      const wake = wanted.some(this.wakes);
      return {
        message: { customType: RESULT_TYPE, content: reply.text, display: true, details: this.hand(reply) },
        runs,
        wake,
      };
    };
    const batch = this.lastClaim.then(claim, claim);
    this.lastClaim = batch;
    return batch;
  }

  private async sendIdle(): Promise<boolean> {
    const { pi, ctx } = this.parent;
    const batch = await this.claim(false, () => ctx.isIdle());
    if (!batch || this.parent.closed) return false;
    if (!ctx.isIdle()) {
      this.release(batch.runs);
      return false;
    }
    const triggerTurn = batch.wake && !this.isHeadless();
    pi.sendMessage(batch.message, { triggerTurn });
    if (triggerTurn && ctx.isIdle()) for (const run of batch.runs) this.handed.set(run, true);
    return true;
  }

  /** A custom entry is shown and saved, but never sent to the model. */
  private async showUser(): Promise<boolean> {
    const batch = await this.claim(true);
    if (batch && !this.parent.closed) this.parent.pi.appendEntry(RESULT_TYPE, batch.message.details);
    return batch !== undefined;
  }

  /** Waits for results; undefined once no more can come. */
  private async nextBatch(): Promise<Batch | undefined> {
    const { parent } = this;
    this.sending = true;
    try {
      while (!parent.closed && parent.client.owner) {
        this.sort();
        const elsewhere = this.elsewhere();
        const working = parent.agents.some(
          (agent) => !agent.endedAt && !agent.private && !elsewhere.includes(agent.run),
        );
        const delay = this.gatherDelay();
        const change = nextChange(parent, delay);
        const batch = delay > 0 ? undefined : await this.claim();
        if (batch || (!working && delay <= 0)) return batch;
        await change;
      }
      return undefined;
    } finally {
      this.sending = false;
    }
  }
}

function join(event: TurnEndEvent | AgentBeforeSettleEvent, { message }: Batch, wake: boolean): TurnEndEventResult {
  return { entries: [...event.entries, { type: "custom_message", ...message }], continue: event.continue || wake };
}

function nextChange(parent: Parent, atMostMs: number): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      parent.observers.delete(done);
      resolve();
    };
    const timer = atMostMs > 0 ? setTimeout(done, atMostMs) : undefined;
    parent.observers.add(done);
  });
}
