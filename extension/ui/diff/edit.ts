// Opens the user's editor on a line of a diff, in the agent's worktree.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { isActive } from "../../link/roster.ts";
import type { AgentView, DiffFile, DiffLine } from "../../protocol.ts";
import type { Desk } from "../desk.ts";
import { withTerminal } from "../hand-over.ts";
import { hasWaitingChanges } from "../text.ts";
import { fileOf, type Row } from "./rows.ts";

/** The one that Pi opens for a prompt. */
function editorOf(pi: ExtensionAPI): string {
  const { VISUAL, EDITOR } = process.env;
  return (
    pi.getSettings().externalEditor?.trim() || VISUAL || EDITOR || (process.platform === "win32" ? "notepad" : "nano")
  );
}

/** A removed line has no number in the new file, so the line that follows it stands in. */
function numberInNewFile(file: DiffFile, line: DiffLine | undefined): number {
  const all = file.hunks.flatMap(({ lines }) => lines);
  const at = line ? all.indexOf(line) : all.findIndex(({ kind }) => kind !== "context");
  const isThere = ({ kind }: DiffLine) => kind !== "removed";
  return (all.slice(Math.max(at, 0)).find(isThere) ?? all.findLast(isThere))?.number ?? 1;
}

export async function edit({ session, frame }: Desk, agent: AgentView, row: Row | undefined): Promise<void> {
  const file = fileOf(row);
  if (!file) throw new Error("Move to a line or a file first.");
  if (isActive(agent)) throw new Error(`${agent.name} is still at work on these files. Wait for it, or stop it.`);
  if (!hasWaitingChanges(agent)) throw new Error("These changes no longer wait, so there is nothing to edit here.");
  const line = numberInNewFile(file, row?.kind === "line" ? row.line : undefined);
  const options = [`--editor=${editorOf(session.pi)}`, `--file=${file.path}`, `--line=${line}`];
  await withTerminal(frame.tui, ["exec", ...options, agent.id]);
}
