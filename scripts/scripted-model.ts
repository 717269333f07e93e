// A model on loopback that says what a script tells it to. The tour, the tests and the benchmark use it.
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

interface WireMessage {
  role: string;
  content: string | { type: string; text?: string }[] | null;
}

export interface ModelRequest {
  body: { model: string; messages: WireMessage[]; tools?: { name?: string; function?: { name: string } }[] };
  headers: IncomingHttpHeaders;
  /** Every message as plain text, system prompt included. */
  messages: { role: string; text: string }[];
  tools: string[];
  /** `performance.now()` when the request came in, and when its reply was complete. */
  receivedAt: number;
  answeredAt?: number;
}

export interface Reply {
  thinking?: string;
  text?: string;
  calls?: { name: string; args: unknown }[];
  /** Streams the text, and each call, over this long. */
  streamMs?: number;
  /** Leaves the reply half-streamed until this resolves; the string it gives is streamed as more text. */
  hold?: Promise<unknown>;
  /** How many of its input tokens came from the cache, which makes them free. OpenAI wire only. */
  cached?: number;
  error?: { status: number; message: string };
}

/** Every reply reports these tokens, which cost $0.02 at the prices in `modelsJson`. */
const TOKENS = { input: 1000, output: 100 };
const PIECES = 15;

type Block = { type: "thinking" | "text" } | { type: "call"; id: string; name: string };

interface Wire {
  open(block: Block): void;
  delta(piece: string): void;
  finish(calledTools: boolean): void;
}

function openAiWire(response: ServerResponse, cached = 0): Wire {
  const send = (delta: object, end?: object, finish: string | null = null) =>
    response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: finish }], ...end })}\n\n`);
  let current: Block;
  let index = -1;
  return {
    open(block) {
      current = block;
      if (block.type !== "call") return;
      send({ tool_calls: [{ index: ++index, id: block.id, type: "function", function: { name: block.name } }] });
    },
    delta(piece) {
      if (current.type === "call") send({ tool_calls: [{ index, function: { arguments: piece } }] });
      else send(current.type === "text" ? { content: piece } : { reasoning_content: piece });
    },
    finish(calledTools) {
      const usage = {
        prompt_tokens: TOKENS.input,
        completion_tokens: TOKENS.output,
        prompt_tokens_details: { cached_tokens: cached },
      };
      send({}, { usage }, calledTools ? "tool_calls" : "stop");
      response.end("data: [DONE]\n\n");
    },
  };
}

function anthropicWire(response: ServerResponse, model: string): Wire {
  const send = (type: string, data: object) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  let current: Block | undefined;
  let index = -1;
  const close = () => {
    if (current?.type === "thinking")
      send("content_block_delta", { index, delta: { type: "signature_delta", signature: "c2lnbmVk" } });
    if (current) send("content_block_stop", { index });
  };
  send("message_start", { message: { id: "msg", model, role: "assistant", usage: { input_tokens: TOKENS.input } } });
  return {
    open(block) {
      close();
      current = block;
      const start =
        block.type === "call" ? { ...block, type: "tool_use", input: {} } : { type: block.type, [block.type]: "" };
      send("content_block_start", { index: ++index, content_block: start });
    },
    delta(piece) {
      const type = current?.type ?? "text";
      const delta =
        type === "call" ? { type: "input_json_delta", partial_json: piece } : { type: `${type}_delta`, [type]: piece };
      send("content_block_delta", { index, delta });
    },
    finish(calledTools) {
      close();
      const delta = { stop_reason: calledTools ? "tool_use" : "end_turn" };
      send("message_delta", { delta, usage: { output_tokens: TOKENS.output } });
      send("message_stop", {});
      response.end();
    },
  };
}

let callCount = 0;

async function play(reply: Reply, wire: Wire): Promise<void> {
  const stream = async (block: Block, text: string) => {
    wire.open(block);
    if (!reply.streamMs) return wire.delta(text);
    const size = Math.ceil(text.length / PIECES);
    for (let at = 0; at < text.length; at += size) {
      await sleep(reply.streamMs / Math.ceil(text.length / size));
      wire.delta(text.slice(at, at + size));
    }
  };
  if (reply.thinking) await stream({ type: "thinking" }, reply.thinking);
  if (reply.text) await stream({ type: "text" }, reply.text);
  for (const { name, args } of reply.calls ?? [])
    await stream({ type: "call", id: `call_${++callCount}`, name }, JSON.stringify(args));
  const rest = await reply.hold;
  if (typeof rest === "string") wire.delta(rest);
  wire.finish(Boolean(reply.calls?.length));
}

function plainText({ role, content }: WireMessage): { role: string; text: string } {
  const text = typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("");
  return { role, text };
}

export interface ScriptedModel {
  /** Pi's `models.json`: `scripted/main` and `scripted/other` (OpenAI wire), `claudish/main` (Anthropic wire). */
  modelsJson: object;
  url: string;
  close(): void;
}

export async function startModel(respond: (request: ModelRequest) => Reply | Promise<Reply>): Promise<ScriptedModel> {
  const server = createServer(async (incoming, response) => {
    const receivedAt = performance.now();
    // A Pi that is killed while it sends leaves half a request, which nobody waits for.
    const body = (await json(incoming).catch(() => undefined)) as ModelRequest["body"] | undefined;
    if (!body) return response.destroy();
    const tools = (body.tools ?? []).map((tool) => tool.function?.name ?? tool.name ?? "");
    const messages = body.messages.map(plainText);
    const request: ModelRequest = { body, headers: incoming.headers, messages, tools, receivedAt };
    const reply = await respond(request);
    if (reply.error) {
      response.writeHead(reply.error.status, { "content-type": "application/json" });
      return response.end(JSON.stringify({ error: { message: reply.error.message } }));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    await play(
      reply,
      incoming.url?.includes("/messages") ? anthropicWire(response, body.model) : openAiWire(response, reply.cached),
    );
    request.answeredAt = performance.now();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const cost = { input: 10, output: 100, cacheRead: 0, cacheWrite: 0 };
  const models = (...ids: string[]) => ids.map((id) => ({ id, reasoning: true, contextWindow: 1_000_000, cost }));
  return {
    url,
    modelsJson: {
      providers: {
        scripted: { baseUrl: `${url}/v1`, api: "openai-completions", apiKey: "none", models: models("main", "other") },
        claudish: { baseUrl: url, api: "anthropic-messages", apiKey: "none", models: models("main") },
      },
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
