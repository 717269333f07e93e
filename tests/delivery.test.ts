// The delivery machine alone, against a simulated Pi and supervisor. `DELIVERY_SEEDS=30000` searches further.
import { expect, test } from "vitest";
import { advance } from "../extension/delivery/machine.ts";
import { type Action, type Event, type Facts, initialState, type OfferedResult } from "../extension/delivery/state.ts";
import type { Machine } from "./simulation/pi.ts";
import type { Rule } from "./simulation/referee.ts";
import { simulate } from "./simulation/scenario.ts";

const SEEDS = Number(process.env.DELIVERY_SEEDS ?? 3000);

test("in any order of events, each result arrives once, on its branch, with its cost and no needless turn", () => {
  for (let seed = 0; seed < SEEDS; seed++) {
    const { violation, log } = simulate(advance, seed);
    if (!violation) continue;
    const lastSteps = log.slice(-60).map((step) => JSON.stringify(step));
    expect.fail([`Seed ${seed}: ${violation.message}`, ...lastSteps].join("\n"));
  }
});

test("the machine changes nothing that it is given", () => {
  const watched: Machine = (state, event, now) => {
    const before = structuredClone({ state, event });
    const step = advance(state, event, now);
    expect({ state, event }).toEqual(before);
    return step;
  };
  for (let seed = 0; seed < 10; seed++) expect(simulate(watched, seed).violation).toBeUndefined();
});

// A bug is planted by changing what the machine is told, or what it asks for.
const misinformed =
  (change: (event: Event) => object): Machine =>
  (state, event, now) =>
    advance(state, { ...event, ...change(event) }, now);
const believing = (change: (facts: Facts) => Partial<Facts>) =>
  misinformed(({ facts }) => ({ facts: { ...facts, ...change(facts) } }));
const believingOfOffers = (change: Partial<OfferedResult>) =>
  believing(({ offers }) => ({ offers: offers.map((offer) => ({ ...offer, ...change })) }));
const neverAsking =
  (type: Action["type"]): Machine =>
  (state, event, now) => {
    const step = advance(state, event, now);
    return { ...step, actions: step.actions.filter((action) => action.type !== type) };
  };
const trustingMemory: Machine = (state, event, now) => {
  const knows = ({ run }: OfferedResult) => state.results.has(run) && state.results.get(run)?.stage.kind !== "due";
  const offers = event.facts.offers.map((offer) => ({ ...offer, isRecorded: offer.isRecorded && knows(offer) }));
  return advance(state, { ...event, facts: { ...event.facts, offers } }, now);
};

test.each<[string, Rule, Machine]>([
  ["trusts its memory after a reload, and not the session", "once only", trustingMemory],
  ["ignores branches", "right branch", believingOfOffers({ isOnBranch: true })],
  ["gives a side answer to the model", "right reader", believingOfOffers({ reader: "model" })],
  ["acknowledges before the file exists", "acknowledged only when saved", believing(() => ({ isSaved: true }))],
  ["counts a cost at every look", "cost counted once", believingOfOffers({ hasUncountedCost: true })],
  ["counts no cost", "cost counted once", believingOfOffers({ hasUncountedCost: false })],
  ["ignores Esc", "no needless turn", misinformed(() => ({ aborted: false }))],
  ["wakes a reopened session", "no needless turn", (state, ...rest) => advance({ ...state, phase: "open" }, ...rest)],
  ["never wakes the parent", "a due turn starts", believingOfOffers({ deservesTurn: false })],
  [
    "takes a compaction for idleness",
    "nothing in Pi's queue",
    believing(({ parent }) => ({ parent: parent === "occupied" ? "idle" : parent })),
  ],
  ["takes back what Pi has only put off", "once only", misinformed(() => ({ askedForTurn: false }))],
  ["lets a new supervisor hand out what Pi already has", "once only", neverAsking("renew claim")],
  ["keeps a claim that Pi did not record", "nothing lost", neverAsking("release")],
  ["leaves a result on the branch that got it first", "nothing lost", neverAsking("repeat")],
  ["never looks again", "nothing lost", neverAsking("set timer")],
  ["lets pi -p end while agents work", "nothing lost", believing(() => ({ working: "nowhere" }))],
])("the simulation catches a machine that %s", (_bug, rule, machine) => {
  let broken: Rule | undefined;
  for (let seed = 0; seed < SEEDS && broken !== rule; seed++) broken = simulate(machine, seed).violation?.rule;
  expect(broken).toBe(rule);
});

const offer = (run: string): OfferedResult => ({
  run,
  agentName: run,
  reader: "model",
  deservesTurn: true,
  isOnBranch: true,
  isRecorded: false,
  hasUncountedCost: true,
});

/** Feeds one machine. The facts are those of an idle parent unless they are given. */
function driver(phase: "opening" | "open" = "open") {
  let state = initialState(phase);
  return (occurrence: object, facts: Partial<Facts>, now = 0) => {
    const idle: Facts = {
      isOwner: true,
      isSaved: true,
      isHeadless: false,
      parent: "idle",
      working: "nowhere",
      offers: [],
      onlyElsewhere: [],
    };
    const step = advance(state, { ...occurrence, facts: { ...idle, ...facts } } as Event, now);
    state = step.state;
    return step.actions;
  };
}

test("a lone result takes one round trip and no timer, and its cost comes after it", () => {
  const tell = driver();
  const [offers, batch] = [[offer("a")], { text: "", results: [{ run: "a" }] }];
  expect(tell({ type: "changed" }, { offers })).toEqual([{ type: "claim", runs: ["a"] }]);
  expect(tell({ type: "claimed", batch }, { offers })).toEqual([{ type: "send to model", batch, startTurn: true }]);
});

test("while others work, results gather for 300 ms after the latest, and 1.5 s at most", () => {
  const tell = driver();
  const offers: OfferedResult[] = [];
  const waits = [0, 280, 560, 840, 1120, 1400].map((now) => {
    offers.push(offer(`at ${now}`));
    return tell({ type: "changed" }, { offers, working: "here" }, now);
  });
  expect(waits.flat()).toEqual([300, 300, 300, 300, 300, 100].map((afterMs) => ({ type: "set timer", afterMs })));
  const runs = offers.map(({ run }) => run);
  expect(tell({ type: "changed" }, { offers, working: "here" }, 1500)).toEqual([{ type: "claim", runs }]);
});

test("after a failed claim the user is warned, Pi goes on, and the result is claimed again later", () => {
  const tell = driver();
  const [offers, failed] = [[offer("a")], { type: "claim failed", reason: "gone" }];
  const claim = { type: "claim", runs: ["a"] };
  const warning = { type: "warn undelivered", reason: "gone" };
  expect(tell({ type: "changed" }, { offers })).toEqual([claim]);
  expect(tell({ type: "run starting", hook: 1 }, { offers })).toEqual([]);
  expect(tell(failed, { offers })).toEqual([warning, claim]);
  expect(tell(failed, { offers })).toEqual([warning, { type: "answer hook", hook: 1 }]);
  expect(tell({ type: "changed" }, { offers })).toEqual([claim]);
});

test("a held result is announced once, and starts no turn even if this Pi was a watcher meanwhile", () => {
  const tell = driver();
  const here = { ...offer("a"), hasUncountedCost: false };
  const elsewhere = { offers: [{ ...here, isOnBranch: false }] };
  expect(tell({ type: "changed" }, elsewhere)).toEqual([{ type: "announce held", agentName: "a" }]);
  expect(tell({ type: "changed" }, elsewhere)).toEqual([]);
  tell({ type: "changed" }, { isOwner: false });
  tell({ type: "changed" }, { offers: [here] });
  const claimed = { type: "claimed", batch: { text: "", results: [{ run: "a" }] } };
  expect(tell(claimed, { offers: [here] })).toMatchObject([{ type: "send to model", startTurn: false }]);
});

test("a run that a dead supervisor took along before the session opened starts no turn", () => {
  const tell = driver("opening");
  tell({ type: "opened", endedEarlier: ["a"] }, {});
  tell({ type: "changed" }, { offers: [offer("a")] });
  const claimed = { type: "claimed", batch: { text: "", results: [{ run: "a" }] } };
  expect(tell(claimed, { offers: [offer("a")] })).toMatchObject([{ type: "send to model", startTurn: false }]);
});
