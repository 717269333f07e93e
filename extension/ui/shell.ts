// Opens the user's shell in an agent's worktree, to run the change.
import type { AgentView } from "../protocol.ts";
import type { Desk } from "./desk.ts";
import { withTerminal } from "./hand-over.ts";

/** A second press would give the terminal away twice. */
let isOpen = false;

export async function openShell({ frame }: Desk, agent: AgentView): Promise<void> {
  if (isOpen) return;
  isOpen = true;
  try {
    await withTerminal(frame.tui, ["exec", "--visit", agent.id]);
  } finally {
    isOpen = false;
  }
}
