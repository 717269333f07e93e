// Starts a background fork, loaded as this Pi was.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { describeCaller } from "../host/caller.ts";
import { loadingFlags } from "../host/loading-flags.ts";
import type { Session } from "../host/session.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { Actor, Caller, Fork, ForkKind, Receipt } from "../protocol.ts";
import { answeredPart, newHeader, withSnapshot } from "./snapshot.ts";

interface ForkRequest {
  /** The conversation as it was when the fork was asked for. */
  branch: SessionEntry[];
  task: string;
  kind: ForkKind;
  by: Actor;
}

export function describeFork(
  session: Session,
  supervisor: Supervisor,
  kind: ForkKind,
  inherited: number,
): { fork: Fork; caller: Caller } {
  const caller = describeCaller(session, session.pi.getActiveTools());
  const { templateList } = supervisor.settings;
  return { fork: { kind, piArgs: loadingFlags(kind === "full"), templateList, inherited }, caller };
}

export async function startFork(session: Session, supervisor: Supervisor, request: ForkRequest): Promise<Receipt> {
  await supervisor.ready;
  const { ctx } = session;
  const { branch, task, kind, by } = request;
  const entries = answeredPart(branch);
  const { fork, caller } = describeFork(session, supervisor, kind, entries.length);
  return withSnapshot(newHeader(ctx.cwd, ctx.sessionManager.getSessionFile()), entries, (snapshot) =>
    supervisor.fork({ task, by, snapshot, fork, caller }),
  );
}
