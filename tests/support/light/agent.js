// An agent that asks the scripted model, runs bash and write, and keeps a session that a real Pi can resume.
// It has no guards.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { text as readAll } from "node:stream/consumers";

// An import would also load the client behind fetch, which doubles the cost.
const { request } = process.getBuiltinModule("node:http");
const textOf = ({ content }) => content.map((block) => block.text ?? "").join("");

/** Resolves when its input ends. In a shared worker, `spec` comes with the first command. */
export async function serveAgent(agentDir, input, output, spec) {
  const send = (record) => output.writable && output.write(`${JSON.stringify(record)}\n`);
  const entries = [];
  const queue = [];
  /** Set during a run. */
  let abort;

  function open(given) {
    spec = given;
    const lines = existsSync(spec.sessionFile) ? readFileSync(spec.sessionFile, "utf8").split("\n") : [];
    entries.push(...lines.filter(Boolean).map(JSON.parse));
  }

  function record(entry) {
    const [id, parentId] = [randomUUID().slice(0, 8), entries.length > 1 ? entries.at(-1).id : null];
    entries.push({ id, parentId, timestamp: new Date().toISOString(), ...entry });
    appendFileSync(spec.sessionFile, `${JSON.stringify(entries.at(-1))}\n`);
  }

  function say(fields) {
    const message = { ...fields, timestamp: Date.now() };
    if (entries.length === 0) record({ type: "session", version: 3, id: randomUUID(), cwd: spec.cwd });
    send({ type: "message_end", message });
    record({ type: "message", message });
  }

  function post(signal) {
    const models = join(agentDir, "models.json");
    const { baseUrl } = JSON.parse(readFileSync(models, "utf8")).providers.scripted;
    const said = entries.flatMap(({ message }) => (message && message.role !== "system" ? message : []));
    const messages = [
      { role: "system", content: readFileSync(spec.promptFile, "utf8") },
      ...said.map((one) => ({ role: one.role === "toolResult" ? "tool" : one.role, content: textOf(one) })),
    ];
    const body = JSON.stringify({ model: spec.model, messages });
    const sent = request(`${baseUrl}/chat/completions`, { method: "POST", signal, agent: false });
    return once(sent.on("error", () => {}).end(body), "response");
  }

  async function askModel(signal) {
    const usage = (share) => ({
      ...{ input: 1000 * share, output: 100 * share, cacheRead: 0, cacheWrite: 0, totalTokens: 1100 * share },
      cost: { input: 0.01 * share, output: 0.01 * share, cacheRead: 0, cacheWrite: 0, total: 0.02 * share },
    });
    const model = { role: "assistant", api: "openai-completions", provider: "scripted", model: spec.model };
    const update = (event) => send({ type: "message_update", assistantMessageEvent: { contentIndex: 0, ...event } });
    const calls = [];
    let text = "";
    let end;
    try {
      const [response] = await post(signal);
      if (response.statusCode !== 200) throw new Error(`${response.statusCode} ${await readAll(response)}`);
      send({ type: "message_start", message: { ...model, content: [], usage: usage(0), stopReason: "stop" } });
      for await (const line of createInterface({ input: response, signal })) {
        const delta = line.startsWith("data: {") ? JSON.parse(line.slice(6)).choices[0].delta : {};
        if (delta.content && !text) update({ type: "text_start" });
        if (delta.content) update({ type: "text_delta", delta: delta.content });
        text += delta.content ?? "";
        for (const { index, id, function: part } of delta.tool_calls ?? []) {
          calls[index] ??= { id, name: part.name, json: "" };
          calls[index].json += part.arguments ?? "";
        }
      }
      signal.throwIfAborted();
      end = { usage: usage(1), stopReason: calls.length > 0 ? "toolUse" : "stop" };
    } catch (error) {
      calls.length = 0;
      end = { usage: usage(0), stopReason: signal.aborted ? "aborted" : "error", errorMessage: error.message };
    }
    const blocks = calls.map(({ json, ...call }) => ({ type: "toolCall", ...call, arguments: JSON.parse(json) }));
    say({ ...model, content: [...(text ? [{ type: "text", text }] : []), ...blocks], ...end });
    return { calls: blocks, hasFailed: "errorMessage" in end };
  }

  const TOOLS = {
    async bash({ command }, signal) {
      const changes = Object.entries({ ...spec.variables, ...spec.marker });
      const shell = spawn("bash", ["-c", `exec 2>&1\n${command}`], {
        cwd: spec.cwd,
        env: { ...process.env, ...Object.fromEntries(changes.map(([name, value]) => [name, value ?? undefined])) },
        detached: true,
        stdio: ["ignore", "pipe", "ignore"],
      });
      const stop = () => process.kill(-shell.pid, "SIGKILL");
      signal.addEventListener("abort", stop);
      const output = readAll(shell.stdout);
      const [code] = await once(shell, "exit");
      signal.removeEventListener("abort", stop);
      return { text: signal.aborted ? "Command aborted" : await output, isError: code !== 0 };
    },
    write({ path, content }) {
      const file = resolve(spec.cwd, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content);
      return { text: `Wrote ${path}`, isError: false };
    },
  };

  async function run() {
    abort = new AbortController();
    send({ type: "agent_start" });
    for (let hasMore = true; hasMore; ) {
      send({ type: "turn_start" });
      if (queue.length > 0) say({ role: "user", content: [{ type: "text", text: queue.shift() }] });
      const { calls, hasFailed } = await askModel(abort.signal);
      for (const { id: toolCallId, name: toolName, arguments: args } of calls) {
        if (!TOOLS[toolName]) throw new Error(`A light Pi has no tool ${toolName}. This test needs a real one.`);
        send({ type: "tool_execution_start", toolCallId, toolName, args });
        const { text, isError } = await TOOLS[toolName](args, abort.signal);
        const content = [{ type: "text", text }];
        send({ type: "tool_execution_end", toolCallId, toolName, result: { content }, isError });
        say({ role: "toolResult", toolCallId, toolName, content, isError });
      }
      send({ type: "turn_end" });
      hasMore = !hasFailed && calls.length + queue.length > 0;
    }
    abort = undefined;
    send({ type: "agent_end" });
    send({ type: "agent_settled" });
  }

  input.on("error", () => {});
  if (spec) open(spec);
  const lines = createInterface(input).on("line", (line) => {
    const { id, type, message, ...rest } = JSON.parse(line);
    if (type === "open") return open(rest);
    if (type === "close") return lines.close();
    if (type === "clear_queue") queue.length = 0;
    if (type === "abort") abort?.abort();
    if (type === "prompt") queue.push(message);
    if (type === "prompt" && abort) send({ type: "queue_update", steering: queue });
    send({ type: "response", id, command: type, success: true, data: { disposition: abort ? "queued" : "started" } });
    if (type === "prompt" && !abort) run();
  });
  await once(lines, "close").catch(() => {});
  abort?.abort();
}
