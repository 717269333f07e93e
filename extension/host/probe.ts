// The entry point of a Pi that `offshoot run` starts for a moment, as the user would start one, to describe it.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { toLine } from "../child/json-lines.ts";
import { describeCaller } from "./caller.ts";
import { Session } from "./session.ts";
import { messageOf } from "./text.ts";

const NAME = "offshoot-probe";

export default function probe(pi: ExtensionAPI): void {
  // A command runs once every extension has started, and has registered its providers.
  pi.registerCommand(NAME, {
    async handler(modelNames, ctx) {
      const answer = (outcome: object) => ctx.ui.notify(NAME + toLine(outcome));
      try {
        // These say what this process is, and are no part of the user's environment.
        delete process.env.OFFSHOOT_CHILD;
        delete process.env.OFFSHOOT_AGENT;
        answer({ Ok: describeCaller(await Session.open(pi, ctx), pi.getActiveTools(), JSON.parse(modelNames)) });
      } catch (error) {
        answer({ Err: messageOf(error) });
      }
    },
  });
}
