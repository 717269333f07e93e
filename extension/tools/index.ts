// The model's tools. Every word here is paid for in every request.
import { randomUUID } from "node:crypto";
import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { type Static, type TObject, Type } from "typebox";
import type { Parent } from "../parent.ts";
import type { Reply, SpawnOptions } from "../protocol.ts";
import type * as Cards from "../ui/cards.ts";

export const TOOL_NAMES = [
  "spawn_agent",
  "wait_agent",
  "wait_all_agents",
  "list_agents",
  "read_agent_response",
  "send_message",
  "interrupt_agent",
  "subtask",
];

type Arguments = Record<string, unknown>;

const isBlank = (value: unknown): boolean => value == null || (typeof value === "string" && value.trim() === "");

/** Models fill optional arguments with null or "", and give one item where a list is asked for. */
function withoutBlanks(args: unknown, required: string[] = []): Arguments {
  const tidied = Object.entries(args ?? {}).map(([key, value]): [string, unknown] => {
    const isList = key === "targets" || key === "skills";
    return [key, isList ? [value].flat().filter((item) => !isBlank(item)) : value];
  });
  return Object.fromEntries(tidied.filter(([key, value]) => required.includes(key) || !isBlank(value)));
}

export function spawnOptions(args: Arguments): SpawnOptions {
  const { agent_type, skills, model, thinking, worktree } = withoutBlanks(args) as Static<typeof spawnParameters>;
  const trimmed = (text: string | undefined) => text?.toString().trim();
  return { template: trimmed(agent_type), skills, model: trimmed(model), thinking: trimmed(thinking), worktree };
}

const optionalText = (description: string) => Type.Optional(Type.String({ description }));
const target = Type.String({ description: "Name or id" });
const targets = Type.Optional(Type.Array(Type.String(), { description: "Default: all" }));

// The long argument comes last, so that the child can boot with the right options while it is being written.
const spawnParameters = Type.Object({
  task_name: Type.String({ description: "Unique; letters, digits, _ - /" }),
  agent_type: optionalText("Template"),
  skills: Type.Optional(Type.Array(Type.String())),
  model: optionalText("provider/id. Default: yours"),
  thinking: optionalText("off, minimal, low, medium, high, xhigh or max"),
  worktree: Type.Optional(Type.Boolean({ description: "Own git worktree and branch, for parallel edits" })),
  message: Type.String({ description: "The whole task" }),
});

interface Call {
  id: string;
  parent: Parent;
  signal: AbortSignal | undefined;
}

function wait(all: boolean): (args: { targets?: string[] }, call: Call) => Promise<Reply> {
  return ({ targets = [] }, { parent, signal }) => {
    const ends = [parent.waits.signal, ...(signal ? [signal] : [])];
    if (parent.ctx.hasPendingMessages()) ends.push(AbortSignal.abort());
    const elsewhere = parent.delivery.elsewhere();
    return parent.client.request({ op: "wait", targets, all, elsewhere }, AbortSignal.any(ends));
  };
}

/** `cards` is loaded before anything is drawn. Returns a way to set the template list later. */
export function registerTools(
  pi: ExtensionAPI,
  current: () => Promise<Parent>,
  cards: () => typeof Cards | undefined,
  templateList = "",
): (templateList: string) => void {
  const renderers = (name: string) => {
    const loaded = cards();
    // Pi then draws the call in its own way.
    if (!loaded) throw new Error("Offshoot's renderers are not loaded.");
    return loaded.toolRenderers(name);
  };

  function register<Parameters extends TObject>(
    name: string,
    description: string,
    parameters: Parameters,
    run: (args: Static<Parameters>, call: Call) => Promise<Reply>,
    exposure?: ToolDefinition["exposure"],
  ): void {
    pi.registerTool({
      name,
      label: name,
      description,
      parameters,
      exposure,
      prepareArguments: (args) => withoutBlanks(args, parameters.required) as Static<Parameters>,
      async execute(id, args, signal) {
        const parent = await current();
        const reply = await run(args, { id, parent, signal });
        return { content: [{ type: "text", text: reply.text }], details: parent.delivery.hand(reply) };
      },
      renderCall: (...args) => renderers(name).renderCall(...args),
      renderResult: (...args) => renderers(name).renderResult(...args),
    });
  }
  // A result that a script took would leave no proof in the session, so only the model may call these.
  const returnsResults = "model-only";

  const registerSpawn = (list: string) =>
    register(
      "spawn_agent",
      "Start a background agent with a fresh context: it sees only your message. Returns at once, and its result " +
        `arrives by itself, so keep working or end your turn; do not wait or poll.${list && `\nTemplates:${list}`}`,
      spawnParameters,
      (args, { id, parent }) => {
        const { task_name: name, message } = args;
        const options = spawnOptions(args);
        return parent.client.request({
          op: "spawn",
          run: randomUUID(),
          call: id,
          name,
          message,
          options,
          caller: parent.caller(),
        });
      },
    );
  registerSpawn(templateList);
  register(
    "wait_agent",
    "Block for the next agent result. Results arrive by themselves: wait only if you cannot go on without one.",
    Type.Object({ targets }),
    wait(false),
    returnsResults,
  );
  register(
    "wait_all_agents",
    "Block until the agents have all ended, and return their results. Prefer to keep working.",
    Type.Object({ targets }),
    wait(true),
    returnsResults,
  );
  register(
    "list_agents",
    "List this session's agents and their status.",
    Type.Object({
      path_prefix: optionalText("Start of the name"),
      include_all: Type.Optional(Type.Boolean({ description: "Other sessions too, read-only" })),
    }),
    ({ path_prefix, include_all }, { parent }) =>
      parent.client.request({ op: "list", prefix: path_prefix ?? null, everywhere: include_all ?? false }),
  );
  register(
    "read_agent_response",
    "Read an agent's latest final text.",
    Type.Object({ target }),
    ({ target }, { parent }) => parent.client.request({ op: "read", target }),
    returnsResults,
  );
  register(
    "send_message",
    "Steer a running agent, or give an ended one a new run with its conversation so far.",
    Type.Object({ target, message: Type.String() }),
    ({ target, message }, { parent }) => parent.send(target, message, "model"),
  );
  register(
    "interrupt_agent",
    "Stop an agent's run. send_message can resume it.",
    Type.Object({ target }),
    ({ target }, { parent }) => parent.client.request({ op: "stop", target, by: "model" }),
    returnsResults,
  );
  register(
    "subtask",
    "Start a read-only background fork of this conversation on one task; it knows all that you do. " +
      "Its result arrives by itself, so keep working.",
    Type.Object({ task: Type.String() }),
    async ({ task }, { parent }) => {
      const branch = parent.ctx.sessionManager.getBranch();
      return (await import("../fork.ts")).startFork(parent, branch, { task, kind: "readOnly", by: "model" });
    },
  );
  return registerSpawn;
}
