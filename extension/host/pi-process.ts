// What belongs to this Pi process, and outlasts its sessions.
import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";

/** The place in a conversation at which a side question was asked. */
export interface Origin {
  parent: string;
  sessionFile: string | null;
  anchor: string | null;
  /** For a fork in a pane, which has to find the parent's way to the provider by itself. */
  routeDigest?: string;
}

interface PiProcess {
  id: string;
  /** Connections of sessions that this Pi has left. They stay open, so that a supervisor can tell a crash from a switch. */
  parked: Map<string, Socket>;
  /** While /btw switches this terminal to a fork: its question, which names the fork. */
  sideQuestion?: string;
  sideOrigin?: Origin;
  /** For a session's id, the file of the last fork that /btw opened from it in a pane or in this terminal. */
  sideSessions?: Map<string, string>;
}

// Only globalThis survives /reload. An earlier release may have made the value, so its keys stay as they are.
const shared = globalThis as { offshootHost?: PiProcess };
shared.offshootHost ??= { id: randomUUID(), parked: new Map() };
export const piProcess: PiProcess = shared.offshootHost;
