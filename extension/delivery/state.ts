// What the delivery machine knows, is told, and asks for. Plain data only.
import type { ResultCard } from "../protocol.ts";

/** A result that the supervisor offers, with what the session says of it. */
export interface OfferedResult {
  run: string;
  agentName: string;
  /** A side answer is for the user alone. */
  reader: "model" | "user";
  /** False where nobody needs to react, such as after a stop. */
  deservesTurn: boolean;
  /** Its request is on the active branch. */
  isOnBranch: boolean;
  isRecorded: boolean;
  hasUncountedCost: boolean;
}

/** The world at the moment of an event. Pi confirms nothing, so the machine goes by these and not by its memory. */
export interface Facts {
  isOwner: boolean;
  /** Empty unless this Pi is the owner. */
  offers: OfferedResult[];
  /** Delivered results that the active branch asked for and lacks. Empty once a run has started. */
  onlyElsewhere: Batch[];
  /** What the session holds is on disk too. */
  isSaved: boolean;
  /** "occupied": not idle, and not in a run either, as during a compaction or a branch summary. */
  parent: "idle" | "running" | "occupied";
  /** `pi -p` and `--mode json`, which end when the run settles. */
  isHeadless: boolean;
  /** Where the agents that are still working for the model were asked. "here" wins. */
  working: "nowhere" | "here" | "elsewhere";
}

export type Stage =
  /** Not on offer at the moment. Only what was decided about it is remembered. */
  | { kind: "absent" }
  /** Its request is on another branch. */
  | { kind: "held" }
  /** It belongs here, and is not in the session. */
  | { kind: "due"; reader: OfferedResult["reader"] }
  /** Pi has it, and writes it by the end of this turn or never. */
  | { kind: "given" }
  /** Pi has it, and has put it off until after another run. */
  | { kind: "postponed" }
  /** In the session, but its cost or the file is still missing. */
  | { kind: "recorded" }
  | { kind: "acknowledged" };

export interface Result {
  readonly stage: Stage;
  readonly firstSeenAt: number;
  /** Once false, it stays so. */
  readonly mayStartTurn: boolean;
  /** "any": the user has asked for it on a branch that lacks its request. */
  readonly branch: "asking" | "any";
}

/** Why results are claimed. A `hook` numbers a handler of Pi's that waits for the answer. */
export type Purpose =
  | { kind: "idle parent" }
  | { kind: "user" }
  | { kind: "boundary"; hook: number; mayContinue: boolean }
  | { kind: "exit"; hook: number };

export interface State {
  /** What is offered while the session is opening ended before it, and starts no turn. */
  phase: "opening" | "open";
  /** By run. */
  results: Map<string, Result>;
  /** The one claim that is under way. One at a time, so that each sees what the one before gave back. */
  claiming: Purpose | undefined;
  /** Boundaries that wait for that claim to end. */
  queued: Purpose[];
  /** Hooks that keep a headless Pi from ending until its results are in. */
  exitHooks: number[];
}

/** Results that this Pi has claimed, as one message. */
export interface Batch {
  text: string;
  results: ResultCard[];
}

export type Event = { facts: Facts } & Occurrence;

export type Occurrence =
  /** The agents, the branch or the session may have changed, or a timer has run out. */
  | { type: "changed" }
  /** `endedEarlier`: runs that a dead supervisor took along, whose results are reported a moment later. */
  | { type: "opened"; endedEarlier: string[] }
  /** Also from a new supervisor, or after a reload. Either way no earlier claim stands. */
  | { type: "ownership gained" }
  | { type: "run starting"; hook: number }
  | { type: "turn ended"; hook: number; outcome: "completed" | "broken off"; requestFollows: boolean }
  | { type: "run ended"; aborted: boolean }
  | { type: "about to exit"; hook: number }
  | { type: "tool returned"; runs: string[] }
  | { type: "wanted here"; runs: string[] }
  | { type: "claimed"; batch: Batch }
  | { type: "claim failed"; reason: string }
  | { type: "inserted"; runs: string[]; askedForTurn: boolean }
  | { type: "costs counted" };

export type Action =
  /** Leads to "claimed" or "claim failed". */
  | { type: "claim"; runs: string[] }
  /** A claim whose reply is of no interest. */
  | { type: "renew claim"; runs: string[] }
  | { type: "release"; runs: string[] }
  | { type: "acknowledge"; runs: string[] }
  /** Leads to "costs counted". */
  | { type: "count costs"; runs: string[] }
  /** The next two actions are followed by the event "inserted". */
  | { type: "send to model"; batch: Batch; startTurn: boolean }
  | { type: "show to user"; batch: Batch }
  /** Copies a message from another branch, with no turn. Pi writes it at once, or ahead of a starting run. */
  | { type: "repeat"; batch: Batch }
  | { type: "answer hook"; hook: number; delivery?: { batch: Batch; startTurn: boolean } }
  | { type: "announce held"; agentName: string }
  | { type: "warn undelivered"; reason: string }
  /** Replaces the timer before it, and leads to "changed". */
  | { type: "set timer"; afterMs: number };

export function initialState(phase: State["phase"]): State {
  return { phase, results: new Map(), claiming: undefined, queued: [], exitHooks: [] };
}
