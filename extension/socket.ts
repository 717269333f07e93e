// Finding, starting and leaving a session's supervisor.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createConnection, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { fileKey, homePath, onLines, runVerb, toLine } from "./binary.ts";
import type { Endpoint, Frame, Request } from "./protocol.ts";

const QUIT_PATIENCE_MS = 2000;

type ReplyFrame = Extract<Frame, { reply: unknown }>;

interface Host {
  /** Names this Pi process. */
  id: string;
  /** Connections of sessions that this Pi has left. They stay open, so that a supervisor can tell a crash from a switch. */
  parked: Map<string, Socket>;
  /** While /btw switches this terminal to a fork: its question, which names the fork. */
  sideQuestion?: string;
}

// Only globalThis survives /reload.
const shared = globalThis as { offshootHost?: Host };
shared.offshootHost ??= { id: randomUUID(), parked: new Map() };
export const host: Host = shared.offshootHost;

export const endpointName = (sessionId: string): string => `${fileKey(sessionId)}.json`;

/** Undefined if no supervisor listens: there is no address, or a killed one left it behind. */
export async function connect(sessionId: string): Promise<Socket | undefined> {
  try {
    const endpoint = JSON.parse(await readFile(homePath("live", endpointName(sessionId)), "utf8")) as Endpoint;
    const socket = createConnection(endpoint.socket);
    await once(socket, "connect");
    // Every error is followed by `close`, which is where it is handled.
    return socket.on("error", () => {});
  } catch {
    return undefined;
  }
}

export async function startSupervisor(sessionId: string): Promise<void> {
  const started = await runVerb<boolean>(["supervise", "--parent", sessionId, "--starter", host.id]);
  // Another process holds the session's lease, and is about to listen or to leave.
  if (!started) await sleep(25);
}

export function park(sessionId: string, socket: Socket, reloading: boolean): void {
  socket.removeAllListeners("data").removeAllListeners("close");
  socket.resume().unref();
  socket.write(toLine({ id: 0, op: "park", reloading } satisfies Request & { id: number }));
  unpark(sessionId);
  host.parked.set(sessionId, socket);
  socket.on("close", () => host.parked.get(sessionId) === socket && host.parked.delete(sessionId));
}

export function unpark(sessionId: string): void {
  host.parked.get(sessionId)?.destroy();
  host.parked.delete(sessionId);
}

function farewell(socket: Socket): Promise<string> {
  const id = Number.MAX_SAFE_INTEGER;
  return new Promise((resolve) => {
    onLines(socket, (line) => {
      // The first line may be the rest of one from before the socket was parked.
      if (line.startsWith(`{"reply":{"id":${id},`)) resolve((JSON.parse(line) as ReplyFrame).reply.reply.text);
    });
    socket.ref().once("close", () => resolve(""));
    socket.write(toLine({ id, op: "quit" }));
    setTimeout(resolve, QUIT_PATIENCE_MS, "").unref();
  });
}

/** Tells the supervisor of every session that this Pi has hosted. Returns what became of their runs. */
export async function quit(): Promise<string[]> {
  const sockets = [...host.parked.values()];
  const farewells = await Promise.all(sockets.map(farewell));
  for (const socket of sockets) socket.destroy();
  return farewells.filter(Boolean);
}
