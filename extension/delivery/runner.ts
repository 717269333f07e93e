// Runs the delivery machine inside Pi: turns Pi's and the supervisor's events into its events, and does what it asks.
import { EventEmitter } from "node:events";
import type {
  AgentBeforeSettleEvent,
  BeforeAgentStartEventResult,
  ExtensionCommandContext,
  TurnEndEvent,
  TurnEndEventResult,
} from "@earendil-works/pi-coding-agent";
import { keepMessageOrder } from "../child/message-order.ts";
import type { Session } from "../host/session.ts";
import { messageOf } from "../host/text.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { AgentView, ResultCard } from "../protocol.ts";
import { readFacts } from "./facts.ts";
import {
  Ledger,
  RESULT_TYPE,
  type ResultDetails,
  resultDetails,
  resultMessage,
  USAGE_KIND,
  usageNote,
} from "./ledger.ts";
import { Listeners } from "./listeners.ts";
import { advance } from "./machine.ts";
import { runsIn } from "./results.ts";
import { type Action, initialState, type Occurrence, type State } from "./state.ts";

type HookAnswer = Extract<Action, { type: "answer hook" }>["delivery"];

const runsOf = (results: { run: string }[]): string[] => results.map(({ run }) => run);

function atBoundary(event: TurnEndEvent | AgentBeforeSettleEvent, answer: HookAnswer): TurnEndEventResult | undefined {
  if (!answer) return undefined;
  return {
    entries: [...event.entries, { type: "custom_message", ...resultMessage(answer.batch) }],
    continue: event.continue || answer.startTurn,
  };
}

export class Delivery extends EventEmitter<{ heldChange: [] }> {
  readonly otherExtensions = new Listeners();
  private readonly session: Session;
  private readonly supervisor: Supervisor;
  private readonly ledger: Ledger;
  private state: State;
  /** Its first event is being handled. An action may cause the next, which must not overtake the other actions. */
  private readonly inbox: Occurrence[] = [];
  private readonly hooks = new Map<number, PromiseWithResolvers<HookAnswer>>();
  private lastHook = 0;
  private isReviewQueued = false;
  private timer: NodeJS.Timeout | undefined;

  /** After a reload the session is not opening anew, so what has ended meanwhile still starts a turn. */
  constructor(session: Session, supervisor: Supervisor, isReload: boolean) {
    super();
    this.session = session;
    this.supervisor = supervisor;
    this.ledger = new Ledger(session.ctx.sessionManager);
    this.state = initialState(isReload ? "open" : "opening");
    keepMessageOrder(session.pi);
    const { roster } = supervisor;
    roster.on("ownership", () => {
      if (roster.agents.length > 0) session.ifOpen(() => this.ledger.readFile());
      this.dispatch({ type: "ownership gained" });
    });
    roster.on("change", () => this.reviewOnceRead());
    session.onClose(() => {
      clearTimeout(this.timer);
      for (const { resolve } of this.hooks.values()) resolve(undefined);
    });
  }

  opened(): void {
    const { agents } = this.supervisor.roster;
    const recovering = runsOf(agents.filter((agent) => agent.recovering));
    const awaited = agents.flatMap((agent) => this.otherExtensions.awaited(agent));
    this.dispatch({ type: "opened", endedEarlier: [...recovering, ...awaited] });
  }

  /** Acknowledges what is recorded, and sends an idle parent what is due. */
  review(): void {
    this.dispatch({ type: "changed" });
  }

  /** Whether a result of this agent is held for another branch. */
  isHeld({ offers }: AgentView): boolean {
    return offers.some(({ run }) => this.state.results.get(run)?.stage.kind === "held");
  }

  deliverHere({ offers }: AgentView): void {
    this.dispatch({ type: "wanted here", runs: runsOf(offers) });
  }

  /** Notes that a tool is returning these results, and gives the details that will prove it in the session. */
  returnFromTool(results: ResultCard[]): ResultDetails {
    this.dispatch({ type: "tool returned", runs: runsOf(results) });
    return resultDetails(results);
  }

  async atRunStart(): Promise<BeforeAgentStartEventResult | undefined> {
    // Another Pi on this file may have been given a result meanwhile.
    this.session.ifOpen(() => this.ledger.readFile());
    const answer = await this.ask((hook) => ({ type: "run starting", hook }));
    return answer && { message: resultMessage(answer.batch) };
  }

  async atTurnEnd(event: TurnEndEvent, aborted: boolean): Promise<TurnEndEventResult | undefined> {
    const requestFollows = event.toolResults.length > 0 || event.context.pendingMessages.length > 0;
    const outcome = event.outcome === "completed" && !aborted ? "completed" : "broken off";
    return atBoundary(event, await this.ask((hook) => ({ type: "turn ended", hook, outcome, requestFollows })));
  }

  /** `pi -p` and `--mode json` end when the run settles, so the run is held until its results are answered. */
  async beforeSettle(event: AgentBeforeSettleEvent): Promise<TurnEndEventResult | undefined> {
    return event.outcome === "completed" ? atBoundary(event, await this.resultsBeforeExit()) : undefined;
  }

  /** The same for a command, which has no run to hold. */
  async afterCommand(ctx: ExtensionCommandContext): Promise<void> {
    const answer = await this.resultsBeforeExit();
    if (!answer) return;
    this.session.pi.sendMessage(resultMessage(answer.batch), { triggerTurn: true });
    await ctx.waitForIdle();
  }

  atRunEnd(aborted: boolean): void {
    this.dispatch({ type: "run ended", aborted });
  }

  private async resultsBeforeExit(): Promise<HookAnswer> {
    if (this.session.isClosed || this.session.ctx.hasUI) return undefined;
    return this.ask((hook) => ({ type: "about to exit", hook }));
  }

  /** Frames that arrive in one read are looked at together, so that their results share a message. */
  private reviewOnceRead(): void {
    if (this.isReviewQueued) return;
    this.isReviewQueued = true;
    queueMicrotask(() => {
      this.isReviewQueued = false;
      this.review();
    });
  }

  private async ask(question: (hook: number) => Occurrence): Promise<HookAnswer> {
    if (this.session.isClosed) return undefined;
    const [hook, answer] = [++this.lastHook, Promise.withResolvers<HookAnswer>()];
    this.hooks.set(hook, answer);
    this.dispatch(question(hook));
    return answer.promise.finally(() => this.hooks.delete(hook));
  }

  private dispatch(occurrence: Occurrence): void {
    if (this.inbox.push(occurrence) > 1) return;
    for (const next of this.inbox) this.session.ifOpen(() => this.handle(next));
    this.inbox.length = 0;
  }

  private handle(occurrence: Occurrence): void {
    const isRunStarting = occurrence.type === "run starting";
    const facts = readFacts(this.session, this.supervisor.roster, this.ledger, this.otherExtensions, isRunStarting);
    const heldBefore = runsIn(this.state, "held").join();
    const { state, actions } = advance(this.state, { ...occurrence, facts }, Date.now());
    this.state = state;
    for (const action of actions) {
      try {
        this.perform(action);
      } catch (error) {
        this.perform({ type: "warn undelivered", reason: messageOf(error) });
      }
    }
    if (runsIn(state, "held").join() !== heldBefore) this.emit("heldChange");
  }

  private perform(action: Action): void {
    const { session, supervisor } = this;
    switch (action.type) {
      case "claim":
        supervisor.claim(action.runs).then(
          ({ text, results }) => this.dispatch({ type: "claimed", batch: { text, results } }),
          (error: unknown) => this.dispatch({ type: "claim failed", reason: messageOf(error) }),
        );
        break;
      case "renew claim":
        supervisor.renewClaim(action.runs);
        break;
      case "release":
        supervisor.release(action.runs);
        break;
      case "acknowledge":
        supervisor.acknowledge(action.runs);
        break;
      case "count costs":
        this.countCosts(new Set(action.runs));
        this.dispatch({ type: "costs counted" });
        break;
      case "send to model":
        session.pi.sendMessage(resultMessage(action.batch), { triggerTurn: action.startTurn });
        this.dispatch({ type: "inserted", runs: runsOf(action.batch.results), askedForTurn: action.startTurn });
        break;
      case "repeat":
        session.pi.sendMessage(resultMessage(action.batch), { triggerTurn: false });
        break;
      case "show to user":
        // A custom entry is shown and saved, but never sent to the model.
        session.pi.appendEntry(RESULT_TYPE, resultDetails(action.batch.results));
        this.dispatch({ type: "inserted", runs: runsOf(action.batch.results), askedForTurn: false });
        break;
      case "answer hook":
        this.hooks.get(action.hook)?.resolve(action.delivery);
        break;
      case "announce held":
        session.notify(
          `The result of ${action.agentName} is held for the branch that asked. See /subagents.`,
          "warning",
        );
        break;
      case "warn undelivered":
        session.warnOnce(`A result could not be delivered yet, and is kept: ${action.reason}`);
        break;
      case "set timer":
        clearTimeout(this.timer);
        this.timer = setTimeout(() => this.review(), action.afterMs);
        if (this.state.exitHooks.length === 0) this.timer.unref();
    }
  }

  private countCosts(runs: Set<string>): void {
    for (const { name, provider, model, offers } of this.supervisor.roster.agents) {
      for (const { run, usage } of offers) {
        if (!runs.has(run)) continue;
        this.session.pi.appendUsage({ kind: USAGE_KIND, provider, model, usage, note: usageNote(name, run) });
      }
    }
  }
}
