// The model's waits for results. A message from the user ends them.
import type { Session } from "../host/session.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { Results } from "../protocol.ts";
import { branchTest } from "./ledger.ts";

export class Waits {
  private readonly session: Session;
  private readonly supervisor: Supervisor;
  private userSpoke = new AbortController();

  constructor(session: Session, supervisor: Supervisor) {
    this.session = session;
    this.supervisor = supervisor;
  }

  /** No targets means every agent of this branch, and so does "all". */
  async waitFor(which: "next" | "all", named: string[], signal: AbortSignal | undefined): Promise<Results> {
    const ends = [this.userSpoke.signal];
    if (signal) ends.push(signal);
    if (this.session.ctx.hasPendingMessages()) ends.push(AbortSignal.abort());
    const word = named.find((name) => name.toLowerCase() === "all");
    const targets = word && !(await this.hasAgent(word)) ? [] : named;
    const request = { targets, all: which === "all", elsewhere: this.runsOfOtherBranches() };
    return this.supervisor.wait(request, AbortSignal.any(ends));
  }

  endAll(): void {
    this.userSpoke.abort();
    this.userSpoke = new AbortController();
  }

  private async hasAgent(name: string): Promise<boolean> {
    await this.supervisor.refreshRoster();
    return this.supervisor.roster.agents.some((agent) => agent.name === name);
  }

  /** Ended or not. */
  private runsOfOtherBranches(): string[] {
    const isOnBranch = branchTest(this.session.ctx.sessionManager);
    const { agents } = this.supervisor.roster;
    const runs = agents.flatMap((agent) => (agent.endedAt ? agent.offers : [agent, ...agent.offers]));
    return runs.filter(({ anchors }) => !isOnBranch(anchors)).map(({ run }) => run);
  }
}
