// The start of a connection: agree on the protocol's version, attach, and take in the supervisor's state.
import type { Socket } from "node:net";
import { onLines, toLine } from "../child/json-lines.ts";
import { type Frame, PROTOCOL_VERSION, type Request } from "../protocol.ts";

export const PATIENCE_MS = 10_000;

export interface ConnectionHandlers {
  nextRequestId(): number;
  /** `greeting` is all that came before the attachment was confirmed. Half of it would show an owner as a watcher. */
  attached(greeting: Frame[]): void;
  received(frame: Frame): void;
  lost(how: "on purpose" | "without a word"): void;
}

/** False if the supervisor left first: it was idle, or of another version and has made way. */
export function greet(socket: Socket, attachment: Request, handlers: ConnectionHandlers): Promise<boolean> {
  const [helloId, attachId] = [handlers.nextRequestId(), handlers.nextRequestId()];
  let phase: { kind: "greeting"; frames: Frame[] } | { kind: "attached" } = { kind: "greeting", frames: [] };
  let saidBye = false;
  return new Promise((resolve, reject) => {
    const deadline = setTimeout(() => socket.destroy(), PATIENCE_MS).unref();
    onLines(socket, (line) => {
      const frame = JSON.parse(line) as Frame;
      const answers = "reply" in frame ? frame.reply.id : "error" in frame ? frame.error.id : undefined;
      if ("bye" in frame) saidBye = true;
      else if (phase.kind === "attached") handlers.received(frame);
      else if (answers !== helloId && answers !== attachId) phase.frames.push(frame);
      else if ("error" in frame) {
        reject(new Error(frame.error.message));
        socket.destroy();
      } else if (answers === helloId) socket.write(toLine({ id: attachId, ...attachment }));
      else {
        const { frames } = phase;
        phase = { kind: "attached" };
        clearTimeout(deadline);
        handlers.attached(frames);
        resolve(true);
      }
    });
    socket.on("close", () => {
      clearTimeout(deadline);
      resolve(false);
      if (phase.kind === "attached") handlers.lost(saidBye ? "on purpose" : "without a word");
    });
    socket.write(toLine({ id: helloId, op: "hello", version: PROTOCOL_VERSION }));
  });
}
