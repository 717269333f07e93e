// One instance of the extension in one Pi: Pi's run loop as far as delivery meets it, and the runner's part.
import type { advance } from "../../extension/delivery/machine.ts";
import { type Action, type Batch, type Facts, initialState, type Occurrence } from "../../extension/delivery/state.ts";
import type { ResultCard } from "../../extension/protocol.ts";
import type { Random } from "./random.ts";
import { check, Referee } from "./referee.ts";
import type { SimulatedSession } from "./session.ts";
import type { Run, SimulatedSupervisor } from "./supervisor.ts";

export type Machine = typeof advance;
type Delivery = Extract<Action, { type: "answer hook" }>["delivery"];

export interface Surroundings {
  machine: Machine;
  random: Random;
  session: SimulatedSession;
  supervisor: SimulatedSupervisor;
  clock: { now: number };
  isHeadless: boolean;
  log: unknown[];
}

type Phase =
  | { kind: "idle" | "compacting" | "responding" | "in wait tool" }
  /** In `before_agent_start`. For a user's prompt Pi still calls itself idle. */
  | { kind: "starting"; cause: "prompt" | string[] }
  | { kind: "tool returned"; runs: string[] }
  | { kind: "turn ending"; requestFollows: boolean }
  | { kind: "settling" };

const runsOf = (batch: Batch | undefined) => batch?.results.map(({ run }) => run) ?? [];

export class SimulatedPi {
  phase: Phase = { kind: "idle" };
  roster: Run[];
  timerAt: number | undefined;
  readonly referee: Referee;
  private readonly world: Surroundings;
  private state;
  private readonly inbox: Occurrence[] = [];
  private hook = { id: 0, isAnswered: true, delivery: undefined as Delivery };
  /** Messages that are to start a run once the present one is over. */
  private readonly postponed: string[][] = [];
  private isAborted = false;

  constructor(world: Surroundings, how: "open" | "reload") {
    this.world = world;
    this.referee = new Referee(world.session, world.supervisor.runs);
    this.state = initialState(how === "open" ? "opening" : "open");
    this.roster = world.supervisor.roster();
    if (how === "open")
      for (const { id, status } of this.roster) if (status !== "working") this.referee.silenced.add(id);
    this.dispatch({ type: "ownership gained" });
    this.dispatch({ type: "changed" });
    this.dispatch({ type: "opened", endedEarlier: [] });
  }

  get canProceed() {
    return this.hook.isAnswered && this.phase.kind !== "idle" && this.phase.kind !== "in wait tool";
  }

  prompt() {
    if (this.phase.kind === "idle") this.startRun("prompt");
  }

  pressEscape() {
    if (["responding", "in wait tool", "tool returned"].includes(this.phase.kind)) this.isAborted = true;
  }

  wantHere(run: Run) {
    this.referee.wantedAnywhere.add(run.id);
    this.dispatch({ type: "wanted here", runs: [run.id] });
  }

  readFrame() {
    const frame = this.world.supervisor.read();
    if (!frame) return;
    if ("roster" in frame) {
      this.roster = frame.roster;
      if (frame.isGreeting) this.world.supervisor.reconnect(() => this.dispatch({ type: "ownership gained" }));
      this.dispatch({ type: "changed" });
    } else if (frame.replyTo.op === "claim") {
      const results = frame.runs.map((run) => ({ run }) as ResultCard);
      this.dispatch({ type: "claimed", batch: { text: "", results } });
    } else if (frame.replyTo.op === "wait") {
      this.phase = { kind: "tool returned", runs: frame.runs };
      this.dispatch({ type: "tool returned", runs: frame.runs });
    }
  }

  /** Pi's next step. */
  proceed() {
    if (!this.canProceed) return;
    const { phase } = this;
    const { session, random } = this.world;
    const { delivery } = this.hook;
    this.hook.delivery = undefined;
    switch (phase.kind) {
      case "compacting":
        session.append("summary");
        this.phase = { kind: "idle" };
        break;
      case "starting":
        if (phase.cause === "prompt") session.append("prompt");
        else this.write(phase.cause, "model");
        this.write(runsOf(delivery?.batch), "model");
        this.requestResponse();
        break;
      case "responding":
        this.finishResponse();
        break;
      case "tool returned":
        // Another extension may replace a tool's result.
        if (random.percent(80)) this.write(phase.runs, "model");
        this.endTurn(true);
        break;
      case "turn ending":
      case "settling": {
        this.write(runsOf(delivery?.batch), "model");
        const goesOn = delivery?.startTurn || (phase.kind === "turn ending" && phase.requestFollows);
        if (goesOn && !this.isAborted) this.requestResponse();
        else if (phase.kind === "turn ending" && this.world.isHeadless && !this.isAborted) {
          this.phase = { kind: "settling" };
          this.dispatch({ type: "about to exit", hook: this.newHook() });
        } else this.endRun();
      }
    }
  }

  dispatch(occurrence: Occurrence) {
    if (this.inbox.push(occurrence) > 1) return;
    for (const next of this.inbox) {
      for (const run of this.missing()) if (!this.referee.belongsHere(run)) this.referee.silenced.add(run.id);
      const { machine, clock, log } = this.world;
      const { state, actions } = machine(this.state, { ...next, facts: this.facts() }, clock.now);
      this.state = state;
      log.push([next.type, this.phase.kind, ...actions]);
      for (const action of actions) this.perform(action);
    }
    this.inbox.length = 0;
  }

  /** Results that this Pi has heard of, and that its session lacks. */
  missing() {
    return this.roster.filter((run) => this.referee.isMissing(run));
  }

  private get isIdle() {
    return this.phase.kind === "idle" || (this.phase.kind === "starting" && this.phase.cause === "prompt");
  }

  private facts(): Facts {
    const { session, isHeadless } = this.world;
    const offered = this.roster.filter(({ status }) => status === "offered");
    const working = this.roster.filter(({ status, reader }) => status === "working" && reader === "model");
    const where = working.some(({ anchor }) => session.isOnBranch(anchor)) ? "here" : "elsewhere";
    const lacking = this.world.supervisor.runs.filter((run) => this.referee.isOnlyElsewhere(run));
    const busy = this.phase.kind === "compacting" ? "occupied" : "running";
    return {
      isOwner: true,
      isHeadless,
      onlyElsewhere: lacking.map(({ id }) => ({ text: "", results: [{ run: id } as ResultCard] })),
      isSaved: session.hasFile,
      parent: this.isIdle ? "idle" : busy,
      working: working.length > 0 ? where : "nowhere",
      offers: offered.map(({ id, anchor, reader, deservesTurn }) => ({
        run: id,
        agentName: id,
        reader,
        deservesTurn,
        isOnBranch: session.isOnBranch(anchor),
        isRecorded: session.count("results", id) > 0,
        hasUncountedCost: session.count("cost", id) === 0,
      })),
    };
  }

  private perform(action: Action) {
    const { session, supervisor, clock } = this.world;
    if (action.type === "acknowledge") this.referee.acknowledging(action.runs);
    switch (action.type) {
      case "claim":
      case "renew claim":
      case "release":
      case "acknowledge":
        supervisor.send({ op: action.type, runs: action.runs });
        break;
      case "count costs":
        this.referee.countingCosts(action.runs);
        session.append("cost", action.runs);
        this.dispatch({ type: "costs counted" });
        break;
      case "send to model":
        this.sendMessage(runsOf(action.batch), action.startTurn);
        break;
      case "repeat":
        check("nothing in Pi's queue", this.isIdle, `a result is repeated while Pi is ${this.phase.kind}`);
        this.referee.repeating(runsOf(action.batch));
        session.append("results", runsOf(action.batch));
        break;
      case "show to user":
        this.write(runsOf(action.batch), "user");
        this.dispatch({ type: "inserted", runs: runsOf(action.batch), askedForTurn: false });
        break;
      case "answer hook":
        this.answerHook(action.hook, action.delivery);
        break;
      case "set timer":
        this.timerAt = clock.now + action.afterMs;
    }
  }

  private sendMessage(runs: string[], startTurn: boolean) {
    check("nothing in Pi's queue", this.isIdle, `${runs} are sent while Pi is ${this.phase.kind}`);
    this.referee.decidingOnTurn(runs, startTurn, !this.world.isHeadless);
    if (!startTurn) this.write(runs, "model");
    else if (this.phase.kind === "idle") this.startRun(runs);
    else this.postponed.push(runs);
    this.dispatch({ type: "inserted", runs, askedForTurn: startTurn });
  }

  private answerHook(id: number, delivery: Delivery) {
    check("once only", id === this.hook.id && !this.hook.isAnswered, `hook ${id} is answered again`);
    this.hook = { id, isAnswered: true, delivery };
    if (this.phase.kind === "turn ending" && delivery)
      this.referee.decidingOnTurn(runsOf(delivery.batch), delivery.startTurn, !this.isAborted);
    if (this.phase.kind !== "settling") return;
    const awaited = this.roster.filter((run) => run.status === "working" || this.referee.isMissing(run));
    const left = awaited.filter((run) => run.reader === "model" && this.world.session.isOnBranch(run.anchor));
    check("nothing lost", delivery !== undefined || left.length === 0, "a headless Pi ends before its results");
  }

  private write(runs: string[], reader: Run["reader"]) {
    if (runs.length === 0) return;
    this.referee.writing(runs, reader);
    this.world.session.append("results", runs);
  }

  private newHook() {
    this.hook = { id: this.hook.id + 1, isAnswered: false, delivery: undefined };
    return this.hook.id;
  }

  private startRun(cause: "prompt" | string[]) {
    this.phase = { kind: "starting", cause };
    this.isAborted = false;
    this.dispatch({ type: "run starting", hook: this.newHook() });
  }

  private requestResponse() {
    this.referee.requestingResponse();
    this.phase = { kind: "responding" };
    this.dispatch({ type: "changed" });
  }

  private finishResponse() {
    const { session, supervisor, random } = this.world;
    session.append("response");
    if (this.isAborted || random.percent(65)) return this.endTurn(!this.isAborted && random.percent(25));
    this.phase = { kind: "in wait tool" };
    const ofBranch = this.roster.filter(({ reader, anchor }) => reader === "model" && session.isOnBranch(anchor));
    supervisor.send({ op: "wait", runs: ofBranch.map(({ id }) => id) });
  }

  private endTurn(requestFollows: boolean) {
    this.phase = { kind: "turn ending", requestFollows };
    const outcome = this.isAborted ? "broken off" : "completed";
    this.dispatch({ type: "turn ended", hook: this.newHook(), outcome, requestFollows });
  }

  private endRun() {
    this.phase = { kind: "idle" };
    if (this.isAborted) for (const { id } of this.missing()) this.referee.silenced.add(id);
    this.dispatch({ type: "run ended", aborted: this.isAborted });
    const next = this.postponed.shift();
    if (next) this.startRun(next);
  }
}
