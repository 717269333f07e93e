// The user's messages to an agent, whoever its parent is.
import { expandTyped } from "../host/expand.ts";
import { oneLine } from "../host/text.ts";
import { sendElsewhere } from "../link/elsewhere.ts";
import { isActive } from "../link/roster.ts";
import type { AgentView } from "../protocol.ts";
import type { Desk } from "./desk.ts";
import { editorPrompt } from "./prompts.ts";

/** Reports what came of it. Resolves with the run that took the message, if one did. */
export async function send(desk: Desk, to: AgentView, message: string): Promise<string | undefined> {
  const { session, supervisor, others, footer } = desk;
  const receipt =
    to.parent === session.id
      ? supervisor.send(to.id, message, "user")
      : sendElsewhere(session, to, message).finally(() => others.refresh());
  return (await footer.reportReply(receipt, to))?.agent.run;
}

export function messageVerb(agent: AgentView): string {
  if (agent.question !== null || agent.dialogs.length > 0) return "answer";
  return isActive(agent) ? "steer" : "resume";
}

export function composeMessage(desk: Desk, to: AgentView): void {
  if (desk.openDialog(to)) return;
  function label(): string {
    const agent = desk.listing.find(to.id) ?? to;
    if (agent.question !== null) return `Answer ${oneLine(to.name)}: ${oneLine(agent.question)}`;
    return `${isActive(agent) ? "Steer" : "Resume"} ${oneLine(to.name)}`;
  }
  function submit(typed: string): void {
    if (!typed) return;
    // A message that is refused, or whose template cannot be read, is not lost.
    try {
      void send(desk, to, expandTyped(desk.session.pi, typed)).then((run) => run || ask(typed));
    } catch (error) {
      ask(typed);
      throw error;
    }
  }
  const ask = (draft: string) => desk.footer.ask(editorPrompt(desk.frame, label, "send", submit, draft));
  ask("");
}
