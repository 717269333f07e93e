// Tells a card what has happened since, so that it no longer reads as interrupted, or as waiting for an answer or a review.
import { cardsOf } from "../delivery/ledger.ts";
import type { Session } from "../host/session.ts";
import type { Roster } from "../link/roster.ts";
import type { AgentView, ChangesView, ResultCard } from "../protocol.ts";
import type { Sequel } from "./cards.ts";

function fateOf(changes: ChangesView, hasLostPass: boolean): string | undefined {
  if (changes.isBlocked) return `Its changes wait: ${changes.text}. See /subagents.`;
  if (changes.state !== "waiting") return `Its changes were ${changes.text}.`;
  return hasLostPass ? "Its changes wait, and what the check saw has changed since. See /subagents." : undefined;
}

export class LatestRuns {
  private readonly session: Session;
  private readonly roster: Roster;
  /** By the agent's session file, which is all that a card has to name it by. */
  private runs: Map<string, ResultCard | AgentView> | undefined;

  constructor(session: Session, roster: Roster) {
    this.session = session;
    this.roster = roster;
    roster.on("change", () => {
      this.runs = undefined;
    });
  }

  sequelOf({ sessionFile, run, check }: ResultCard): Sequel | undefined {
    if (this.session.isClosed) return undefined;
    // A reopened session has no roster until it needs a supervisor, but it has the later cards.
    this.runs ??= new Map(
      [...this.session.ctx.sessionManager.getEntries().flatMap(cardsOf), ...this.roster.agents].map((one) => [
        one.sessionFile,
        one,
      ]),
    );
    const latest = this.runs.get(sessionFile);
    if (!latest) return undefined;
    if (latest.run !== run) return { isResumed: true };
    if (!("id" in latest) || !latest.changes) return undefined;
    const hasLostPass = Boolean(check?.passed && !latest.check?.passed);
    return { hasLostPass, changes: fateOf(latest.changes, hasLostPass) };
  }
}
