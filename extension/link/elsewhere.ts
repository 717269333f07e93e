// The agents of other parents. This Pi never attaches to their supervisors, so it can take none of their results.
import { randomUUID } from "node:crypto";
import { runtime } from "../host/caller.ts";
import type { Session } from "../host/session.ts";
import type { AgentView, Elsewhere, ElsewhereQuery, Receipt, Replies, Request, Text } from "../protocol.ts";
import { runVerb } from "./binary.ts";

/** Asks another parent's supervisor, as a shell would. */
export const relay = <Asked extends Request>(parent: string, request: Asked): Promise<Replies[Asked["op"]]> =>
  runVerb(["relay", "--parent", parent], request);

export const listElsewhere = (query: ElsewhereQuery): Promise<Elsewhere> => runVerb(["elsewhere"], query);

/** A sentence on what waits for the user in this folder's project, if anything does. */
export const whatWaits = (folder: string): Promise<string | null> => runVerb(["waiting", "--project", folder]);

export async function sendElsewhere(session: Session, { parent, id }: AgentView, message: string): Promise<Receipt> {
  const receipt = await relay(parent, {
    op: "send",
    run: randomUUID(),
    target: id,
    message,
    // This Pi's environment then reaches that one run only.
    by: "terminal",
    anchor: null,
    runtime: runtime(session),
    trust: null,
    model: null,
  });
  // Its text names commands of the shell.
  return { ...receipt, text: receipt.summary };
}

/** Without a target, stops all that the parent runs. */
export const stopElsewhere = (parent: string, target: string | null): Promise<Text> =>
  relay(parent, { op: "stop", target, by: "terminal" });

export const awaitPaneElsewhere = (session: Session, { parent, id }: AgentView): Promise<null> =>
  relay(parent, { op: "awaitPane", agent: id, runtime: runtime(session), trust: null });
