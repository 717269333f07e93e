// `node bench/eval/smollm3.ts URL FOLDER`: offers SmolLM3, which a llama-server at URL runs, as `scripted/main` to a Pi
// whose agent folder is FOLDER. Left alone, that model puts its call into a code fence, so the call is begun for it.
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { request as httpRequest, type IncomingMessage } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { type ModelRequest, type Reply, startModel } from "../../scripts/scripted-model.ts";

const OPENING = '{"name": "';
const NO_THINKING = "<think>\n\n</think>\n";
const MOST_TOKENS = 200;

type WireCalls = { tool_calls?: { function: { name: string; arguments: string } }[] };

const turn = (role: string, text: string) => `<|im_start|>${role}\n${text}<|im_end|>\n`;

/** In the words of the model's own chat template, which leaves earlier calls out. */
function promptOf({ body, messages }: ModelRequest): string {
  const tools = (body.tools ?? []).map((tool) => `${JSON.stringify(tool.function)}\n`).join("");
  const turns = messages.map(({ role, text }, index) => {
    if (index === 0)
      return turn(
        "system",
        `## Metadata\n\nReasoning Mode: /no_think\n\n## Custom Instructions\n\n${text}\n\n### Tools\n\n` +
          "You may call one or more functions to assist with the user query.\n" +
          `You are provided with function signatures within <tools></tools> XML tags:\n\n<tools>\n${tools}</tools>\n\n` +
          "For each function call, return a json object with function name and arguments within " +
          '<tool_call></tool_call> XML tags:\n<tool_call>\n{"name": <function-name>, "arguments": <args-json-object>}\n' +
          "</tool_call>\n\n",
      );
    if (role !== "assistant")
      return turn("user", role === "tool" ? `<tool_response>\n${text}\n</tool_response>` : text);
    const calls = ((body.messages[index] as WireCalls).tool_calls ?? []).map(
      ({ function: call }) => `<tool_call>\n${OPENING}${call.name}", "arguments": ${call.arguments}}\n</tool_call>`,
    );
    return turn(role, NO_THINKING + text + calls.join(""));
  });
  return `${turns.join("")}<|im_start|>assistant\n${NO_THINKING}<tool_call>\n${OPENING}`;
}

async function complete(server: string, request: ModelRequest): Promise<string> {
  const settings = { n_predict: MOST_TOKENS, temperature: 0, samplers: ["top_k"], top_k: 1, stop: ["</tool_call>"] };
  const body = JSON.stringify({ prompt: promptOf(request), ...settings });
  // Not `fetch`, which gives up after the five minutes that a prefill can take.
  const sent = httpRequest(`${server}/completion`, { method: "POST" }).end(body);
  const [response] = (await once(sent, "response")) as [IncomingMessage];
  const answer = (await json(response)) as { content: string };
  if (response.statusCode !== 200) throw new Error(JSON.stringify(answer));
  return OPENING + answer.content;
}

function replyOf(text: string): Reply {
  try {
    const { name, arguments: args = {} } = JSON.parse(text);
    return { calls: [{ name, args }] };
  } catch {
    return { text };
  }
}

const [server, folder] = process.argv.slice(2);
if (!server || !folder) throw new Error("Give llama-server's URL, and a new folder for Pi's models.json.");
const model = await startModel((request) =>
  complete(server, request).then(replyOf, (error) => ({ error: { status: 400, message: String(error) } })),
);
mkdirSync(folder);
writeFileSync(join(folder, "models.json"), JSON.stringify(model.modelsJson));
console.log(`PI_CODING_AGENT_DIR=${folder} npm run eval -- --model scripted/main`);
