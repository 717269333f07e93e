// A hook or a signing key may have a question, and Pi is drawing in the terminal. `offshoot apply` can borrow it.
import { messageOf } from "../host/text.ts";
import { type AgentView, type LandedAgent, USE_A_TERMINAL } from "../protocol.ts";
import type { Selection } from "./desk.ts";
import { withTerminal } from "./hand-over.ts";
import { namesOf, type Order } from "./landings.ts";
import { confirmation } from "./prompts.ts";

function argumentsFor({ force, options }: Order, agents: AgentView[]): string[] {
  const flags = [typeof options?.target === "object" ? `--branch=${options.target.branch}` : "--commit"];
  if (options?.message) flags.push(`--message=${options.message}`);
  if (force) flags.push("--force");
  return ["apply", ...flags, ...agents.map(({ id }) => id)];
}

/** Asks to commit again, in this terminal, what `order` could not commit for want of one. */
export function offerTerminal(selection: Selection, order: Order, landed: LandedAgent[]): void {
  const { footer, frame, others } = selection.desk;
  const asking = landed.filter(({ outcome, message }) => outcome !== "done" && message.includes(USE_A_TERMINAL));
  const agents = order.agents.filter(({ id }) => asking.some((one) => one.id === id));
  if (agents.length === 0 || (order.options?.target ?? "files") === "files") return;
  const commit = async () => {
    try {
      await withTerminal(frame.tui, argumentsFor(order, agents));
      await others.refresh();
      footer.report(`The changes of ${namesOf(agents)} are committed.`, "success", agents[0]);
      selection.moveOn(agents);
    } catch (error) {
      footer.report(messageOf(error), "error", agents[0]);
    }
  };
  const question = () => "A hook or your signing key may have a question. Answer it in this terminal?";
  footer.ask(confirmation(question, "commit again", commit));
}
