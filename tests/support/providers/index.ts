// A provider on loopback for each of Pi's adapters, which refuses a request as the real one is known to.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { zstdDecompressSync } from "node:zlib";
import * as wires from "./wires.ts";

/** Each rule returns why a request is refused, or nothing. These hold everywhere. */
function callsAreAnswered({ turns }) {
  let open = [];
  for (const { role, calls, answers } of turns) {
    if (role === "tool" && !open.includes(answers)) return `The result ${answers} follows no call.`;
    if (role !== "tool" && open.length > 0) break;
    open = role === "tool" ? open.filter((id) => id !== answers) : (calls ?? []);
  }
  return open.length > 0 && `The call ${open[0]} is not followed by its result.`;
}
const endsWithInput = ({ turns }) => turns.at(-1).role === "assistant" && "The last turn is the model's own.";

const startsWithUser = ({ turns }) => turns[0].role !== "user" && "The first turn is not the user's.";
const noBlankText = ({ turns }) => turns.some(({ role, text }) => role === "user" && !text.trim()) && "Blank text.";
const noEmptyToolList = ({ tools }) => tools?.length === 0 && "The list of tools is empty.";
const noUserAfterTool = ({ turns }) =>
  turns.some(({ role }, at) => role === "user" && turns[at - 1]?.role === "tool") &&
  "Unexpected role 'user' after role 'tool'.";
const shortCallIds = ({ turns }) =>
  turns.some(({ calls }) => calls?.some((id) => !/^[a-zA-Z0-9]{9}$/.test(id))) && "A call's id is not 9 characters.";
const historyNeedsTools = ({ turns, tools }) =>
  turns.some(({ role }) => role === "tool") && !tools?.length && "toolConfig must be defined with toolUse blocks.";

const claims = { "https://api.openai.com/auth": { chatgpt_account_id: "none" } };
const CHATGPT_TOKEN = `none.${btoa(JSON.stringify(claims))}.none`;

/** By provider. Each has one model, `main` unless it says otherwise. */
export const PROVIDERS = {
  chat: { api: "openai-completions", wire: wires.chat, rules: [noEmptyToolList] },
  mistral: { api: "mistral-conversations", wire: wires.chat, rules: [noUserAfterTool, shortCallIds] },
  gateway: { api: "openai-completions", wire: wires.chat, rules: [noUserAfterTool], model: "gateway/devstral" },
  responses: { api: "openai-responses", wire: wires.responses, rules: [] },
  azured: { api: "azure-openai-responses", wire: wires.responses, rules: [] },
  codex: { api: "openai-codex-responses", wire: wires.responses, rules: [], settings: { apiKey: CHATGPT_TOKEN } },
  messages: { api: "anthropic-messages", wire: wires.anthropic, rules: [startsWithUser, noBlankText] },
  converse: {
    api: "bedrock-converse-stream",
    wire: wires.bedrock,
    rules: [startsWithUser, noBlankText, noEmptyToolList, historyNeedsTools],
  },
  gemini: { api: "google-generative-ai", wire: wires.gemini, rules: [startsWithUser, noBlankText] },
  vertex: { api: "google-vertex", wire: wires.gemini, rules: [startsWithUser, noBlankText] },
  steps: {
    api: "google-interactions",
    wire: wires.interactions,
    rules: [startsWithUser],
    settings: { headers: { Authorization: "Bearer none" } },
  },
  native: { api: "pi-messages", wire: wires.piMessages, rules: [] },
};

/** Keeps Amazon's client on plain HTTP, and from looking for a region or credentials anywhere else. */
export const PROVIDER_ENV = { AWS_BEDROCK_FORCE_HTTP1: "1", AWS_REGION: "none", AWS_EC2_METADATA_DISABLED: "true" };

/** `respond` gets `{ provider, model, tools, turns }`, and returns `{ text }` or `{ name, args }`. */
export async function startProviders(respond) {
  const refusals = [];
  let count = 0;
  const server = createServer(async (incoming, response) => {
    const provider = incoming.url.split("/")[1];
    const { wire, rules } = PROVIDERS[provider];
    const bytes = await buffer(incoming);
    const body = JSON.parse(incoming.headers["content-encoding"] === "zstd" ? zstdDecompressSync(bytes) : bytes);
    const request = { provider, ...wire.read(body, incoming.url) };
    request.turns = request.turns.filter(({ role }) => role !== "system" && role !== "developer");
    const message = [callsAreAnswered, endsWithInput, ...rules].map((rule) => rule(request)).find(Boolean);
    if (message) {
      refusals.push(`${provider}: ${message}`);
      return response.writeHead(400).end(JSON.stringify({ message, error: { message } }));
    }
    const reply = { id: `call${String(++count).padStart(5, "0")}`, ...(await respond(request)) };
    response.writeHead(200, { "content-type": wire.contentType ?? "text/event-stream" }).end(wire.write(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const declared = Object.entries(PROVIDERS).map(([name, { api, model = "main", settings }]) => {
    const baseUrl = `http://127.0.0.1:${server.address().port}/${name}`;
    // Beside `gateway/devstral` there is a `devstral`, for which Pi's resolver would take it.
    const models = [...new Set([model, model.split("/").at(-1)])].map((id) => ({ id }));
    return [name, { api, baseUrl, apiKey: "none", models, ...settings }];
  });
  const close = () => server.close().closeAllConnections();
  return { modelsJson: { providers: Object.fromEntries(declared) }, refusals, close };
}
