// The user's commands. Their code is imported on first use.
import type { ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { AutocompleteItem } from "@earendil-works/pi-tui";
import type { Parent } from "../parent.ts";

export type Handler = (parent: Parent, args: string, ctx: ExtensionCommandContext) => Promise<void>;

export function registerCommands(pi: ExtensionAPI, current: () => Promise<Parent>): void {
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
        const parent = await current();
        try {
          await (await load())(parent, args.trim(), ctx);
        } catch (error) {
          if (parent.closed) throw error;
          // Not `messageOf`: importing its module here would slow Pi's start.
          parent.say(error instanceof Error ? error.message : String(error), "error");
        }
      },
    });
  }

  for (const name of ["subagents", "agents", "subtasks"])
    register(name, "Watch and steer background agents", async () => (await import("./subagents.ts")).subagents);
  register(
    "subagent",
    "Open an agent's transcript",
    async () => (await import("./subagents.ts")).subagent,
    async (prefix) => (await import("./completions.ts")).completeName(await current(), prefix),
  );
  register(
    "subtask",
    "Fork this conversation for a background task, or: stop <id>",
    async () => (await import("./subtask.ts")).subtask,
    async (prefix) => (await import("./completions.ts")).completeStop(await current(), prefix),
  );
  register("btw", "Ask a side question in a fork", async () => (await import("./btw.ts")).btw);
}
