// An agent's conversation: its session file, and on top of that the events of what is still streaming.

import {
  type AssistantMessage,
  parseStreamingJson,
  type ToolCall,
  type ToolResultMessage,
} from "@earendil-works/pi-ai";
import { type JsonAgentSessionEvent, sessionEntryToContextMessages } from "@earendil-works/pi-coding-agent";
import { readEntries } from "../host/session-file.ts";

export type Message = ReturnType<typeof sessionEntryToContextMessages>[number];
export type ToolOutcome = Pick<ToolResultMessage, "content" | "details" | "isError">;

/** One thing that Pi draws. `version` rises with every change. */
export type Item = { version: number } & (
  | { kind: "message"; message: Message }
  | { kind: "tool"; call: ToolCall; started?: boolean; outcome?: ToolOutcome; finished?: boolean }
  | { kind: "note"; text: string }
);
type ToolItem = Extract<Item, { kind: "tool" }>;
type Update = Extract<JsonAgentSessionEvent, { type: "message_update" }>["assistantMessageEvent"];

/** The same for a message in the file and in an event. A response has its timestamp from its first event on. */
function keyOf(message: Message): string {
  if (message.role === "assistant") return `assistant ${message.timestamp}`;
  if (message.role === "toolResult") return `result ${message.toolCallId} ${message.timestamp}`;
  // A custom message is stamped anew when it is written.
  return `${message.role} ${message.role === "custom" ? "" : message.timestamp} ${"content" in message ? JSON.stringify(message.content) : ""}`;
}

export class Transcript {
  readonly items: Item[] = [];
  /** How many of the items a fork inherited. */
  readonly inherited: number;
  /** The file may be ahead of the events, which then repeat its last messages. */
  private readonly inFile = new Set<string>();
  private readonly tools = new Map<string, ToolItem>();
  private streaming: { item: Item; message: AssistantMessage; json: string[] } | undefined;

  constructor(sessionFile: string, inheritedEntries: number) {
    const entries = readEntries(sessionFile);
    const messages = entries.filter((entry) => entry.type !== "session").map(sessionEntryToContextMessages);
    for (const message of messages.slice(0, inheritedEntries).flat()) this.add(message);
    this.inherited = this.items.length;
    for (const message of messages.slice(inheritedEntries).flat()) {
      this.add(message);
      this.inFile.add(keyOf(message));
    }
  }

  apply(event: JsonAgentSessionEvent): void {
    if (event.type === "message_start" && event.message.role === "assistant") {
      if (this.inFile.has(keyOf(event.message))) return;
      const message = { ...event.message, content: [] };
      this.streaming = { item: { kind: "message", message, version: 0 }, message, json: [] };
      this.items.push(this.streaming.item);
    } else if (event.type === "message_update") this.stream(event.assistantMessageEvent);
    else if (event.type === "message_end" && !this.inFile.delete(keyOf(event.message))) {
      if (event.message.role === "assistant" && this.streaming) {
        this.items.length = this.items.lastIndexOf(this.streaming.item);
        this.streaming = undefined;
      }
      this.add(event.message);
    } else if (event.type === "tool_execution_start") this.changeTool(event.toolCallId, { started: true });
    else if (event.type === "tool_execution_update")
      this.changeTool(event.toolCallId, { outcome: { ...event.partialResult, isError: false } });
    else if (event.type === "tool_execution_end")
      this.changeTool(event.toolCallId, { outcome: { ...event.result, isError: event.isError }, finished: true });
  }

  private add(message: Message): void {
    if (message.role === "toolResult") this.changeTool(message.toolCallId, { outcome: message, finished: true });
    else if (message.role !== "system" && !(message.role === "custom" && !message.display))
      this.items.push({ kind: "message", message, version: 0 });
    if (message.role !== "assistant") return;
    for (const block of message.content) if (block.type === "toolCall") this.addTool(block);
  }

  private addTool(call: ToolCall): void {
    const item: ToolItem = { kind: "tool", call, version: 0 };
    this.tools.set(call.id, item);
    this.items.push(item);
  }

  private changeTool(id: string, change: Partial<ToolItem>): void {
    const item = this.tools.get(id);
    if (item && !item.finished) Object.assign(item, change, { version: item.version + 1 });
  }

  private stream(update: Update): void {
    if (!this.streaming || !("contentIndex" in update)) return;
    const { item, message, json } = this.streaming;
    const at = update.contentIndex;
    const block = message.content[at];
    item.version++;
    if (update.type === "text_start" || update.type === "text_end")
      message.content[at] = { type: "text", text: "content" in update ? update.content : "" };
    else if (update.type === "thinking_start" || update.type === "thinking_end")
      message.content[at] = { type: "thinking", thinking: "content" in update ? update.content : "" };
    else if (update.type === "text_delta" && block?.type === "text") block.text += update.delta;
    else if (update.type === "thinking_delta" && block?.type === "thinking") block.thinking += update.delta;
    else if (update.type === "toolcall_delta" && block?.type === "toolCall") {
      json[at] = (json[at] ?? "") + update.delta;
      this.changeTool(block.id, { call: { ...block, arguments: parseStreamingJson(json[at]) } });
    } else if (update.type === "toolcall_start" || update.type === "toolcall_end") {
      const call: ToolCall =
        "toolCall" in update
          ? update.toolCall
          : { type: "toolCall", id: update.id, name: update.toolName, arguments: {} };
      message.content[at] = call;
      if (block?.type === "toolCall") this.changeTool(block.id, { call });
      else this.addTool(call);
    }
  }
}
