// Runs in a child that was started early, and in the shared worker. Pi loads a provider's library and its HTTP
// client during its first request, which is most of that request's delay. This has them loaded beforehand.
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { completeSimple } from "@earendil-works/pi-ai/compat";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

/** Builds a request with no credentials, and drops it before it is sent. */
function loadProvider({ model }: ExtensionContext): Promise<unknown> | undefined {
  const onPayload = () => {
    throw new Error("Only a rehearsal.");
  };
  const messages = [{ role: "user" as const, content: "-", timestamp: 0 }];
  return model && completeSimple(model, { messages }, { apiKey: "none", onPayload });
}

/** One exchange with this very process. */
async function loadHttpClient(): Promise<void> {
  // It would go through the proxy.
  if (Object.keys(process.env).some((name) => /^http_proxy$/i.test(name))) return;
  const response = "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 1\r\n\r\n-";
  const server = createServer((peer) => peer.on("error", () => {}).once("data", () => peer.end(response)));
  try {
    await once(server.listen(0, "127.0.0.1"), "listening");
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    await (await fetch(url, { method: "POST", body: "-", signal: AbortSignal.timeout(1000) })).text();
  } finally {
    server.close();
  }
}

export default function rehearse(pi: ExtensionAPI): void {
  // What fails here is loaded by the first request instead, which reports any real fault.
  pi.on("session_start", async (_event, ctx) => void (await Promise.allSettled([loadProvider(ctx), loadHttpClient()])));
}
