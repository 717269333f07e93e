// Opens an agent as an interactive Pi: in a pane, or else in this terminal, as Pi opens an editor.
import { runVerb } from "../../link/binary.ts";
import { awaitPaneElsewhere } from "../../link/elsewhere.ts";
import type { AgentView, Text } from "../../protocol.ts";
import type { Desk } from "../desk.ts";
import { withTerminal } from "../hand-over.ts";

export async function takeOver({ frame: { tui }, session, supervisor }: Desk, agent: AgentView): Promise<Text> {
  const { id, name } = agent;
  await (agent.parent === session.id ? supervisor.awaitPane(id) : awaitPaneElsewhere(session, agent));
  const host = await runVerb<string | null>(["open-pane", id]);
  if (host) return { text: `Opened ${name} in a new ${host} pane. Quit that Pi to hand it back.` };
  await withTerminal(tui, ["open", "--here", id]);
  return { text: `${name} is handed back.` };
}
