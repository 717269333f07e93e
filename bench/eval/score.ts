// Puts one request to the model, and tries its first call on the stage. After a refusal it gets one more try.
import type { AssistantMessage, Message, ToolCall } from "@earendil-works/pi-ai";
import { TOOLS } from "../../extension/tools/index.ts";
import { readLeniently } from "../../extension/tools/repair.ts";
import type { Deed, Request } from "./requests.ts";
import type { Stage, StoredAgent } from "./stage.ts";

export type Ask = (messages: Message[]) => Promise<AssistantMessage>;

export interface Attempt {
  /** The call, or the text of a response without one. */
  wrote: string;
  verdict: "right" | "wrong" | "refused" | "not delegated";
  error?: string;
}

/** What the model is shown. It is made once, so that all requests share a cached prefix. */
export interface Scene {
  messages: Message[];
  agents: StoredAgent[];
}

const SHORT_ID = 6;

/** The stage is set anew for each call, and its agents then have other ids than those that the model saw. */
function withNamesForIds({ arguments: args }: ToolCall, agents: StoredAgent[]): unknown {
  const named = (text: string, { id, name }: StoredAgent) => text.replaceAll(`"${id.slice(0, SHORT_ID)}"`, `"${name}"`);
  return JSON.parse(agents.reduce(named, JSON.stringify(args)));
}

function deedOf(tool: (typeof TOOLS)[number], written: unknown, started: StoredAgent | undefined): Deed {
  const args = readLeniently(tool, written);
  const targets = [args.target ?? args.targets ?? args.path_prefix ?? []].flat().map(String);
  const deed: Deed = {
    tool: tool.name,
    text: String(args.message ?? args.task ?? ""),
    targets: targets.map((name) => name.replace(/^\//, "")).filter((name) => name.toLowerCase() !== "all"),
    action: args.action as string | undefined,
    hasOtherSessions: args.include_all === true,
  };
  if (tool.name !== "spawn_agent" || !started) return deed;
  const { template, worktree, model, thinking } = started.spec;
  const agent = { name: started.name, kind: template ?? "plain", hasWorktree: worktree !== null, model, thinking };
  return { ...deed, agent };
}

export async function score(request: Request, scene: Scene, stage: Stage, ask: Ask): Promise<Attempt[]> {
  const messages: Message[] = [...scene.messages, { role: "user", content: request.says, timestamp: Date.now() }];
  const attempts: Attempt[] = [];
  while (attempts.length < 2) {
    const response = await ask(messages);
    const call = response.content.find((block) => block.type === "toolCall");
    const text = response.content.map((block) => (block.type === "text" ? block.text : "")).join("");
    const wrote = call ? `${call.name} ${JSON.stringify(call.arguments)}` : text;
    // Pi's own tools are never run: they would run the model's commands on this machine.
    const tool = TOOLS.find(({ name }) => name === call?.name);
    if (!call || !tool) return [...attempts, { wrote, verdict: "not delegated" }];

    if (attempts.length === 0) await stage.reset(request.hasAgents);
    stage.write(request.edits ?? {});
    const earlier = new Set(stage.agents().map(({ id }) => id));
    const args = withNamesForIds(call, scene.agents);
    const outcome = await stage.try(request.says, { name: tool.name, args });
    if (!outcome.isError) {
      const started = stage.agents().find(({ id }) => !earlier.has(id));
      return [...attempts, { wrote, verdict: request.isDone(deedOf(tool, args, started)) ? "right" : "wrong" }];
    }
    attempts.push({ wrote, verdict: "refused", error: outcome.text });
    const content = [{ type: "text" as const, text: outcome.text }];
    messages.push(
      { ...response, content: response.content.filter((block) => block.type !== "toolCall" || block === call) },
      { role: "toolResult", toolCallId: call.id, toolName: call.name, content, isError: true, timestamp: Date.now() },
    );
  }
  return attempts;
}
