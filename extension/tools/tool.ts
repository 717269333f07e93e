// What a tool is. Every word of a declaration is paid for in every request, and Pi's start waits for every tool's
// file, so a tool imports the parts that it needs as types only.
import type { ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Static, TObject } from "typebox";
import type { ResultCard } from "../protocol.ts";

export interface Call {
  id: string;
  signal: AbortSignal | undefined;
  /** Shows the user how far a long call is. */
  onProgress(text: string): void;
}

/** `text` is for the model. A person is shown the results, or else the summary, where there is one. */
export interface Outcome {
  text: string;
  results?: ResultCard[];
  summary?: string;
}

export interface Tool<Needs, Parameters extends TObject = TObject> {
  name: string;
  description: string;
  /** The description ends with the user's templates. */
  listsTemplates?: true;
  /**
   * Asks for constrained sampling, which lets a model say null for an optional argument. Without it, OpenAI's models
   * fill every one in. Only where a filler does harm, since Claude allows 16 nullable arguments in a whole request.
   */
  isStrict?: true;
  /**
   * It only starts something, so several such calls may run at once. A response with any other of these tools runs its
   * calls in order, since each may depend on the one before.
   */
  isParallel?: true;
  parameters: Parameters;
  /** "model-only" for a tool that returns results: one that a script took would leave no proof in the session. */
  exposure?: ToolDefinition["exposure"];
  run: (args: Static<Parameters>, needs: Needs, call: Call) => Promise<Outcome>;
}
