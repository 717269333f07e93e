// An agent's diff, which is read without its supervisor.
import type { AgentView, Diff, LinesEdit, LinesRequest } from "../protocol.ts";
import { runVerb } from "./binary.ts";

/** `sinceFeedback`: only what has changed since the user's last message, where that can be told. */
export const readDiff = ({ parent, id, name }: AgentView, sinceFeedback: boolean): Promise<Diff> =>
  runVerb(["read-diff", ...(sinceFeedback ? ["--since-feedback"] : [])], { parent, id, name });

/** Leaves lines out of its changes, or puts them back. */
export const editLines = ({ parent, id, name }: AgentView, edit: LinesEdit): Promise<null> =>
  runVerb(["edit-lines"], { agent: { parent, id, name }, edit } satisfies LinesRequest);
