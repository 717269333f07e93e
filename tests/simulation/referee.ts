// The promise, checked as each thing happens. It goes by the simulated world, and never by the machine's state.
import type { SimulatedSession } from "./session.ts";
import type { Run } from "./supervisor.ts";

export type Rule =
  | "once only"
  | "right branch"
  | "right reader"
  | "acknowledged only when saved"
  | "cost counted once"
  | "no needless turn"
  | "a due turn starts"
  | "nothing in Pi's queue"
  | "nothing lost";

export class Violation extends Error {
  readonly rule: Rule;

  constructor(rule: Rule, detail: string) {
    super(`${rule}: ${detail}`);
    this.rule = rule;
  }
}

export function check(rule: Rule, holds: boolean, detail: string) {
  if (!holds) throw new Violation(rule, detail);
}

export class Referee {
  /** Runs that the user has asked for on whatever branch is active. */
  readonly wantedAnywhere = new Set<string>();
  /** Runs that ended before the session opened, were held, or were waiting when the user pressed Esc. */
  readonly silenced = new Set<string>();
  private readonly session: SimulatedSession;
  private readonly runs: Run[];

  constructor(session: SimulatedSession, runs: Run[]) {
    this.session = session;
    this.runs = runs;
  }

  belongsHere({ id, anchor, reader }: Run) {
    return reader === "user" || this.wantedAnywhere.has(id) || this.session.isOnBranch(anchor);
  }

  isMissing({ id, status }: Run) {
    return status === "offered" && this.session.count("results", id) === 0;
  }

  isOnlyElsewhere({ id, anchor, reader }: Run) {
    const wasAskedHere = reader === "model" && anchor !== null && this.session.isOnBranch(anchor);
    return wasAskedHere && this.session.count("results", id) > 0 && !this.session.isResultOnBranch(id);
  }

  repeating(ids: string[]) {
    for (const run of this.named(ids))
      check("once only", this.isOnlyElsewhere(run), `${run.id} is repeated needlessly`);
  }

  requestingResponse() {
    for (const run of this.runs)
      check("nothing lost", !this.isOnlyElsewhere(run), `${run.id} is on another branch only`);
  }

  writing(ids: string[], reader: Run["reader"]) {
    for (const run of this.named(ids)) {
      check("once only", this.session.count("results", run.id) === 0, `${run.id} is written again`);
      check("right branch", this.belongsHere(run), `${run.id} is written to another branch`);
      check("right reader", run.reader === reader, `${run.id} goes to the ${reader}`);
    }
  }

  countingCosts(ids: string[]) {
    for (const id of ids) check("cost counted once", this.session.count("cost", id) === 0, `${id} is counted again`);
  }

  acknowledging(ids: string[]) {
    for (const id of ids) {
      const isSaved = this.session.hasFile && this.session.count("results", id) > 0;
      check("acknowledged only when saved", isSaved, `${id} is not in the file`);
      check("cost counted once", this.session.count("cost", id) === 1, `${id} is acknowledged before its cost`);
    }
  }

  /** `isAllowed`: the parent could take a turn now. */
  decidingOnTurn(ids: string[], startTurn: boolean, isAllowed: boolean) {
    const isDue = isAllowed && this.named(ids).some(({ id, deservesTurn }) => deservesTurn && !this.silenced.has(id));
    check("no needless turn", isDue || !startTurn, `${ids} start a turn`);
    check("a due turn starts", startTurn || !isDue, `${ids} start no turn`);
  }

  /** Once nothing more happens by itself. */
  atRest() {
    for (const run of this.runs) {
      check("nothing lost", !(this.isMissing(run) && this.belongsHere(run)), `${run.id} is not delivered`);
      const awaitsAcknowledgement = run.status === "offered" && !this.isMissing(run) && this.session.hasFile;
      check("nothing lost", !awaitsAcknowledgement, `${run.id} is not acknowledged`);
    }
  }

  atEnd() {
    for (const { id, status } of this.runs) {
      check("nothing lost", status === "acknowledged" && this.session.count("results", id) > 0, `${id} is ${status}`);
      check("cost counted once", this.session.count("cost", id) === 1, `${id} is not counted`);
    }
  }

  private named(ids: string[]) {
    return this.runs.filter(({ id }) => ids.includes(id));
  }
}
