// Opens an agent as an interactive Pi: in a pane, or else in this terminal, as Pi opens an editor.
import type { TUI } from "@earendil-works/pi-tui";
import { runInTerminal, runVerb } from "../../link/binary.ts";
import type { Supervisor } from "../../link/supervisor.ts";
import type { AgentView, Text } from "../../protocol.ts";

export async function takeOver(tui: TUI, supervisor: Supervisor, { id, name }: AgentView): Promise<Text> {
  await supervisor.lend(id);
  const host = await runVerb<string | null>(["open-pane", id]);
  if (host) return { text: `Opened ${name} in a new ${host} pane. Quit that Pi to hand it back.` };
  tui.stop();
  try {
    await runInTerminal(["open", "--here", id]);
  } finally {
    tui.start();
    tui.requestRender(true);
  }
  return { text: `${name} is handed back.` };
}
