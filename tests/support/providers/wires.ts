// The wire format of each of Pi's adapters: how to read a request as a list of turns, and how to answer it.
// A turn is `{ role: "user" | "assistant", text, calls }` or `{ role: "tool", answers }`, and a reply is a text or a call.
import { crc32 } from "node:zlib";

const events = (...all) => all.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
const namedEvents = (...all) => all.map((event) => `event: ${event.type}\n${events(event)}`).join("");
const textIn = (content) => (typeof content === "string" ? content : (content ?? []).map(({ text }) => text).join(""));

/** For formats in which a tool's result is a block of a user message. */
function turnsOfBlocks(role, blocks, callOf, answerOf) {
  if (role !== "user") return [{ role: "assistant", text: textIn(blocks), calls: blocks.flatMap(callOf) }];
  const kept = blocks.filter((block) => answerOf(block) || block.text !== undefined);
  return kept.map((block) =>
    answerOf(block) ? { role: "tool", answers: answerOf(block) } : { role, text: block.text },
  );
}

export const chat = {
  read: ({ model, messages, tools }) => ({
    model,
    tools: tools?.map((tool) => tool.function.name),
    turns: messages.map(({ role, content, tool_calls, tool_call_id }) => ({
      role,
      text: textIn(content),
      calls: tool_calls?.map(({ id }) => id),
      answers: tool_call_id,
    })),
  }),
  write({ text, id, name, args }) {
    const call = { index: 0, id, type: "function", function: { name, arguments: JSON.stringify(args) } };
    const choice = text
      ? { delta: { content: text }, finish_reason: "stop" }
      : { delta: { tool_calls: [call] }, finish_reason: "tool_calls" };
    return `${events({ choices: [choice] })}data: [DONE]\n\n`;
  },
};

export const responses = {
  read: ({ model, input, tools }) => ({
    model,
    tools: tools?.map(({ name }) => name),
    turns: input.map(({ type, role, content, call_id }) => {
      if (type === "function_call") return { role: "assistant", calls: [call_id] };
      return type === "function_call_output" ? { role: "tool", answers: call_id } : { role, text: textIn(content) };
    }),
  }),
  write({ text, id, name, args }) {
    const item = text
      ? { type: "message", id: `msg_${id}`, role: "assistant", content: [{ type: "output_text", text }] }
      : { type: "function_call", id: `fc_${id}`, call_id: id, name, arguments: JSON.stringify(args) };
    return namedEvents(
      { type: "response.output_item.done", output_index: 0, item },
      { type: "response.completed", response: { id, status: "completed", output: [item] } },
    );
  },
};

export const anthropic = {
  read: ({ model, messages, tools }) => ({
    model,
    tools: tools?.map(({ name }) => name),
    turns: messages.flatMap(({ role, content }) =>
      turnsOfBlocks(
        role,
        typeof content === "string" ? [{ text: content }] : content,
        (block) => block.id ?? [],
        (block) => block.tool_use_id,
      ),
    ),
  }),
  write({ text, id, name, args }) {
    const block = text ? { type: "text", text: "" } : { type: "tool_use", id, name, input: {} };
    const delta = text
      ? { type: "text_delta", text }
      : { type: "input_json_delta", partial_json: JSON.stringify(args) };
    return namedEvents(
      { type: "message_start", message: { id, role: "assistant", usage: {} } },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: text ? "end_turn" : "tool_use" }, usage: {} },
      { type: "message_stop" },
    );
  },
};

/** One message of Amazon's binary event stream: lengths, headers and payload, with a checksum after the first and last. */
function amazonEvent([type, payload]) {
  const number = (value) => Buffer.from(Uint32Array.of(value).buffer).reverse();
  const header = ([name, value]) => [name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)];
  const headers = Buffer.from(Object.entries({ ":message-type": "event", ":event-type": type }).flatMap(header));
  const body = Buffer.from(JSON.stringify(payload));
  const lengths = Buffer.concat([number(16 + headers.length + body.length), number(headers.length)]);
  const message = Buffer.concat([lengths, number(crc32(lengths)), headers, body]);
  return Buffer.concat([message, number(crc32(message))]);
}

export const bedrock = {
  contentType: "application/vnd.amazon.eventstream",
  read: ({ messages, toolConfig }, path) => ({
    model: decodeURIComponent(/model\/(.*)\/converse/.exec(path)[1]),
    tools: toolConfig?.tools.map(({ toolSpec }) => toolSpec.name),
    turns: messages.flatMap(({ role, content }) =>
      turnsOfBlocks(
        role,
        content,
        (block) => block.toolUse?.toolUseId ?? [],
        (block) => block.toolResult?.toolUseId,
      ),
    ),
  }),
  write({ text, id, name, args }) {
    const at = { contentBlockIndex: 0 };
    const all = [
      ["messageStart", { role: "assistant" }],
      ...(text ? [] : [["contentBlockStart", { ...at, start: { toolUse: { toolUseId: id, name } } }]]),
      ["contentBlockDelta", { ...at, delta: text ? { text } : { toolUse: { input: JSON.stringify(args) } } }],
      ["contentBlockStop", at],
      ["messageStop", { stopReason: text ? "end_turn" : "tool_use" }],
    ];
    return Buffer.concat(all.map(amazonEvent));
  },
};

/** It pairs a result with its call by the tool's name. */
export const gemini = {
  read: ({ contents, tools }, path) => ({
    model: /models\/(.*):stream/.exec(path)[1],
    tools: tools?.[0].functionDeclarations.map(({ name }) => name),
    turns: contents.flatMap(({ role, parts }) =>
      turnsOfBlocks(
        role,
        parts,
        (part) => part.functionCall?.name ?? [],
        (part) => part.functionResponse?.name,
      ),
    ),
  }),
  write({ text, name, args }) {
    const parts = [text ? { text } : { functionCall: { name, args } }];
    return events({ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }] });
  },
};

export const interactions = {
  read: ({ model, input, tools }) => ({
    model,
    tools: tools?.map(({ name }) => name),
    turns: input.map(({ type, content, id, call_id }) => ({
      role: { user_input: "user", function_result: "tool" }[type] ?? "assistant",
      text: textIn(content),
      calls: id && [id],
      answers: call_id,
    })),
  }),
  write({ text, id, name, args }) {
    const delta = text ? { type: "text", text } : { type: "arguments_delta", arguments: JSON.stringify(args) };
    return events(
      { event_type: "step.start", index: 0, step: { type: text ? "model_output" : "function_call", id, name } },
      { event_type: "step.delta", index: 0, delta },
      { event_type: "step.stop", index: 0 },
      { event_type: "interaction.completed", interaction: { id, status: text ? "completed" : "requires_action" } },
    );
  },
};

export const piMessages = {
  read: ({ model, context: { messages } }) => ({
    model,
    tools: messages.flatMap(({ toolsAdded = [] }) => toolsAdded.map(({ name }) => name)),
    turns: messages.map(({ role, content, toolCallId }) => ({
      role: role === "toolResult" ? "tool" : role,
      text: textIn(content),
      calls: role === "assistant" ? content.flatMap((block) => block.id ?? []) : [],
      answers: toolCallId,
    })),
  }),
  write({ text, id, name, args }) {
    const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
    const usage = { ...none, totalTokens: 0, cost: { ...none, total: 0 } };
    const block = text
      ? [{ type: "text_start" }, { type: "text_end", content: text }]
      : [
          { type: "toolcall_start", id, toolName: name },
          { type: "toolcall_end", toolCall: { type: "toolCall", id, name, arguments: args } },
        ];
    const done = { type: "done", reason: text ? "stop" : "toolUse", usage };
    return events({ type: "start" }, ...block.map((event) => ({ ...event, contentIndex: 0 })), done);
  },
};
