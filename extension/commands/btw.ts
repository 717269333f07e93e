import type { ExtensionCommandContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { startFork } from "../fork/background.ts";
import { askInPane } from "../fork/pane.ts";
import { answeredPart } from "../fork/snapshot.ts";
import { piProcess } from "../host/pi-process.ts";
import type { Session } from "../host/session.ts";
import { isActive } from "../link/roster.ts";
import type { Supervisor } from "../link/supervisor.ts";

interface Needs {
  session: Session;
  supervisor: Supervisor;
}

const isCompletedResponse = (entry: SessionEntry): boolean =>
  entry.type === "message" &&
  entry.message.role === "assistant" &&
  !["aborted", "error"].includes(entry.message.stopReason);

async function askInThisTerminal(
  { session, supervisor }: Needs,
  ctx: ExtensionCommandContext,
  last: SessionEntry,
  question: string,
): Promise<void> {
  const agents = supervisor.roster.agents.some(isActive) ? " Its agents work on, and their results wait there." : "";
  piProcess.sideQuestion = question;
  try {
    const { cancelled } = await ctx.fork(last.id, {
      position: "at",
      withSession: async (fork) => {
        piProcess.sideQuestion = undefined;
        fork.ui.notify(`This is a fork. The conversation that you left is saved: /resume returns to it.${agents}`);
        await fork.sendUserMessage(question);
      },
    });
    if (cancelled) session.notify("An extension cancelled the fork.", "warning");
  } finally {
    piProcess.sideQuestion = undefined;
  }
}

export async function run(question: string, needs: Needs, ctx: ExtensionCommandContext): Promise<void> {
  if (question === "") throw new Error("/btw needs a question: /btw <question>");
  if (ctx.mode !== "tui") throw new Error("/btw needs an interactive Pi. /subtask works here too.");
  const { session, supervisor } = needs;
  const { sessionManager } = ctx;
  const from = session.currentRun ? session.currentRun.before : sessionManager.getLeafId();
  const branch = from === null ? [] : answeredPart(sessionManager.getBranch(from));
  const last = branch.at(-1);
  if (!last || !branch.some(isCompletedResponse))
    throw new Error("/btw needs one completed response to fork from. Ask again when there is one.");

  if (await askInPane(session, branch, question)) return;
  // Switching away from a conversation that is not saved would lose it.
  if (ctx.isIdle() && sessionManager.getSessionFile()) return askInThisTerminal(needs, ctx, last, question);
  await startFork(session, supervisor, { branch, task: question, kind: "private", by: "user" });
  session.notify("Asked in a background fork. Only you will see its answer.");
}
