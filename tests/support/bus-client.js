// Another extension, which a test drives through `/bus`. It logs every event and reply to $HOME/bus.jsonl.
import { appendFileSync } from "node:fs";
import { join } from "node:path";

export default function (pi) {
  const log = (entry) => appendFileSync(join(process.env.HOME, "bus.jsonl"), `${JSON.stringify(entry)}\n`);
  const aborter = new AbortController();

  function ask(verb, requestId, fields) {
    const { promise, resolve } = Promise.withResolvers();
    pi.events.on(`subagents:rpc:${verb}:reply:${requestId}`, (reply) => {
      log({ requestId, reply });
      resolve(reply);
    });
    pi.events.emit(`subagents:rpc:${verb}`, { requestId, ...fields });
    return promise;
  }

  // As a task list does, it only finds its agents again once the session has started.
  let isListening = false;
  pi.on("session_start", async () => {
    await new Promise((resolve) => setTimeout(resolve, Number(process.env.BUS_SLOW_START ?? 0)));
    isListening = true;
  });
  pi.events.on("subagents:ready", () => log({ event: "ready" }));
  for (const event of ["started", "completed", "failed"])
    pi.events.on(`subagents:${event}`, (payload) => {
      if (!isListening) return;
      log({ event, ...payload });
      if (event === "completed" && payload.description === "mine") ask("consume", "own", { agentId: payload.id });
    });

  pi.registerCommand("bus", {
    async handler(line) {
      const [verb, requestId, fields] = JSON.parse(line);
      if (fields.options?.signal) fields.options.signal = aborter.signal;
      await ask(verb, requestId, fields);
    },
  });
  pi.registerCommand("bus-abort", { handler: async () => aborter.abort() });
  pi.registerTool({
    name: "launch",
    label: "launch",
    description: "Starts an agent.",
    parameters: { type: "object", properties: { prompt: { type: "string" } } },
    async execute(id, { prompt }) {
      const reply = await ask("spawn", id, { prompt });
      return { content: [{ type: "text", text: JSON.stringify(reply) }] };
    },
  });
}
