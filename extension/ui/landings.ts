// The landings that the user has begun. A check can take long, so they go on when the Control Tower closes.
import type { Session } from "../host/session.ts";
import { messageOf, oneLine } from "../host/text.ts";
import type { Following } from "../link/client.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { AgentView, ApplyOptions, LandAction, Landed } from "../protocol.ts";
import type { Footer } from "./footer.ts";
import { duration } from "./text.ts";

/** Nobody watches a check for longer than this. */
const LONG_MS = 10_000;
const PROGRESS_LINES = 3;
const STATUS_KEY = "offshoot-landing";
const DOING = {
  apply: "Applying",
  undo: "Taking back",
  resolve: "Resolving",
  discard: "Discarding",
  check: "Checking",
} satisfies Record<LandAction, string>;

export interface Order {
  agents: AgentView[];
  action: LandAction;
  force?: boolean;
  /** The user has not named the agents, so the supervisor takes only those that are due. */
  ifDue?: boolean;
  /** The changes that are held go back to their agents, and then land too. */
  repairs?: boolean;
  options?: ApplyOptions;
}

export interface Landing {
  order: Order;
  began: number;
  /** What the supervisor last said that it is doing. */
  doing: string;
  /** Resolves when it has ended. */
  cancel(): Promise<unknown>;
}

export const namesOf = (agents: AgentView[]): string =>
  agents.length > 2 ? `${agents.length} agents` : agents.map(({ name }) => oneLine(name)).join(" and ");

/** A repair fits a change to the user's files, which a new branch does not have. */
function heldOf(order: Order, landed: Landed): Order | undefined {
  if (typeof order.options?.target === "object") return undefined;
  const isHeld = ({ id }: AgentView) => landed.agents.some((one) => one.id === id && one.canResolve);
  return { ...order, agents: order.agents.filter(isHeld), force: false, ifDue: false };
}

export class Landings {
  readonly underWay: Landing[] = [];
  /** The latest apply, with only those of its agents that could repair what held their changes back. */
  held: Order | undefined;
  private readonly session: Session;
  private readonly supervisor: Supervisor;
  private readonly callBack: (text: string) => void;
  private footer: Footer | undefined;
  private clock: NodeJS.Timeout | undefined;

  constructor(session: Session, supervisor: Supervisor, callBack: (text: string) => void) {
    this.session = session;
    this.supervisor = supervisor;
    this.callBack = callBack;
  }

  /** Otherwise progress goes to Pi's footer, and outcomes into the conversation. Returns a way back to that. */
  reportTo(footer: Footer): () => void {
    this.footer = footer;
    this.showProgress();
    return () => {
      this.footer = undefined;
      this.showProgress();
    };
  }

  concerning(agents: AgentView[]): Landing | undefined {
    const ids = new Set(agents.map(({ id }) => id));
    return this.underWay.find(({ order }) => order.agents.some(({ id }) => ids.has(id)));
  }

  progress(): string[] {
    return this.underWay.slice(0, PROGRESS_LINES).map(({ order: { action, agents }, began, doing }) => {
      const facts = [`${DOING[action]} ${namesOf(agents)}`, duration(Date.now() - began), doing];
      return oneLine(facts.filter(Boolean).join(" · "));
    });
  }

  /** Reports its outcome, and never rejects. `refresh` is to bring the rows up to date first. */
  run(order: Order, refresh: () => Promise<void>): Promise<Landed> {
    const controller = new AbortController();
    const onProgress = (doing: string) => {
      landing.doing = doing;
      this.footer?.redraw();
    };
    const ended = this.request(order, { signal: controller.signal, onProgress }).then(async (landed) => {
      await refresh();
      this.underWay.splice(this.underWay.indexOf(landing), 1);
      if (order.action === "apply") this.held = heldOf(order, landed);
      this.showProgress();
      this.report(landed, order);
      if (!controller.signal.aborted && Date.now() - landing.began >= LONG_MS) this.callBack(landed.text);
      return landed;
    });
    const cancel = () => {
      controller.abort();
      return ended;
    };
    const landing: Landing = { order, began: Date.now(), doing: "", cancel };
    this.underWay.push(landing);
    this.showProgress();
    return ended;
  }

  private async request({ agents, repairs, ifDue, ...order }: Order, following: Following): Promise<Landed> {
    const targets = agents.map(({ id, parent }) => ({ agent: id, parent, ifDue }));
    try {
      const request = { ...order, targets, by: "user" } as const;
      if (repairs) return (await this.supervisor.landAndRepair(request, following)).landed;
      return await this.supervisor.land(request, following);
    } catch (error) {
      return { text: messageOf(error), outcome: "refused", agents: [] };
    }
  }

  private showProgress(): void {
    clearTimeout(this.clock);
    const [line] = this.footer ? [] : this.progress();
    this.session.ifOpen(() => {
      this.session.ctx.ui.setStatus(STATUS_KEY, line);
      if (line) this.clock = setTimeout(() => this.showProgress(), 1000).unref();
    });
  }

  private report({ text, outcome }: Landed, { agents }: Order): void {
    if (this.footer) this.footer.report(text, outcome === "done" ? "success" : "error", agents[0]);
    else this.session.notify(text, outcome === "done" ? "info" : "warning");
  }
}
