// Tells the model what the user has done with its agents' changes. It rides on a request that is made anyway.
import type {
  AgentBeforeSettleEvent,
  BeforeAgentStartEventResult,
  SessionEntry,
  TurnEndEvent,
  TurnEndEventResult,
} from "@earendil-works/pi-coding-agent";
import type { Session } from "../host/session.ts";
import type { Supervisor } from "../link/supervisor.ts";
import { branchTest } from "./ledger.ts";

// These are stored in users' sessions, and stay as they are.
const NEWS_TYPE = "offshoot-news";
interface NewsDetails {
  told: string[];
}

const MOST_LINES = 20;

export class News {
  private readonly session: Session;
  private readonly supervisor: Supervisor;

  constructor(session: Session, supervisor: Supervisor) {
    this.session = session;
    this.supervisor = supervisor;
  }

  atRunStart(): BeforeAgentStartEventResult | undefined {
    const message = this.untold();
    return message && { message };
  }

  atBoundary(event: TurnEndEvent | AgentBeforeSettleEvent): TurnEndEventResult | undefined {
    const goesOn = event.type === "turn_end" && event.toolResults.length + event.context.pendingMessages.length > 0;
    const message = (goesOn || event.continue) && event.outcome === "completed" && this.untold();
    return message ? { entries: [...event.entries, { type: "custom_message", ...message }] } : undefined;
  }

  /** The session is the record of what was told, so each branch hears each piece once. */
  private untold(): BeforeAgentStartEventResult["message"] {
    const { session, supervisor } = this;
    const { agents } = supervisor.roster;
    // A reopened session has no roster until it needs a supervisor.
    const all = agents.length > 0 ? agents.flatMap(({ news }) => news ?? []) : supervisor.settings.news;
    if (all.length === 0 || session.isClosed) return undefined;
    const { sessionManager } = session.ctx;
    const toldIn = (entry: SessionEntry) =>
      entry.type === "custom_message" && entry.customType === NEWS_TYPE ? (entry.details as NewsDetails).told : [];
    const told = new Set(sessionManager.getBranch().flatMap(toldIn));
    const isOnBranch = branchTest(sessionManager);
    const fresh = all.filter(({ id, anchors }) => !told.has(id) && isOnBranch(anchors));
    if (fresh.length === 0) return undefined;
    const more = fresh.length > MOST_LINES ? [`And ${fresh.length - MOST_LINES} more: see list_agents.`] : [];
    const lines = [...fresh.slice(0, MOST_LINES).map(({ text }) => text), ...more];
    const content = `<agent_news>\n${lines.join("\n")}\n</agent_news>`;
    const details: NewsDetails = { told: fresh.map(({ id }) => id) };
    return { customType: NEWS_TYPE, content, display: false, details };
  }
}
