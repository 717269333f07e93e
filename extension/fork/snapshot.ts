// A copy of the conversation, as a session file of its own. The parent's file and session manager are only read.
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CURRENT_SESSION_VERSION, type SessionEntry, type SessionHeader } from "@earendil-works/pi-coding-agent";

/** The branch without a last response whose tool calls are not all answered yet. */
export function answeredPart(branch: SessionEntry[]): SessionEntry[] {
  const answered = new Set<string>();
  for (let at = branch.length - 1; at >= 0; at--) {
    const entry = branch[at];
    if (entry?.type !== "message") continue;
    const { message } = entry;
    if (message.role === "toolResult") answered.add(message.toolCallId);
    if (message.role === "user") break;
    if (message.role !== "assistant") continue;
    // Pi leaves a broken-off response out of its requests, and what was recorded after it belongs to the branch.
    if (message.stopReason === "aborted" || message.stopReason === "error") break;
    const isOpen = message.content.some((block) => block.type === "toolCall" && !answered.has(block.id));
    return isOpen ? branch.slice(0, at) : branch;
  }
  return branch;
}

export function newHeader(cwd: string, parentSession: string | undefined): SessionHeader {
  const timestamp = new Date().toISOString();
  return { type: "session", version: CURRENT_SESSION_VERSION, id: randomUUID(), timestamp, cwd, parentSession };
}

/** The file is private, and lasts as long as `use` does. */
export async function withSnapshot<T>(
  header: SessionHeader,
  entries: SessionEntry[],
  use: (file: string) => Promise<T>,
): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), "offshoot-"));
  try {
    const file = join(folder, "snapshot.jsonl");
    writeFileSync(file, [header, ...entries].map((entry) => `${JSON.stringify(entry)}\n`).join(""));
    return await use(file);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
