// Mistral's endpoints refuse a user message straight after a tool's result, which is where a result, a steer and a
// fork's task land. A short reply goes between the two in each request. The session is not changed.
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { ContextEvent, ExtensionAPI } from "@earendil-works/pi-coding-agent";

type Message = ContextEvent["messages"][number];

/** Other hosts serve these models with the same rule. `src/driver/equipment.rs` looks for the same syllables. */
const MISTRAL_NAME = /stral|xtral/i;
const REPLY = "I have the tool results.";

/** Pi leaves the others out of its requests. */
function isSent(message: Message): boolean {
  if (message.role === "bashExecution") return !message.excludeFromContext;
  if (message.role !== "assistant") return true;
  const hasContent = message.content.some((block) => block.type !== "text" || block.text.trim());
  return hasContent && message.stopReason !== "error" && message.stopReason !== "aborted";
}

export function withRepliesToTools(messages: Message[]): Message[] {
  /** The last response, if it called tools. Pi makes up a result for a call that has none. */
  let caller: AssistantMessage | undefined;
  return messages.flatMap((message) => {
    if (message.role === "toolResult" || message.role === "system" || !isSent(message)) return [message];
    const unanswered = caller;
    const callsTools = message.role === "assistant" && message.content.some(({ type }) => type === "toolCall");
    caller = callsTools ? message : undefined;
    if (!unanswered || message.role === "assistant") return [message];
    return [{ ...unanswered, content: [{ type: "text", text: REPLY }], stopReason: "stop" }, message];
  });
}

export function keepMessageOrder(pi: ExtensionAPI): void {
  // Not `context`: after a change there, Pi folds the system messages into one, and the cached prefix is lost.
  pi.on("context_with_system", ({ messages }, { model }) => {
    const isMistral = model && MISTRAL_NAME.test(`${model.api} ${model.provider} ${model.id}`);
    return isMistral ? { messages: withRepliesToTools(messages) } : undefined;
  });
}
