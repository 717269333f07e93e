// Opens a fork in a new pane of the terminal multiplexer.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type SessionEntry, SessionManager } from "@earendil-works/pi-coding-agent";
import { extensionFlags, loadingFlags } from "../host/loading-flags.ts";
import { installation, piArguments } from "../host/pi-command.ts";
import { routeDigest } from "../host/routes.ts";
import type { Session } from "../host/session.ts";
import { runVerb } from "../link/binary.ts";
import type { PaneRequest } from "../protocol.ts";
import { originHere, rememberSide, withOrigin } from "./origin.ts";
import { questionFile } from "./side-question.ts";
import { newHeader, withSnapshot } from "./snapshot.ts";

/** A host only says that it ran the command. A Pi that has not taken its question by now did not start. */
const PANE_PATIENCE_MS = 20_000;

/** False if this terminal is in no pane host. */
export async function askInPane(session: Session, entries: SessionEntry[], question: string): Promise<boolean> {
  const { pi, ctx } = session;
  const origin = { ...originHere(session), routeDigest: routeDigest(session) };
  const header = newHeader(ctx.cwd, ctx.sessionManager.getSessionFile());
  const folder =
    ctx.sessionManager.getSessionDir() ||
    SessionManager.create(ctx.cwd, process.env.PI_CODING_AGENT_SESSION_DIR).getSessionDir();
  const sessionFile = join(folder, `${header.timestamp.replace(/[:.]/g, "-")}_${header.id}.jsonl`);
  const piArgs = [
    // Pi takes the provider's name off the front once, and an id may begin with it.
    ...(ctx.model ? ["--provider", ctx.model.provider, "--model", `${ctx.model.provider}/${ctx.model.id}`] : []),
    ...["--thinking", pi.getThinkingLevel()],
    ...{ given: ["--approve"], withheld: ["--no-approve"], unasked: [] }[session.trust],
    ...extensionFlags(piArguments()),
    ...loadingFlags(true),
  ];
  const request = { pi: installation(), piArgs, cwd: ctx.cwd, question, sessionId: header.id, sessionFile };
  const usesTransientKey =
    ctx.model && ctx.modelRegistry.getProviderAuthStatus(ctx.model.provider).source === "runtime";
  let hasFailed = false;
  const reportFailure = (message: string) => {
    hasFailed = true;
    session.notify(message, "error");
  };
  const paneHost = await withSnapshot(header, withOrigin(entries, origin), (snapshot) =>
    runVerb<string | null>(["pane"], { ...request, snapshot } satisfies PaneRequest, reportFailure),
  );
  if (!paneHost) return false;
  rememberSide(origin, sessionFile);
  const keyNote = usesTransientKey ? " A key from --api-key is not passed on; use /login there." : "";
  session.notify(`Asked in a new ${paneHost} pane.${keyNote}`);
  setTimeout(() => {
    if (hasFailed || !existsSync(questionFile(header.id))) return;
    session.notify(
      `The fork has not started; its pane shows why. Open it by hand: pi --session "${sessionFile}"`,
      "error",
    );
  }, PANE_PATIENCE_MS).unref();
  return true;
}
