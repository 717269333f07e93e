// A worktree's rules follow the agent's task, where they leave a fork's cached prefix alone. A compaction drops that
// message, and they then follow its summary. Only the requests are changed, and each in the same way.
import type { ContextEvent, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { WorktreeRules } from "../protocol.ts";

type Message = ContextEvent["messages"][number];

function says(message: Message, words: string): boolean {
  if (message.role !== "user") return false;
  const { content } = message;
  if (typeof content === "string") return content.includes(words);
  return content.some((block) => block.type === "text" && block.text.includes(words));
}

function followedBy(message: Message, text: string): Message {
  if (message.role === "compactionSummary") return { ...message, summary: `${message.summary}\n\n${text}` };
  if (message.role !== "user") return message;
  const { content } = message;
  const blocks = typeof content === "string" ? [{ type: "text" as const, text: content }] : content;
  return { ...message, content: [...blocks, { type: "text", text }] };
}

export function keepWorktreeRules(pi: ExtensionAPI, { opening, whole, warning }: WorktreeRules): void {
  // Not `context`: after a change there, Pi folds the system messages into one, and the cached prefix is lost.
  pi.on("context_with_system", ({ messages }) => {
    const task = messages.find((message) => says(message, opening));
    const holder = task ?? messages.findLast(({ role }) => role === "compactionSummary");
    const missing = [task ? "" : whole, warning].filter(Boolean).join(" ");
    if (!holder || !missing) return undefined;
    return { messages: messages.map((message) => (message === holder ? followedBy(message, missing) : message)) };
  });
}
