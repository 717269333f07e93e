import type { ExtensionCommandContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { startFork } from "../fork/background.ts";
import { keepLatestAnswer } from "../fork/keep.ts";
import { originHere } from "../fork/origin.ts";
import { askInPane } from "../fork/pane.ts";
import type { TurnProgress } from "../fork/progress.ts";
import { answeredPart } from "../fork/snapshot.ts";
import { expandTyped } from "../host/expand.ts";
import { piProcess } from "../host/pi-process.ts";
import type { Session } from "../host/session.ts";
import { isActive } from "../link/roster.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { Completions } from "./completions.ts";

interface Needs {
  session: Session;
  supervisor: Supervisor;
  progress: TurnProgress;
}

const OPTIONS = [
  { value: "--now ", label: "--now", description: "Fork from the work in progress" },
  { value: "--keep", label: "--keep", description: "Bring the latest side answer into the main conversation" },
];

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
  piProcess.sideOrigin = originHere(session);
  try {
    const { cancelled } = await ctx.fork(last.id, {
      position: "at",
      withSession: async (fork) => {
        piProcess.sideQuestion = undefined;
        fork.ui.notify(
          `This is a fork. The conversation that you left is saved: /resume returns to it, and /btw --keep brings the answer there.${agents}`,
        );
        await fork.sendUserMessage(question);
      },
    });
    if (cancelled) session.notify("An extension cancelled the fork.", "warning");
  } finally {
    piProcess.sideQuestion = undefined;
  }
}

function beforeThisRun({ currentRun, ctx: { sessionManager } }: Session): SessionEntry[] {
  const from = currentRun ? currentRun.before : sessionManager.getLeafId();
  return from === null ? [] : answeredPart(sessionManager.getBranch(from));
}

export async function run(args: string, needs: Needs, ctx: ExtensionCommandContext): Promise<void> {
  const { session, supervisor, progress } = needs;
  // With more words after it, it is the subject of a question.
  if (args === "--keep") return session.notify((await keepLatestAnswer(session, supervisor)).text);
  const typed = args.replace(/^--now(\s+|$)/, "");
  const question = expandTyped(session.pi, typed);
  if (question === "") throw new Error("/btw needs a question: /btw <question>");
  if (ctx.mode !== "tui") throw new Error("/btw needs an interactive Pi. /subtask works here too.");
  const { sessionManager } = ctx;
  const branch = typed === args ? beforeThisRun(session) : progress.upToLastFinishedCall(sessionManager.getBranch());
  const last = branch.at(-1);
  if (!last || !branch.some(isCompletedResponse))
    throw new Error(
      "/btw needs one completed response to fork from. Ask again when there is one; --now counts a finished tool call.",
    );

  if (await askInPane(session, branch, question)) return;
  // Switching away from a conversation that is not saved would lose it.
  if (ctx.isIdle() && sessionManager.getSessionFile()) return askInThisTerminal(needs, ctx, last, question);
  await startFork(session, supervisor, { branch, task: question, kind: "private", by: "user" });
  session.notify("Asked in a background fork. Only you will see its answer, unless you /btw --keep it.");
}

export async function complete(prefix: string): Promise<Completions> {
  const matching = OPTIONS.filter(
    ({ label }) => prefix.startsWith("-") && label.startsWith(prefix) && label !== prefix,
  );
  return matching.length > 0 ? matching : null;
}
