// The work in progress, for `/btw --now`. Pi records the results of parallel calls only once all have ended.
import { randomUUID } from "node:crypto";
import type { ToolCall, ToolResultMessage } from "@earendil-works/pi-ai";
import type { SessionEntry, ToolExecutionEndEvent } from "@earendil-works/pi-coding-agent";
import { answeredPart } from "./snapshot.ts";

type Outcome = Pick<ToolResultMessage, "content" | "isError">;

const UNFINISHED: Outcome = { content: [{ type: "text", text: "This call had not finished yet." }], isError: false };

function callsIn(entry: SessionEntry | undefined): ToolCall[] {
  if (entry?.type !== "message" || entry.message.role !== "assistant") return [];
  return entry.message.content.filter((block) => block.type === "toolCall");
}

export class TurnProgress {
  private readonly finished = new Map<string, Outcome>();

  callEnded({ toolCallId, result, isError }: ToolExecutionEndEvent): void {
    this.finished.set(toolCallId, { content: (result as Partial<Outcome>).content ?? [], isError });
  }

  turnEnded(): void {
    this.finished.clear();
  }

  /** The branch up to its last finished call. Other calls of that response are answered as unfinished. */
  upToLastFinishedCall(branch: SessionEntry[]): SessionEntry[] {
    const answered = answeredPart(branch);
    const response = branch[answered.length];
    const calls = callsIn(response);
    if (!response || !calls.some(({ id }) => this.finished.has(id))) return answered;
    const entries = [...answered, response];
    for (const { id: toolCallId, name: toolName } of calls) {
      const outcome = this.finished.get(toolCallId) ?? UNFINISHED;
      entries.push({
        type: "message",
        id: randomUUID(),
        parentId: entries.at(-1)?.id ?? null,
        timestamp: new Date().toISOString(),
        message: { role: "toolResult", toolCallId, toolName, ...outcome, timestamp: Date.now() },
      });
    }
    return entries;
  }
}
