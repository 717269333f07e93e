// Decides how each offered result gets into the session: once, and on the branch that asked for it. Results never
// enter Pi's message queue, which Esc empties: a busy parent gets them at a turn boundary, and an idle one at once.
// The machine is pure. `runner.ts` tells it what happened and does what it asks; the tests do the same in simulation.
import {
  dueFor,
  GATHER_MS,
  gatherDelay,
  reconcile,
  releaseUnrecorded,
  renewClaims,
  runsIn,
  type Step,
  startsTurn,
  updateResults,
} from "./results.ts";
import type { Action, Batch, Event, Purpose, State } from "./state.ts";

/** Pi has no event for the moment at which it is idle again after a compaction or a branch summary. */
const RECHECK_MS = 50;

export function advance(before: State, event: Event, now: number): { state: State; actions: Action[] } {
  const state = { ...before, results: new Map(before.results) };
  const step: Step = { state, actions: [], facts: event.facts, now };
  noteEvent(step, event);
  reconcile(step);
  repeatOnThisBranch(step, event);
  react(step, event);
  claimForQueued(step);
  return { state, actions: step.actions };
}

/** What an event says about single results. */
function noteEvent(step: Step, event: Event): void {
  switch (event.type) {
    case "opened":
      if (step.state.phase === "opening") {
        const offered = step.facts.offers.map(({ run }) => run);
        updateResults(step, [...offered, ...event.endedEarlier], { mayStartTurn: false });
      }
      step.state.phase = "open";
      break;
    case "turn ended":
    case "run ended":
      releaseUnrecorded(step);
      break;
    case "tool returned":
      updateResults(step, event.runs, { stage: { kind: "given" } });
      break;
    case "wanted here":
      updateResults(step, event.runs, { branch: "any" });
      break;
    case "inserted":
      if (event.askedForTurn && step.facts.parent === "idle")
        updateResults(step, event.runs, { stage: { kind: "postponed" } });
  }
}

/** After /tree, or where a second Pi has gone its own way, the model would wait for a result that never comes. */
function repeatOnThisBranch({ facts, actions }: Step, event: Event): void {
  if (facts.parent === "idle" || event.type === "run starting")
    for (const batch of facts.onlyElsewhere) actions.push({ type: "repeat", batch });
  else if (facts.onlyElsewhere.length > 0) actions.push({ type: "set timer", afterMs: RECHECK_MS });
}

function react(step: Step, event: Event): void {
  const { state } = step;
  switch (event.type) {
    case "ownership gained":
      renewClaims(step);
      break;
    case "run starting":
      state.queued = [...state.queued, { kind: "boundary", hook: event.hook, mayContinue: false }];
      break;
    case "turn ended":
      atTurnEnd(step, event);
      break;
    case "run ended":
      // The user has pressed Esc, and wants no further turn.
      if (event.aborted) updateResults(step, runsIn(state, "due"), { mayStartTurn: false });
      deliverDue(step);
      break;
    case "about to exit":
      state.exitHooks = [...state.exitHooks, event.hook];
      deliverDue(step);
      break;
    case "claimed":
      useClaim(step, event.batch);
      break;
    case "claim failed":
      failClaim(step, event.reason);
      break;
    case "changed":
    case "opened":
    case "wanted here":
    case "inserted":
      deliverDue(step);
  }
}

function atTurnEnd(step: Step, { hook, outcome, requestFollows }: Extract<Event, { type: "turn ended" }>): void {
  const mayContinue = outcome === "completed";
  const isWorthTurnNow = gatherDelay(step) <= 0 && startsTurn(step, dueFor(step, "model"));
  // With no request to come, results may as well be gathered. `pi -p` must also end on the model's own message.
  const canWait = !requestFollows && (step.facts.isHeadless || (mayContinue && !isWorthTurnNow));
  if (canWait) step.actions.push({ type: "answer hook", hook });
  else step.state.queued = [...step.state.queued, { kind: "boundary", hook, mayContinue }];
}

/** Starts whatever needs no turn boundary. */
function deliverDue(step: Step): void {
  const { state, facts } = step;
  if (state.claiming) return;
  if (state.exitHooks.length > 0) serveExitHooks(step);
  else if (dueFor(step, "user").length > 0) claim(step, { kind: "user" });
  else if (dueFor(step, "model").length > 0 && facts.parent !== "running") {
    const afterMs = facts.parent === "idle" ? gatherDelay(step) : RECHECK_MS;
    if (afterMs > 0) step.actions.push({ type: "set timer", afterMs });
    else claim(step, { kind: "idle parent" });
  }
}

/** Keeps a headless Pi waiting until there are results, or no more can come. */
function serveExitHooks(step: Step): void {
  const { state, facts, actions } = step;
  const [hook] = state.exitHooks;
  const afterMs = gatherDelay(step);
  if (afterMs > 0) actions.push({ type: "set timer", afterMs });
  else if (hook !== undefined && dueFor(step, "model").length > 0) claim(step, { kind: "exit", hook });
  else if (!facts.isOwner || facts.working !== "here") {
    for (const waiting of state.exitHooks) actions.push({ type: "answer hook", hook: waiting });
    state.exitHooks = [];
  }
}

function claimForQueued(step: Step): void {
  const { state } = step;
  while (!state.claiming) {
    const [next, ...rest] = state.queued;
    if (!next) return;
    state.queued = rest;
    if (dueFor(step, "model").length > 0) claim(step, next);
    else if ("hook" in next) step.actions.push({ type: "answer hook", hook: next.hook });
  }
}

const readerOf = ({ kind }: Purpose): "user" | "model" => (kind === "user" ? "user" : "model");

function claim(step: Step, purpose: Purpose): void {
  step.state.claiming = purpose;
  step.actions.push({ type: "claim", runs: dueFor(step, readerOf(purpose)) });
}

function endClaim({ state }: Step): Purpose | undefined {
  const purpose = state.claiming;
  state.claiming = undefined;
  return purpose;
}

function dropExitHook({ state }: Step, hook: number): void {
  state.exitHooks = state.exitHooks.filter((waiting) => waiting !== hook);
}

function useClaim(step: Step, batch: Batch): void {
  const { facts, actions } = step;
  const purpose = endClaim(step);
  if (!purpose) return;
  const runs = batch.results.map(({ run }) => run);
  // The branch may have changed, or a run may have begun, while the claim was under way.
  const due = new Set(dueFor(step, readerOf(purpose)));
  const stillFits = runs.every((run) => due.has(run)) && (purpose.kind !== "idle parent" || facts.parent === "idle");
  if (runs.length === 0 || !stillFits) {
    if (runs.length > 0) actions.push({ type: "release", runs });
    goWithout(step, purpose);
    return;
  }

  updateResults(step, runs, { stage: { kind: "given" } });
  const startTurn = startsTurn(step, runs);
  if (purpose.kind === "user") actions.push({ type: "show to user", batch });
  else if (purpose.kind === "idle parent")
    actions.push({ type: "send to model", batch, startTurn: startTurn && !facts.isHeadless });
  else {
    const delivery = { batch, startTurn: purpose.kind === "exit" || (purpose.mayContinue && startTurn) };
    dropExitHook(step, purpose.hook);
    actions.push({ type: "answer hook", hook: purpose.hook, delivery });
    lookAgainIfNeeded(step, RECHECK_MS);
  }
}

/** Nothing was to be had: another request holds it and may yet give it back, or it no longer fits. */
function goWithout(step: Step, purpose: Purpose): void {
  if (purpose.kind === "boundary") step.actions.push({ type: "answer hook", hook: purpose.hook });
  lookAgainIfNeeded(step, GATHER_MS);
}

/** A change that came during the claim was passed over. */
function lookAgainIfNeeded({ state, actions }: Step, afterMs: number): void {
  if (runsIn(state, "due").length > 0 || state.exitHooks.length > 0) actions.push({ type: "set timer", afterMs });
}

function failClaim(step: Step, reason: string): void {
  const purpose = endClaim(step);
  step.actions.push({ type: "warn undelivered", reason });
  if (purpose && "hook" in purpose) {
    dropExitHook(step, purpose.hook);
    step.actions.push({ type: "answer hook", hook: purpose.hook });
  }
  // Nothing else would end their wait if the supervisor is gone.
  if (step.state.exitHooks.length > 0) step.actions.push({ type: "set timer", afterMs: GATHER_MS });
}
