// Tells a card that its agent has run again, so that it no longer reads as interrupted or as waiting for an answer.
import { cardsOf } from "../delivery/ledger.ts";
import type { Session } from "../host/session.ts";
import type { Roster } from "../link/roster.ts";
import type { ResultCard } from "../protocol.ts";

export class LatestRuns {
  private readonly session: Session;
  private readonly roster: Roster;
  /** By the agent's session file, which is all that a card has to name it by. */
  private runs: Map<string, string> | undefined;

  constructor(session: Session, roster: Roster) {
    this.session = session;
    this.roster = roster;
    roster.on("change", () => {
      this.runs = undefined;
    });
  }

  isOutdated({ sessionFile, run }: ResultCard): boolean {
    if (this.session.isClosed) return false;
    // A reopened session has no roster until it needs a supervisor, but it has the later cards.
    this.runs ??= new Map(
      [...this.session.ctx.sessionManager.getEntries().flatMap(cardsOf), ...this.roster.agents].map((one) => [
        one.sessionFile,
        one.run,
      ]),
    );
    return (this.runs.get(sessionFile) ?? run) !== run;
  }
}
