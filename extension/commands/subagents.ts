import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { oneLine } from "../host/text.ts";
import { dollars } from "../ui/text.ts";
import type { Views } from "../ui/views.ts";

export async function run(_args: string, { views }: { views: Views }, ctx: ExtensionCommandContext): Promise<void> {
  const { agents } = views;
  await agents.refresh();
  if (ctx.mode === "tui") return views.openScreen();
  const lines = agents.ordered.map((agent) => {
    const facts = [agent.name, agent.shortId, agents.statusOf(agent), dollars(agent.cost)];
    return [...facts, oneLine(agent.task).slice(0, 80)].join("  ");
  });
  views.print(lines.join("\n") || "No agents in this session.");
}
