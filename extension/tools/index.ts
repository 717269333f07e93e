// The model's tools, a file each. To add one, write its file and name it in `TOOLS`.
import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { TObject } from "typebox";
import type { Delivery } from "../delivery/runner.ts";
import type { Waits } from "../delivery/waits.ts";
import type { Session } from "../host/session.ts";
import { unlessAborted } from "../link/abort.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { ChildRole } from "../protocol.ts";
import { agentChanges } from "./agent-changes.ts";
import { adviceForForeignTool } from "./foreign-names.ts";
import { interruptAgent } from "./interrupt-agent.ts";
import { listAgents } from "./list-agents.ts";
import { readAgentResponse } from "./read-agent-response.ts";
import { noteOnIgnoredKeys, readLeniently, repair } from "./repair.ts";
import { sendMessage } from "./send-message.ts";
import { spawnAgent } from "./spawn-agent.ts";
import { subtask } from "./subtask.ts";
import type { Call, Outcome, Tool } from "./tool.ts";
import { waitAgent } from "./wait-agent.ts";
import { waitAllAgents } from "./wait-all-agents.ts";

/** All that a tool can name as its needs. */
export interface ToolParts {
  session: Session;
  supervisor: Supervisor;
  delivery: Delivery;
  waits: Waits;
}

export type ToolRenderers = Required<Pick<ToolDefinition, "renderCall" | "renderResult">>;

interface AnyTool extends Omit<Tool<ToolParts>, "run" | "parameters"> {
  parameters: TObject;
  run: (args: never, parts: ToolParts, call: Call) => ReturnType<Tool<ToolParts>["run"]>;
}

/** Their order is part of every cached prefix. */
export const TOOLS: AnyTool[] = [
  spawnAgent,
  waitAgent,
  waitAllAgents,
  listAgents,
  readAgentResponse,
  sendMessage,
  interruptAgent,
  subtask,
  agentChanges,
];

export const TOOL_NAMES = TOOLS.map(({ name }) => name);

/** The renderers are loaded before anything is drawn. Returns a way to set the template list later. */
export function registerTools(
  pi: ExtensionAPI,
  currentParts: () => Promise<ToolParts>,
  renderersIfLoaded: (tool: string) => ToolRenderers | undefined,
): (templateList: string) => void {
  function renderers(tool: string): ToolRenderers {
    const loaded = renderersIfLoaded(tool);
    // Pi then draws the call in its own way.
    if (!loaded) throw new Error("Offshoot's renderers are not loaded.");
    return loaded;
  }

  function register(tool: AnyTool, templateList = ""): void {
    const { name, description, parameters, exposure, isStrict, isParallel, run } = tool;
    pi.registerTool({
      name,
      label: name,
      description: templateList ? `${description}\nagent_type:${templateList}` : description,
      parameters,
      exposure,
      executionMode: isParallel ? "parallel" : "sequential",
      ...(isStrict && { constrainedSampling: { type: "json_schema", strict: "prefer" } }),
      ...(tool === spawnAgent && { directCallError: adviceForForeignTool }),
      prepareArguments: (args) => repair(tool, args),
      async execute(id, args, signal, onUpdate) {
        const parts = await unlessAborted(currentParts(), signal);
        const onProgress = (text: string) => onUpdate?.({ content: [{ type: "text", text }], details: {} });
        // Pi has checked the arguments against the tool's own parameters.
        const running = run(args as never, parts, { id, signal, onProgress });
        const giveBack = (late: Outcome) => parts.supervisor.giveBack(late);
        const { text, results = [], summary } = await unlessAborted(running, signal, giveBack);
        const ignored = noteOnIgnoredKeys(tool, args);
        const details = { ...parts.delivery.returnFromTool(results), summary: summary && summary + ignored };
        return { content: [{ type: "text", text: text + ignored }], details };
      },
      renderCall: (args, ...rest) => renderers(name).renderCall(readLeniently(tool, args), ...rest),
      renderResult: (...args) => renderers(name).renderResult(...args),
    });
  }

  for (const tool of TOOLS) register(tool);
  return (templateList) => {
    for (const tool of TOOLS) if (tool.listsTemplates) register(tool, templateList);
  };
}

/** In a child. A fork declares the parent's tools, so that its requests share the parent's cached prefix. */
export function registerInertTools(pi: ExtensionAPI, role: ChildRole): void {
  if (role.kind !== "fork") return;
  const refuse = () => Promise.reject(new Error("A fork cannot start or control agents. Do your task yourself."));
  const listTemplates = registerTools(pi, refuse, () => undefined);
  listTemplates(role.templateList);
}
