// The machine's rules for each result: its stage, its cost, and whether it may start a turn.
import type { Action, Facts, OfferedResult, Result, Stage, State } from "./state.ts";

/** While other agents still run, a result waits this long for the next, so that they share one paid turn. */
export const GATHER_MS = 300;
const MAX_GATHER_MS = 1500;

/** One step of the machine while it is being worked out. `state` is the step's own copy. */
export interface Step {
  state: State;
  actions: Action[];
  facts: Facts;
  now: number;
}

const isWithPi = ({ kind }: Stage): boolean => kind === "given" || kind === "postponed";

function resultOf({ state, now }: Step, run: string): Result {
  return (
    state.results.get(run) ?? { stage: { kind: "absent" }, firstSeenAt: now, mayStartTurn: true, branch: "asking" }
  );
}

export function updateResults(step: Step, runs: string[], change: Partial<Result>): void {
  for (const run of runs) step.state.results.set(run, { ...resultOf(step, run), ...change });
}

export function runsIn(state: State, kind: Stage["kind"]): string[] {
  return [...state.results].filter(([, { stage }]) => stage.kind === kind).map(([run]) => run);
}

export function dueFor({ state }: Step, reader: OfferedResult["reader"]): string[] {
  const due = [...state.results].filter(([, { stage }]) => stage.kind === "due" && stage.reader === reader);
  return due.map(([run]) => run);
}

export function startsTurn(step: Step, runs: string[]): boolean {
  return runs.some((run) => resultOf(step, run).mayStartTurn);
}

/** How much longer the due results should wait for others. Zero or less: not at all. */
export function gatherDelay(step: Step): number {
  const due = dueFor(step, "model").map((run) => resultOf(step, run));
  const times = due.filter(({ mayStartTurn }) => mayStartTurn).map(({ firstSeenAt }) => firstSeenAt);
  if (times.length === 0 || step.facts.working === "nowhere") return 0;
  return Math.min(Math.max(...times) + GATHER_MS, Math.min(...times) + MAX_GATHER_MS) - step.now;
}

/** At a turn's end Pi has written all that it will write of what it was given. */
export function releaseUnrecorded(step: Step): void {
  const given = new Set(runsIn(step.state, "given"));
  updateResults(step, [...given], { stage: { kind: "absent" } });
  const runs = step.facts.offers.filter(({ run, isRecorded }) => given.has(run) && !isRecorded).map(({ run }) => run);
  if (runs.length > 0) step.actions.push({ type: "release", runs });
}

/** Unclaimed, a result that Pi already has could be fetched again by a wait. */
export function renewClaims({ state, actions }: Step): void {
  // An acknowledgement may be among the requests that are still to be repeated.
  const stages = ["given", "postponed", "recorded", "acknowledged"] as const;
  const runs = stages.flatMap((stage) => runsIn(state, stage));
  if (runs.length > 0) actions.push({ type: "renew claim", runs });
}

function nextStage(before: Stage, offer: OfferedResult, belongsHere: boolean, isSaved: boolean): Stage {
  if (offer.isRecorded) {
    const isDone = before.kind === "acknowledged" || (isSaved && !offer.hasUncountedCost);
    return { kind: isDone ? "acknowledged" : "recorded" };
  }
  if (isWithPi(before)) return before;
  return belongsHere ? { kind: "due", reader: offer.reader } : { kind: "held" };
}

function forgetWithdrawn({ state, facts }: Step): void {
  const offered = new Set(facts.offers.map(({ run }) => run));
  for (const [run, result] of state.results) {
    if (offered.has(run) || isWithPi(result.stage)) continue;
    // An offer comes back when this Pi owns the session again, or has found its supervisor again.
    const hasDecisions = !result.mayStartTurn || result.branch === "any";
    if (hasDecisions && result.stage.kind !== "acknowledged")
      state.results.set(run, { ...result, stage: { kind: "absent" } });
    else state.results.delete(run);
  }
}

/** Brings every result's stage in line with the facts, counts costs, and acknowledges what is safely stored. */
export function reconcile(step: Step): void {
  const { state, facts, actions } = step;
  const uncounted: string[] = [];
  const stored: string[] = [];
  forgetWithdrawn(step);
  for (const offer of facts.offers) {
    const { run } = offer;
    const before = resultOf(step, run);
    const belongsHere = offer.reader === "user" || before.branch === "any" || offer.isOnBranch;
    const stage = nextStage(before.stage, offer, belongsHere, facts.isSaved);
    const mayStartTurn = before.mayStartTurn && offer.deservesTurn && state.phase === "open" && stage.kind !== "held";
    state.results.set(run, { ...before, stage, mayStartTurn });

    // A result that is on its way in goes first. Its cost follows, still ahead of the acknowledgement.
    const isOnItsWay = !offer.isRecorded && belongsHere && (isWithPi(stage) || facts.parent === "idle");
    if (offer.hasUncountedCost && !isOnItsWay) uncounted.push(run);
    if (stage.kind === before.stage.kind) continue;
    if (stage.kind === "held") actions.push({ type: "announce held", agentName: offer.agentName });
    if (stage.kind === "acknowledged") stored.push(run);
  }
  if (uncounted.length > 0) actions.push({ type: "count costs", runs: uncounted });
  if (stored.length > 0) actions.push({ type: "acknowledge", runs: stored });
}
