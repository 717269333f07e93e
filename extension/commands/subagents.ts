import { writeSync } from "node:fs";
import type { Parent } from "../parent.ts";
import { openScreen } from "../ui/screen.ts";
import { details, inOrder, statusOf } from "../ui/summary.ts";
import { dollars, oneLine, plain } from "../ui/text.ts";
import type { Handler } from "./index.ts";

/** Pi sends whatever an extension prints to stderr, but in print mode this is the answer that was asked for. */
function answer(parent: Parent, text: string): void {
  if (parent.ctx.mode === "print") writeSync(1, `${plain(text)}\n`);
  else parent.say(text);
}

export const subagents: Handler = async (parent, _args, ctx) => {
  await parent.ready;
  await parent.client.sync();
  if (ctx.mode === "tui") return openScreen(parent);
  const lines = inOrder(parent, parent.agents).map((agent) => {
    const facts = [agent.name, agent.shortId, statusOf(parent, agent), dollars(agent.usage.cost.total)];
    return [...facts, oneLine(agent.task).slice(0, 80)].join("  ");
  });
  answer(parent, lines.join("\n") || "No agents in this session.");
};

export const subagent: Handler = async (parent, args, ctx) => {
  if (args === "") return subagents(parent, args, ctx);
  await parent.ready;
  await parent.client.sync();
  const target = args.replace(/^\/+/, "");
  const agent =
    parent.agents.find(({ name }) => name === target) ?? parent.agents.find(({ shortId }) => shortId === target);
  if (!agent) {
    const names = parent.agents.map(({ name }) => name).join(", ");
    throw new Error(`This session has no agent "${target}". Its agents: ${names.slice(0, 500) || "none"}.`);
  }
  if (ctx.mode === "tui") return openScreen(parent, agent);
  const facts = [...details(agent), ["Session", agent.sessionFile]].map(([label, fact]) => `${label}: ${fact}`);
  answer(parent, [`${agent.name} (${agent.shortId}): ${statusOf(parent, agent)}`, ...facts].join("\n"));
};
