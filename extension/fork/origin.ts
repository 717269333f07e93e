// Where a side conversation was forked from. It is an entry of that conversation, so it outlasts both Pis.
import { randomUUID } from "node:crypto";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { type Origin, piProcess } from "../host/pi-process.ts";
import type { Session } from "../host/session.ts";

/** Stored in users' sessions, and stays as it is. */
export const ORIGIN_TYPE = "offshoot-origin";

export function originHere({ id, ctx: { sessionManager } }: Session): Origin {
  return { parent: id, sessionFile: sessionManager.getSessionFile() ?? null, anchor: sessionManager.getLeafId() };
}

export function withOrigin(entries: SessionEntry[], origin: Origin): SessionEntry[] {
  const place = { id: randomUUID(), parentId: entries.at(-1)?.id ?? null, timestamp: new Date().toISOString() };
  return [...entries, { type: "custom", customType: ORIGIN_TYPE, data: origin, ...place }];
}

/** Undefined unless the branch is a side conversation. `inherited` counts the entries before its own. */
export function originOf(branch: SessionEntry[]): { origin: Origin; inherited: number } | undefined {
  const at = branch.findLastIndex((entry) => entry.type === "custom" && entry.customType === ORIGIN_TYPE);
  const entry = branch[at];
  return entry?.type === "custom" ? { origin: entry.data as Origin, inherited: at + 1 } : undefined;
}

/** So that `/btw --keep` in the parent finds it. The parent's own file is not touched. */
export function rememberSide({ parent }: Origin, sessionFile: string): void {
  piProcess.sideSessions ??= new Map();
  piProcess.sideSessions.set(parent, sessionFile);
}
