// Offshoot's entry point. What it imports is paid for at every start of Pi, so the rest is imported on first use.
import { type ExtensionAPI, VERSION } from "@earendil-works/pi-coding-agent";
import { registerCommands } from "./commands/index.ts";
import { Parent } from "./parent.ts";
import { registerTools } from "./tools/index.ts";
import { registerCards } from "./ui/cards.ts";

const OLDEST_PI = "1.3.0";

export default function offshoot(pi: ExtensionAPI): void {
  if (String(VERSION).localeCompare(OLDEST_PI, "en", { numeric: true }) < 0) {
    const message = `Offshoot needs Pi ${OLDEST_PI} or newer, and this is ${VERSION}. Run \`pi update\`.`;
    pi.on("session_start", (_event, ctx) => (ctx.hasUI ? ctx.ui.notify(message, "error") : console.error(message)));
    return;
  }

  if (process.env.OFFSHOOT_CHILD) {
    // A fork declares the parent's tools, so that its requests share the parent's cached prefix.
    const { templateList } = JSON.parse(process.env.OFFSHOOT_CHILD) as { templateList?: string };
    if (templateList === undefined) return;
    registerTools(pi, templateList, () => {
      throw new Error("A fork cannot start or control agents. Do your task yourself.");
    });
    return;
  }

  let parent: Parent | undefined;
  const current = (): Parent => {
    if (!parent) throw new Error("Offshoot's session has not started yet. Try again.");
    return parent;
  };
  registerTools(pi, "", current);
  registerCommands(pi, current);
  registerCards(pi);

  pi.on("session_start", async (event, ctx) => {
    // A host may start the same instance twice.
    await parent?.close("reload");
    parent = new Parent(pi, ctx, event.reason === "reload", (list) => registerTools(pi, list, current));
  });
  pi.on("session_shutdown", async (event) => {
    const closing = parent;
    parent = undefined;
    await closing?.close(event.reason);
  });
  pi.on("before_agent_start", () => parent?.beginRun());
  pi.on("input", () => parent?.waits.endAll());
  pi.on("message_start", () => parent?.delivery.review());
  pi.on("message_update", (event) => parent?.earlyStart.observe(event));
  pi.on("turn_end", (event, ctx) => {
    parent?.earlyStart.abandon();
    return parent?.delivery.atTurnEnd(event, ctx.signal?.aborted ?? false);
  });
  pi.on("agent_before_settle", (event) => parent?.delivery.beforeSettle(event));
  pi.on("agent_settled", (event) => parent?.endRun(event.aborted));
  pi.on("session_tree", () => parent?.changed());
}
