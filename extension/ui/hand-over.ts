// Gives the terminal to a verb for a while, as Pi does for an external editor.
import type { TUI } from "@earendil-works/pi-tui";
import { runInTerminal } from "../link/binary.ts";

export async function withTerminal(tui: TUI, args: string[]): Promise<void> {
  tui.stop();
  try {
    await runInTerminal(args);
  } finally {
    tui.start();
    tui.requestRender(true);
  }
}
