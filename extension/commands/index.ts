// The user's commands. Their code is imported on first use.
import type { ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { AutocompleteItem } from "@earendil-works/pi-tui";
import { messageOf } from "../binary.ts";
import type { Parent } from "../parent.ts";
import type { AgentView } from "../protocol.ts";
import { oneLine } from "../ui/text.ts";

export type Handler = (parent: Parent, args: string, ctx: ExtensionCommandContext) => Promise<void>;

export function registerCommands(pi: ExtensionAPI, current: () => Parent): void {
  function register(
    name: string,
    description: string,
    load: () => Promise<Handler>,
    getArgumentCompletions?: (prefix: string) => Promise<AutocompleteItem[] | null>,
  ): void {
    pi.registerCommand(name, {
      description,
      getArgumentCompletions,
      async handler(args, ctx) {
        const parent = current();
        try {
          await (await load())(parent, args.trim(), ctx);
        } catch (error) {
          if (parent.closed) throw error;
          parent.say(messageOf(error), "error");
        }
      },
    });
  }

  function completions(
    agents: AgentView[],
    start: string,
    value: (agent: AgentView) => string,
  ): AutocompleteItem[] | null {
    const matching = agents.filter(({ name, shortId }) => name.startsWith(start) || shortId.startsWith(start));
    const items = matching.map((agent) => ({
      value: value(agent),
      label: agent.name,
      description: `${agent.shortId} ${agent.status} · ${oneLine(agent.task)}`,
    }));
    // With nothing left to complete, Enter should submit the command.
    return items.length === 0 || matching.some(({ name, shortId }) => start === name || start === shortId)
      ? null
      : items;
  }

  for (const name of ["subagents", "agents", "subtasks"])
    register(name, "Watch and steer background agents", async () => (await import("./subagents.ts")).subagents);
  register(
    "subagent",
    "Open an agent's transcript",
    async () => (await import("./subagents.ts")).subagent,
    async (prefix) => {
      // A failure is reported when the command is run.
      await current()
        .client.sync()
        .catch(() => {});
      return completions(current().agents, prefix.trim(), ({ name }) => name);
    },
  );
  register(
    "subtask",
    "Fork this conversation for a background task, or: stop <id>",
    async () => (await import("./subtask.ts")).subtask,
    async (prefix) => {
      const start = /^stop +(\S*)$/.exec(prefix)?.[1];
      const active = current().agents.filter(({ endedAt }) => !endedAt);
      return start === undefined ? null : completions(active, start, ({ shortId }) => `stop ${shortId}`);
    },
  );
  register("btw", "Ask a side question in a fork", async () => (await import("./btw.ts")).btw);
}
