import { existsSync } from "node:fs";
import { join } from "node:path";
import { type ExtensionCommandContext, type SessionEntry, SessionManager } from "@earendil-works/pi-coding-agent";
import { runVerb } from "../binary.ts";
import { installation } from "../caller.ts";
import { loadingFlags, startFork } from "../fork.ts";
import { isActive, type Parent, questionFile } from "../parent.ts";
import type { PaneRequest } from "../protocol.ts";
import { answeredPart, newHeader, withSnapshot } from "../snapshot.ts";
import { host } from "../socket.ts";
import type { Handler } from "./index.ts";

/** A host only says that it ran the command. A Pi that has not taken its question by now did not start. */
const PANE_PATIENCE_MS = 20_000;

const isCompletedResponse = (entry: SessionEntry): boolean =>
  entry.type === "message" &&
  entry.message.role === "assistant" &&
  !["aborted", "error"].includes(entry.message.stopReason);

/** False if this terminal is in no pane host. */
async function askInPane(parent: Parent, entries: SessionEntry[], question: string): Promise<boolean> {
  const { pi, ctx } = parent;
  const header = newHeader(ctx.cwd, ctx.sessionManager.getSessionFile());
  const folder =
    ctx.sessionManager.getSessionDir() ||
    SessionManager.create(ctx.cwd, process.env.PI_CODING_AGENT_SESSION_DIR).getSessionDir();
  const sessionFile = join(folder, `${header.timestamp.replace(/[:.]/g, "-")}_${header.id}.jsonl`);
  const piArgs = [
    ...(ctx.model ? ["--provider", ctx.model.provider, "--model", ctx.model.id] : []),
    ...["--thinking", pi.getThinkingLevel()],
    ...{ given: ["--approve"], withheld: ["--no-approve"], unasked: [] }[parent.trust],
    ...loadingFlags(true),
  ];
  const request = { pi: installation(), piArgs, cwd: ctx.cwd, question, sessionId: header.id, sessionFile };
  const usesTransientKey =
    ctx.model && ctx.modelRegistry.getProviderAuthStatus(ctx.model.provider).source === "runtime";
  const paneHost = await withSnapshot(header, entries, (snapshot) =>
    runVerb<string | null>(["pane"], { ...request, snapshot } satisfies PaneRequest),
  );
  if (!paneHost) return false;
  const keyNote = usesTransientKey ? " A key from --api-key is not passed on; use /login there." : "";
  parent.say(`Asked in a new ${paneHost} pane.${keyNote}`);
  setTimeout(() => {
    if (!existsSync(questionFile(header.id))) return;
    parent.say(`The fork has not started; its pane shows why. Open it by hand: pi --session "${sessionFile}"`, "error");
  }, PANE_PATIENCE_MS).unref();
  return true;
}

async function askHere(
  parent: Parent,
  ctx: ExtensionCommandContext,
  last: SessionEntry,
  question: string,
): Promise<void> {
  const agents = parent.agents.some(isActive) ? " Its agents work on, and their results wait there." : "";
  host.sideQuestion = question;
  try {
    const { cancelled } = await ctx.fork(last.id, {
      position: "at",
      withSession: async (fork) => {
        host.sideQuestion = undefined;
        fork.ui.notify(`This is a fork. The conversation that you left is saved: /resume returns to it.${agents}`);
        await fork.sendUserMessage(question);
      },
    });
    if (cancelled) parent.say("An extension cancelled the fork.", "warning");
  } finally {
    host.sideQuestion = undefined;
  }
}

export const btw: Handler = async (parent, question, ctx) => {
  if (question === "") throw new Error("/btw needs a question: /btw <question>");
  if (ctx.mode !== "tui") throw new Error("/btw needs an interactive Pi. /subtask works here too.");
  const { sessionManager: session } = ctx;
  const from = parent.run ? parent.run.before : session.getLeafId();
  const entries = from === null ? [] : answeredPart(session.getBranch(from));
  const last = entries.at(-1);
  if (!last || !entries.some(isCompletedResponse))
    throw new Error("/btw needs one completed response to fork from. Ask again when there is one.");

  if (await askInPane(parent, entries, question)) return;
  // Switching away from a conversation that is not saved would lose it.
  if (ctx.isIdle() && session.getSessionFile()) return askHere(parent, ctx, last, question);
  await startFork(parent, entries, { task: question, kind: "private", by: "user" });
  parent.say("Asked in a background fork. Only you will see its answer.");
};
