// The agents of other parents, while the Control Tower is open. Nothing announces their changes, so it looks again.
import type { Session } from "../../host/session.ts";
import { messageOf } from "../../host/text.ts";
import { listElsewhere } from "../../link/elsewhere.ts";
import { isActive } from "../../link/roster.ts";
import type { AgentView, BatchView, Elsewhere } from "../../protocol.ts";

const LEAST_PAUSE_MS = 1000;
/** A large store is read less often, so that looking takes about a tenth of the time. */
const PAUSE_PER_READ = 10;

type Standing = Pick<AgentView, "changes" | "check" | "failure">;

const hasChanges = (agent: AgentView): boolean => !isActive(agent) && agent.changes !== null;

export class Others {
  agents: AgentView[] = [];
  batches: BatchView[] = [];
  /** Whether all agents of all projects are wanted, or only what waits in this one. */
  isEverywhere = false;
  /** The parents of the batches whose items are listed. */
  readonly opened = new Set<string>();
  onChange = (): void => {};
  private readonly session: Session;
  private readonly folder: string;
  /** They stay listed when they no longer wait, so that an apply can be undone and an answer read. */
  private readonly shown = new Set<string>();
  private readonly reads = { begun: 0, shown: 0 };
  /** How the changes stand after a close look, by run, and the list that this is `of`. */
  private compared: { of: string; standings: Map<string, Standing> } | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isClosed = false;

  constructor(session: Session) {
    this.session = session;
    this.folder = session.ctx.cwd;
  }

  /** Resolves once the list is no older than this call. */
  refresh(): Promise<void> {
    this.compared = undefined;
    return this.read();
  }

  switchScope(): void {
    this.isEverywhere = !this.isEverywhere;
    [this.agents, this.batches] = [[], []];
    void this.refresh();
  }

  close(): void {
    this.isClosed = true;
    clearTimeout(this.timer);
  }

  private list(compares: boolean): Promise<Elsewhere> {
    const project = this.isEverywhere ? null : this.folder;
    const [shown, opened] = [[...this.shown], [...this.opened]];
    return listElsewhere({ parent: this.session.id, project, shown, opened, compares });
  }

  private async read(): Promise<void> {
    if (this.isClosed) return;
    clearTimeout(this.timer);
    const [number, began, isEverywhere] = [++this.reads.begun, Date.now(), this.isEverywhere];
    try {
      const found = await this.list(false);
      if (isEverywhere !== this.isEverywhere || number < this.reads.shown) return;
      this.reads.shown = number;
      if (!isEverywhere) for (const { id } of found.agents) this.shown.add(id);
      this.session.warnOnce(...found.warnings);
      this.compareIfNew(found.agents.filter(hasChanges));
      this.batches = found.batches;
      this.show(found.agents);
    } catch (error) {
      this.complain(error);
    }
    const pause = Math.max(LEAST_PAUSE_MS, PAUSE_PER_READ * (Date.now() - began));
    if (number === this.reads.begun) this.timer = setTimeout(() => void this.read(), pause).unref();
  }

  /** Finding conflicts can take long, so nobody waits for it. */
  private compareIfNew(listed: AgentView[]): void {
    const of = JSON.stringify(listed.map(({ run, changes, check }) => [run, changes, check]));
    if (of === this.compared?.of) return;
    const compared = { of, standings: new Map<string, Standing>() };
    this.compared = compared;
    if (listed.length === 0) return;
    const take = ({ agents, warnings }: Elsewhere) => {
      if (this.compared !== compared || this.isClosed) return;
      for (const { run, changes, check, failure } of agents.filter(hasChanges))
        compared.standings.set(run, { changes, check, failure });
      this.session.warnOnce(...warnings);
      this.show(this.agents);
    };
    this.list(true).then(take, (error: unknown) => this.complain(error));
  }

  private show(agents: AgentView[]): void {
    this.agents = agents.map((agent) => ({ ...agent, ...this.compared?.standings.get(agent.run) }));
    this.onChange();
  }

  private complain(error: unknown): void {
    this.session.warnOnce(`The agents of other sessions cannot be listed: ${messageOf(error)}`);
  }
}
