// Other extensions start and follow agents over `pi.events`, in the protocol of @tintinweb/pi-subagents.
// Pi's start waits for this file, so it imports nothing but types.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Bus } from "./bus.ts";
import type { BusRequest } from "./options.ts";

const PROTOCOL_VERSION = 2;

/** While that package is loaded too, it alone answers. Each spawn would otherwise start two agents. */
const hasOtherAnswerer = (): boolean => Reflect.get(globalThis, Symbol.for("pi-subagents:manager")) !== undefined;

/** Returns a promise that resolves once every extension has had `session_start`, and so listens. */
export function answerOnBus(pi: ExtensionAPI, currentBus: () => Promise<Bus>): Promise<void> {
  function reply(channel: string, envelope: object): void {
    try {
      pi.events.emit(channel, envelope);
    } catch {
      // The session has closed meanwhile, and the caller with it.
    }
  }

  function answer(verb: string, handle: (request: BusRequest) => unknown): void {
    pi.events.on(`subagents:rpc:${verb}`, async (payload) => {
      if (hasOtherAnswerer()) return;
      const request = (payload ?? {}) as BusRequest;
      const channel = `subagents:rpc:${verb}:reply:${request.requestId}`;
      try {
        const data = await handle(request);
        reply(channel, data === undefined ? { success: true } : { success: true, data });
      } catch (error) {
        reply(channel, { success: false, error: error instanceof Error ? error.message : String(error) });
      }
    });
  }

  answer("ping", () => ({ version: PROTOCOL_VERSION }));
  answer("spawn", async (request) => (await currentBus()).spawn(request));
  answer("stop", async (request) => (await currentBus()).stop(request));
  answer("consume", async (request) => (await currentBus()).consume(request));
  pi.on("session_start", () => pi.events.emit("subagents:ready", {}));
  // Pi sends this event after the last handler of `session_start`.
  return new Promise((resolve) => pi.on("resources_discover", () => void resolve()));
}
