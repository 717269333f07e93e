// When Offshoot's parts are made and closed. Pi's start waits for this file, so it imports nothing but types of ours.
import { type ExtensionAPI, type ExtensionContext, VERSION } from "@earendil-works/pi-coding-agent";
import type { Session } from "./session.ts";

const OLDEST_PI = "1.8.0";
/** A new conversation has nothing of ours to show, so the rest of Offshoot loads just after Pi is up. */
const AFTER_START_MS = 100;

/** True if this Pi is too old, which the user is then told. */
export function refuseOldPi(pi: ExtensionAPI): boolean {
  if (String(VERSION).localeCompare(OLDEST_PI, "en", { numeric: true }) >= 0) return false;
  const message = `Offshoot needs Pi ${OLDEST_PI} or newer, and this is ${VERSION}. Run \`pi update\`.`;
  pi.on("session_start", (_event, ctx) => (ctx.hasUI ? ctx.ui.notify(message, "error") : console.error(message)));
  return true;
}

/** Whether an earlier session of this process has loaded `pi-process.ts`. */
export const hasHostedSession = (): boolean => "offshootHost" in globalThis;

export interface CurrentSession<Parts> {
  /** Makes the parts now, if that was put off. */
  parts(): Promise<Parts>;
  partsIfOpen(): Parts | undefined;
}

/** Makes the parts for each session that Pi starts, and closes them with it. */
export function followSessions<Parts extends { session: Session }>(
  pi: ExtensionAPI,
  openParts: (ctx: ExtensionContext, isReload: boolean) => Promise<Parts>,
): CurrentSession<Parts> {
  let open: Parts | undefined;
  let opening: Promise<Parts> | undefined;
  let start = (): Promise<Parts> => Promise.reject(new Error("Offshoot has no session yet. Try again."));
  let timer: NodeJS.Timeout | undefined;
  const parts = () => opening ?? start();

  async function reopen(ctx: ExtensionContext, isReload: boolean): Promise<Parts> {
    // A host may start the same instance twice.
    await open?.session.close("reload");
    open = await openParts(ctx, isReload);
    return open;
  }

  pi.on("session_start", async (event, ctx) => {
    start = () => {
      clearTimeout(timer);
      opening = reopen(ctx, event.reason === "reload");
      return opening;
    };
    const isNew = event.reason === "startup" && !ctx.sessionManager.getEntries().some(({ type }) => type === "message");
    // A failure stays in `opening`, and the first prompt reports it.
    if (isNew && !opening) timer = setTimeout(() => start().catch(() => {}), AFTER_START_MS).unref();
    else await start();
  });
  pi.on("session_shutdown", async (event) => {
    const { session } = await parts();
    open = undefined;
    await session.close(event.reason);
  });
  return { parts, partsIfOpen: () => open };
}
