// Finding, starting and leaving a session's supervisor.
import { once } from "node:events";
import { existsSync, type FSWatcher, watch } from "node:fs";
import { readFile } from "node:fs/promises";
import { createConnection, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { onLines, toLine } from "../child/json-lines.ts";
import { fileKey, homePath } from "../host/paths.ts";
import { piProcess } from "../host/pi-process.ts";
import type { Endpoint, Replies, Request } from "../protocol.ts";
import { runVerb } from "./binary.ts";

const QUIT_PATIENCE_MS = 2000;

type QuitFrame = { reply: { reply: Replies["quit"] } };

const endpointName = (sessionId: string): string => `${fileKey(sessionId)}.json`;

/** Calls back whenever the session's address appears or goes. Undefined if there is no folder of addresses. */
export function watchEndpoint(sessionId: string, onChange: () => void): FSWatcher | undefined {
  if (!existsSync(homePath("live"))) return undefined;
  return watch(homePath("live"), { persistent: false }, (_event, file) => {
    if (file === endpointName(sessionId)) onChange();
  });
}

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
  const started = await runVerb<boolean>(["supervise", "--parent", sessionId, "--starter", piProcess.id]);
  // Another process holds the session's lease, and is about to listen or to leave.
  if (!started) await sleep(25);
}

export function park(sessionId: string, socket: Socket, reloading: boolean): void {
  socket.removeAllListeners("data").removeAllListeners("close");
  socket.resume().unref();
  socket.write(toLine({ id: 0, op: "park", reloading } satisfies Request & { id: number }));
  unpark(sessionId);
  piProcess.parked.set(sessionId, socket);
  socket.on("close", () => piProcess.parked.get(sessionId) === socket && piProcess.parked.delete(sessionId));
}

export function unpark(sessionId: string): void {
  piProcess.parked.get(sessionId)?.destroy();
  piProcess.parked.delete(sessionId);
}

function farewell(socket: Socket): Promise<string> {
  const id = Number.MAX_SAFE_INTEGER;
  return new Promise((resolve) => {
    onLines(socket, (line) => {
      // The first line may be the rest of one from before the socket was parked.
      if (line.startsWith(`{"reply":{"id":${id},`)) resolve((JSON.parse(line) as QuitFrame).reply.reply.text);
    });
    socket.ref().once("close", () => resolve(""));
    socket.write(toLine({ id, op: "quit" }));
    setTimeout(resolve, QUIT_PATIENCE_MS, "").unref();
  });
}

/** Tells the supervisor of every session that this Pi has hosted. Returns what became of their runs. */
export async function quitAllSessions(): Promise<string[]> {
  const sockets = [...piProcess.parked.values()];
  const farewells = await Promise.all(sockets.map(farewell));
  for (const socket of sockets) socket.destroy();
  return farewells.filter(Boolean);
}
