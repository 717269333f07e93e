// The tool by which an agent ends its run with a question. The supervisor reads the question from the call.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { ASK_TOOL } from "../protocol.ts";

const MAX_CHARACTERS = 4000;

export function registerAskParent(pi: ExtensionAPI): void {
  let hasAsked = false;
  pi.registerTool({
    name: ASK_TOOL,
    label: ASK_TOOL,
    description:
      "Ask whoever gave you the task, and stop until they answer. They have not seen your work: " +
      "put the question first, then the options and the one you would choose.",
    parameters: Type.Object({ question: Type.String() }),
    async execute(_id, { question }) {
      if (!question.trim()) throw new Error("The question is empty.");
      if (question.length > MAX_CHARACTERS) throw new Error(`Ask in at most ${MAX_CHARACTERS} characters.`);
      hasAsked = true;
      const text = "Asked. The answer will come as a message.";
      return { content: [{ type: "text", text }], details: undefined, terminate: true };
    },
  });
  // A user who has taken the agent over answers in the same process.
  pi.on("input", (_event, ctx) => {
    if (ctx.mode === "tui") hasAsked = false;
  });
  // Pi goes on in spite of `terminate` if the response had other calls too, or a message is queued.
  pi.on("turn_start", (_event, ctx) => {
    if (hasAsked) ctx.abort();
  });
}
