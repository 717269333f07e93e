// Runs in a child that was prestarted. Most of the delay before a Pi's first request is loading and compiling
// the code that makes it, so the child runs that code once beforehand, against a port of its own.
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { bareStream, type Stream } from "./pi-internals.ts";

/** These send to `baseUrl` and nowhere else. With any other API the request is dropped before it is sent. */
const REDIRECTABLE = ["openai-completions", "openai-responses", "anthropic-messages"];
const BODY = 'data: {"choices":[{"delta":{"content":"-"},"finish_reason":"stop"}]}\n\n';
const RESPONSE = `HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream\r\n\r\n${BODY}`;

/** `act` gets a way to call a model that uses no credentials, and never leaves this process. */
export async function rehearse(act: (stream: Stream) => Promise<unknown>): Promise<void> {
  const server = createServer((peer) => peer.on("error", () => {}).once("data", () => peer.end(RESPONSE)));
  const hasProxy = Object.keys(process.env).some((name) => /^http_proxy$/i.test(name));
  try {
    const stream = await bareStream();
    await once(server.listen(0, "127.0.0.1"), "listening");
    const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    await act((model, context) =>
      stream({ ...model, provider: "rehearsal", baseUrl, headers: undefined }, context, {
        apiKey: "none",
        maxRetries: 0,
        signal: AbortSignal.timeout(2000),
        onPayload() {
          if (hasProxy || !REDIRECTABLE.includes(model.api)) throw new Error("Only a rehearsal.");
        },
      }),
    );
  } catch {
    // What failed here is done by the first request instead, which reports any real fault.
  } finally {
    server.close();
  }
}
