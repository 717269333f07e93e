// Starts a background fork, loaded as this Pi was.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { describeCaller } from "../host/caller.ts";
import { loadingFlags } from "../host/loading-flags.ts";
import type { Session } from "../host/session.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { Actor, Caller, Fork, ForkKind, Receipt } from "../protocol.ts";
import { answeredPart, newHeader, withSnapshot } from "./snapshot.ts";

/** Stands for the `/subtask` command in the editor, where a tool call has its id. */
export const TYPED_CALL = "typed";

interface ForkRequest {
  /** The conversation as it was when the fork was asked for. */
  branch: SessionEntry[];
  task: string;
  kind: ForkKind;
  by: Actor;
  worktree?: boolean;
  /** Under which it may have been prestarted. */
  call?: string;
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

type Described = { snapshot: string; tip: string | null; fork: Fork; caller: Caller };

async function withFork<T>(
  session: Session,
  supervisor: Supervisor,
  { branch, kind }: Pick<ForkRequest, "branch" | "kind">,
  use: (described: Described) => Promise<T>,
): Promise<T> {
  await supervisor.ready;
  const { ctx } = session;
  const entries = answeredPart(branch);
  const described = { tip: entries.at(-1)?.id ?? null, ...describeFork(session, supervisor, kind, entries.length) };
  const header = newHeader(ctx.cwd, ctx.sessionManager.getSessionFile());
  return withSnapshot(header, entries, (snapshot) => use({ snapshot, ...described }));
}

export function startFork(session: Session, supervisor: Supervisor, request: ForkRequest): Promise<Receipt> {
  const { call = "", task, by, worktree = false } = request;
  return withFork(session, supervisor, request, (described) =>
    supervisor.fork({ call, task, by, worktree, ...described }),
  );
}

/** Boots a fork of the conversation as it is now, for a task that is still being written. */
export function prestartFork(session: Session, supervisor: Supervisor, call: string, kind: ForkKind): Promise<null> {
  const branch = session.ctx.sessionManager.getBranch();
  return withFork(session, supervisor, { branch, kind }, (described) =>
    supervisor.prestartFork({ call, ...described }),
  );
}
