// The user's commands. To add one, write its file and name it in `COMMANDS`. Its code is imported on first use.
import type { ExtensionAPI, ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { AutocompleteItem } from "@earendil-works/pi-tui";
import type { Delivery } from "../delivery/runner.ts";
import type { TurnProgress } from "../fork/progress.ts";
import type { Session } from "../host/session.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { Views } from "../ui/views.ts";

/** All that a command can name as its needs. */
export interface CommandParts {
  session: Session;
  supervisor: Supervisor;
  delivery: Delivery;
  views: Views;
  progress: TurnProgress;
}

/** What a command's file exports. An error that `run` throws is shown to the user. */
interface CommandFile {
  run: (args: string, parts: CommandParts, ctx: ExtensionCommandContext) => Promise<void>;
  complete?: (prefix: string, parts: CommandParts) => Promise<AutocompleteItem[] | null>;
}

interface Command {
  names: string[];
  description: string;
  load(): Promise<CommandFile>;
  completes?: true;
}

const COMMANDS: Command[] = [
  {
    names: ["subagents", "agents", "subtasks"],
    description: "Watch and steer background agents",
    load: () => import("./subagents.ts"),
  },
  {
    names: ["subagent"],
    description: "Open an agent's transcript",
    load: () => import("./subagent.ts"),
    completes: true,
  },
  {
    names: ["subtask"],
    description: "Fork this conversation for a background task, or: --worktree <task>, stop <id>",
    load: () => import("./subtask.ts"),
    completes: true,
  },
  {
    names: ["btw"],
    description: "Ask a side question in a fork, or: --now <question>, --keep",
    load: () => import("./btw.ts"),
    completes: true,
  },
  {
    names: ["offshoot"],
    description: "init: choose this project's set-up and check",
    load: () => import("./offshoot.ts"),
    completes: true,
  },
];

export function registerCommands(pi: ExtensionAPI, currentParts: () => Promise<CommandParts>): void {
  for (const { names, description, load, completes } of COMMANDS) {
    async function handler(args: string, ctx: ExtensionCommandContext): Promise<void> {
      const parts = await currentParts();
      try {
        await (await load()).run(args.trim(), parts, ctx);
      } catch (error) {
        if (parts.session.isClosed) throw error;
        // Not `messageOf`: importing its module here would slow Pi's start.
        parts.session.notify(error instanceof Error ? error.message : String(error), "error");
      }
    }
    async function complete(prefix: string): Promise<AutocompleteItem[] | null> {
      const parts = await currentParts();
      return (await load()).complete?.(prefix, parts) ?? null;
    }
    const getArgumentCompletions = completes ? complete : undefined;
    for (const name of names) pi.registerCommand(name, { description, getArgumentCompletions, handler });
  }
}
