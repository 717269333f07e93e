// Reads the facts that the machine goes by, from the roster and the session.
import type { Session } from "../host/session.ts";
import type { Roster } from "../link/roster.ts";
import type { AgentView } from "../protocol.ts";
import { branchTest, type Ledger, usageNote } from "./ledger.ts";
import type { Listeners } from "./listeners.ts";
import type { Facts, OfferedResult } from "./state.ts";

function offeredResults({ ctx }: Session, agents: AgentView[], ledger: Ledger, listeners: Listeners): OfferedResult[] {
  // Most events find nothing on offer, and then the session is not read.
  if (!agents.some(({ offers }) => offers.length > 0)) return [];
  const recorded = ledger.recorded();
  const isOnBranch = branchTest(ctx.sessionManager);
  return agents.flatMap((agent) =>
    agent.offers.map(({ run, anchors, wake, usage }): OfferedResult => {
      const hasCost = usage.totalTokens > 0 || usage.cost.total > 0;
      return {
        run,
        agentName: agent.name,
        reader: agent.private || listeners.hasConsumed(run) ? "user" : "model",
        deservesTurn: wake,
        isOnBranch: isOnBranch(anchors),
        isRecorded: recorded.results.has(run),
        hasUncountedCost: hasCost && !recorded.usageNotes.has(usageNote(agent.name, run)),
      };
    }),
  );
}

function whereWorking({ ctx }: Session, agents: AgentView[]): Facts["working"] {
  const working = agents.filter((agent) => !agent.endedAt && !agent.private);
  if (working.length === 0) return "nowhere";
  const isOnBranch = branchTest(ctx.sessionManager);
  return working.some(({ anchors }) => isOnBranch(anchors)) ? "here" : "elsewhere";
}

function parentActivity(session: Session): Facts["parent"] {
  if (session.ctx.isIdle()) return "idle";
  return session.currentRun ? "running" : "occupied";
}

export function readFacts(
  session: Session,
  roster: Roster,
  ledger: Ledger,
  listeners: Listeners,
  isRunStarting: boolean,
): Facts {
  const { isOwner } = roster;
  const agents = roster.agents.map((agent) => listeners.hideAwaited(agent));
  const offers = isOwner ? offeredResults(session, agents, ledger, listeners) : [];
  const parent = parentActivity(session);
  return {
    isOwner,
    offers,
    onlyElsewhere: parent === "running" && !isRunStarting ? [] : ledger.onlyElsewhere(),
    isSaved: offers.length === 0 || ledger.isSaved(),
    parent,
    isHeadless: !session.ctx.hasUI,
    working: whereWorking(session, agents),
  };
}
