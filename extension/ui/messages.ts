// The user's messages to an agent, whoever its parent is.
import { oneLine } from "../host/text.ts";
import { sendElsewhere } from "../link/elsewhere.ts";
import { isActive } from "../link/roster.ts";
import type { AgentView } from "../protocol.ts";
import type { Desk } from "./desk.ts";
import { textPrompt } from "./prompts.ts";

/** Reports what came of it. Resolves with the run that took the message, if one did. */
export async function send(desk: Desk, to: AgentView, message: string): Promise<string | undefined> {
  const { session, supervisor, others, footer } = desk;
  const receipt =
    to.parent === session.id
      ? supervisor.send(to.id, message, "user")
      : sendElsewhere(session, to, message).finally(() => others.refresh());
  return (await footer.reportReply(receipt, to))?.agent.run;
}

export function composeMessage(desk: Desk, to: AgentView): void {
  if (desk.openDialog(to)) return;
  function label(): string {
    const agent = desk.listing.find(to.id) ?? to;
    if (agent.question !== null) return `Answer ${oneLine(to.name)}: ${oneLine(agent.question)}`;
    return `${isActive(agent) ? "Steer" : "Resume"} ${oneLine(to.name)}`;
  }
  const draft = textPrompt(label, "send", async (message) => {
    // A refused message is not lost.
    if (message.trim() && !(await send(desk, to, message))) desk.footer.ask(draft);
  });
  desk.footer.ask(draft);
}
