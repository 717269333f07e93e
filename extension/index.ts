// Offshoot's entry point. Pi's start waits for this file and its imports, so they only declare things.
import { type ExtensionAPI, VERSION } from "@earendil-works/pi-coding-agent";
import { registerCommands } from "./commands/index.ts";
import type { Parent } from "./parent.ts";
import { registerTools } from "./tools/index.ts";

const OLDEST_PI = "1.3.0";
/** A new conversation has nothing of ours to show, so the rest of Offshoot loads just after Pi is up. */
const AFTER_START_MS = 100;

export default async function offshoot(pi: ExtensionAPI): Promise<void> {
  if (String(VERSION).localeCompare(OLDEST_PI, "en", { numeric: true }) < 0) {
    const message = `Offshoot needs Pi ${OLDEST_PI} or newer, and this is ${VERSION}. Run \`pi update\`.`;
    pi.on("session_start", (_event, ctx) => (ctx.hasUI ? ctx.ui.notify(message, "error") : console.error(message)));
    return;
  }

  if (process.env.OFFSHOOT_CHILD) {
    // A fork declares the parent's tools, so that its requests share the parent's cached prefix.
    const { templateList } = JSON.parse(process.env.OFFSHOOT_CHILD) as { templateList?: string };
    if (templateList === undefined) return;
    const refusal = new Error("A fork cannot start or control agents. Do your task yourself.");
    registerTools(
      pi,
      () => Promise.reject(refusal),
      () => undefined,
      templateList,
    );
    return;
  }

  let cards: typeof import("./ui/cards.ts") | undefined;
  const loadCards = async () => {
    cards ??= await import("./ui/cards.ts");
    cards.registerCards(pi);
  };

  let parent: Parent | undefined;
  let starting: Promise<Parent> | undefined;
  let start = (): Promise<Parent> => Promise.reject(new Error("Offshoot has no session yet. Try again."));
  const current = () => starting ?? start();
  let timer: NodeJS.Timeout | undefined;

  const listTemplates = registerTools(pi, current, () => cards);
  registerCommands(pi, current);
  // When it replaces or reloads a session, Pi may draw the conversation before `session_start`.
  if ("offshootHost" in globalThis) await loadCards();

  pi.on("session_start", async (event, ctx) => {
    start = () => {
      clearTimeout(timer);
      starting = (async () => {
        await loadCards();
        // A host may start the same instance twice.
        await parent?.close("reload");
        parent = new (await import("./parent.ts")).Parent(pi, ctx, event.reason === "reload", listTemplates);
        return parent;
      })();
      return starting;
    };
    const isNew = event.reason === "startup" && !ctx.sessionManager.getEntries().some(({ type }) => type === "message");
    // A failure stays in `starting`, and the first prompt reports it.
    if (isNew && !starting) timer = setTimeout(() => start().catch(() => {}), AFTER_START_MS).unref();
    else await start();
  });
  pi.on("session_shutdown", async (event) => {
    const closing = await current();
    parent = undefined;
    await closing.close(event.reason);
  });
  pi.on("before_agent_start", async () => (await current()).beginRun());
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
