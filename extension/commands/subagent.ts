import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import { details } from "../ui/summary.ts";
import type { Views } from "../ui/views.ts";
import { type Completions, completeAgent } from "./completions.ts";
import { run as showAllAgents } from "./subagents.ts";

export async function run(args: string, { views }: { views: Views }, ctx: ExtensionCommandContext): Promise<void> {
  if (args === "") return showAllAgents(args, { views }, ctx);
  await views.agents.refresh();
  const { all } = views.agents;
  const target = args.replace(/^\/+/, "");
  const agent = all.find(({ name }) => name === target) ?? all.find(({ shortId }) => shortId === target);
  if (!agent) {
    const names = all.map(({ name }) => name).join(", ");
    throw new Error(`This session has no agent "${target}". Its agents: ${names.slice(0, 500) || "none"}.`);
  }
  if (ctx.mode === "tui") return views.openScreen(agent);
  const facts = [...details(agent), ["Session", agent.sessionFile]].map(([label, fact]) => `${label}: ${fact}`);
  views.print([`${agent.name} (${agent.shortId}): ${views.agents.statusOf(agent)}`, ...facts].join("\n"));
}

export async function complete(prefix: string, { views }: { views: Views }): Promise<Completions> {
  // A failure is reported when the command is run.
  await views.agents.refresh().catch(() => {});
  return completeAgent(views.agents.all, prefix.trim(), ({ name }) => name);
}
