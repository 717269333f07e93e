// What a session does as it starts, if it is the fork that /btw made.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { fileKey, homePath } from "../host/paths.ts";
import { piProcess } from "../host/pi-process.ts";
import { routeDigest } from "../host/routes.ts";
import type { Session } from "../host/session.ts";
import { oneLine } from "../host/text.ts";
import { ORIGIN_TYPE, originOf, rememberSide } from "./origin.ts";

export const questionFile = (sessionId: string): string => homePath("btw", fileKey(sessionId), "question.txt");

/** Unnamed, a fork looks like its original in /resume. */
function nameAfter({ pi }: Session, question: string): void {
  pi.setSessionName(`btw: ${oneLine(question).slice(0, 50).toWellFormed()}`);
}

/** In the terminal that /btw switched to the fork. */
export function markSwitchedFork(session: Session): void {
  const { sideQuestion, sideOrigin } = piProcess;
  if (!sideQuestion || !sideOrigin) return;
  session.pi.appendEntry(ORIGIN_TYPE, sideOrigin);
  nameAfter(session, sideQuestion);
  rememberSide(sideOrigin, session.ctx.sessionManager.getSessionFile() ?? "");
}

/** Lets a side conversation use what the provider has cached for its parent. */
export async function shareCacheIfSide({ pi, ctx, id }: Session): Promise<void> {
  const branch = ctx.sessionManager.getBranch();
  const side = originOf(branch);
  if (!side) return;
  const { routeAsParent } = await import("../child/cache-routing.ts");
  const { ParentPrefix } = await import("../child/parent-prefix.ts");
  routeAsParent(pi, id, side.origin.parent);
  const isNew = !branch.slice(side.inherited).some(({ type }) => type === "message");
  if (isNew) new ParentPrefix(ctx).keepServerSections(pi);
}

function obstacleToAsking(session: Session): string | undefined {
  const { model, modelRegistry, sessionManager } = session.ctx;
  if (!model || !modelRegistry.hasConfiguredAuth(model))
    return "This pane has no credentials for the model. Your question is in the editor; /login, then ask.";
  const parentsRoute = originOf(sessionManager.getBranch())?.origin.routeDigest;
  if (parentsRoute && parentsRoute !== routeDigest(session))
    return `This pane lacks the parent's route to ${model.provider}, so nothing was sent. Your question is in the editor; set the route up, then ask.`;
  return undefined;
}

/** In the pane that /btw opened. */
export function askWaitingQuestion(session: Session): void {
  const file = questionFile(session.id);
  if (session.ctx.mode !== "tui" || !existsSync(file)) return;
  const question = readFileSync(file, "utf8");
  rmSync(file);
  nameAfter(session, question);
  const obstacle = obstacleToAsking(session);
  if (obstacle) {
    session.ctx.ui.setEditorText(question);
    session.notify(obstacle, "warning");
    return;
  }
  session.notify("This is a fork. /btw --keep brings its latest answer into the main conversation.");
  session.pi.sendUserMessage(question, { deliverAs: "followUp" });
}
