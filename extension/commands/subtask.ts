import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { Delivery } from "../delivery/runner.ts";
import { startFork, TYPED_CALL } from "../fork/background.ts";
import { expandTyped } from "../host/expand.ts";
import type { Session } from "../host/session.ts";
import { isActive } from "../link/roster.ts";
import type { Supervisor } from "../link/supervisor.ts";
import { type Completions, completeAgent } from "./completions.ts";

interface Needs {
  session: Session;
  supervisor: Supervisor;
  delivery: Delivery;
}

/** "stop worrying" is a task, but a mistyped id or name must not start a fork. */
async function mayNameAgent(supervisor: Supervisor, word: string): Promise<boolean> {
  await supervisor.refreshRoster();
  const startOf = (text: string) => text.slice(0, 4).toLowerCase();
  if (/^[a-f]{6}$|[\d_/:-]/.test(word)) return true;
  return supervisor.roster.agents.some(({ name }) => startOf(name) === startOf(word));
}

export async function run(args: string, needs: Needs, ctx: ExtensionCommandContext): Promise<void> {
  const { session, supervisor, delivery } = needs;
  const branch = ctx.sessionManager.getBranch();
  const task = args.replace(/^--worktree(\s+|$)/, "");
  if (task === "" || args === "stop") throw new Error("Use /subtask [--worktree] <task>, or /subtask stop <id>.");

  const target = /^stop\s+(\S+)$/.exec(args)?.[1];
  if (target === "all") throw new Error("To stop all agents, press S in /subagents.");
  if (target && (await mayNameAgent(supervisor, target)))
    return session.notify((await supervisor.stop(target, "user")).text);

  const request = {
    branch,
    task: expandTyped(session.pi, task),
    worktree: task !== args,
    kind: "full",
    by: "user",
    call: TYPED_CALL,
  } as const;
  session.notify((await startFork(session, supervisor, request)).text);
  // Pi gives a command only its text, and no sign of what else came. In the terminal an image is a path in that text.
  if (ctx.mode === "rpc")
    session.notify("Images that are attached to /subtask do not reach the fork. Name their files instead.", "warning");
  await delivery.afterCommand(ctx);
}

export async function complete(prefix: string, { supervisor }: Pick<Needs, "supervisor">): Promise<Completions> {
  const start = /^stop +(\S*)$/.exec(prefix)?.[1];
  if (start === undefined) return null;
  return completeAgent(supervisor.roster.agents.filter(isActive), start, ({ shortId }) => `stop ${shortId}`);
}
