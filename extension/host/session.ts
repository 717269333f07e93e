// One Pi session, from `session_start` to `session_shutdown`. After that Pi's context throws when it is touched,
// so whatever runs from a timer or a socket goes through `ifOpen`.
import {
  type ExtensionAPI,
  type ExtensionContext,
  hasTrustRequiringProjectResources,
  type SessionShutdownEvent,
} from "@earendil-works/pi-coding-agent";
import type { Trust } from "../protocol.ts";
import { findLoadedExtensions } from "./extensions.ts";
import { piArguments } from "./pi-command.ts";
import { messageOf, plain } from "./text.ts";

/** "disposed": a program that embeds Pi has dropped the session without `session_shutdown`. */
export type CloseReason = SessionShutdownEvent["reason"] | "disposed";
type CloseHandler = (reason: CloseReason) => unknown;

interface ParentRun {
  /** The last entry before the run. */
  before: string | null;
}

/** To be taken as the session starts: Pi calls a project trusted, without asking, if it had nothing to guard then. */
function trustOf(ctx: ExtensionContext): Trust {
  if (!ctx.isProjectTrusted()) return "withheld";
  return hasTrustRequiringProjectResources(ctx.cwd) ? "given" : "unasked";
}

export class Session {
  readonly pi: ExtensionAPI;
  readonly ctx: ExtensionContext;
  readonly id: string;
  readonly trust: Trust;
  /** Those that Pi has loaded, without Offshoot and its own. */
  readonly extensions: string[];
  private readonly closeHandlers = new Set<CloseHandler>();
  private readonly warningsGiven = new Set<string>();
  private lastRun: ParentRun | undefined;
  private closing: Promise<unknown> | undefined;

  static async open(pi: ExtensionAPI, ctx: ExtensionContext): Promise<Session> {
    const trust = trustOf(ctx);
    return new Session(pi, ctx, trust, await findLoadedExtensions(ctx.cwd, trust === "given", piArguments()));
  }

  private constructor(pi: ExtensionAPI, ctx: ExtensionContext, trust: Trust, extensions: string[]) {
    this.pi = pi;
    this.ctx = ctx;
    this.id = ctx.sessionManager.getSessionId();
    this.trust = trust;
    this.extensions = extensions;
  }

  get isClosed(): boolean {
    return this.closing !== undefined;
  }

  /** The parent's own run, while one is under way. */
  get currentRun(): ParentRun | undefined {
    return this.ctx.isIdle() ? undefined : this.lastRun;
  }

  runStarted(): void {
    this.lastRun = { before: this.ctx.sessionManager.getLeafId() };
  }

  runEnded(): void {
    this.lastRun = undefined;
  }

  /** Closing waits for a promise that `handler` returns. Returns a way to remove the handler. */
  onClose(handler: CloseHandler): () => void {
    this.closeHandlers.add(handler);
    return () => this.closeHandlers.delete(handler);
  }

  async close(reason: CloseReason): Promise<void> {
    if (!this.closing) {
      // The handlers must already find the session closed.
      const { promise, resolve } = Promise.withResolvers<unknown>();
      this.closing = promise;
      resolve(Promise.all([...this.closeHandlers].map(async (handler) => handler(reason))));
    }
    await this.closing;
  }

  /** For work that starts from a timer or a socket, where an exception would end Pi. */
  ifOpen(work: () => void): void {
    try {
      if (!this.isClosed) work();
    } catch (error) {
      this.warnOnce(messageOf(error));
    }
  }

  warnOnce(...messages: string[]): void {
    const fresh = messages.filter((message) => !this.warningsGiven.has(message));
    for (const message of fresh) this.warningsGiven.add(message);
    if (fresh.length > 0) this.notify(`Offshoot: ${fresh.join("\n")}`, "warning");
  }

  notify(message: string, level: "info" | "warning" | "error" = "info"): void {
    if (this.isClosed) return;
    try {
      if (this.ctx.hasUI) this.ctx.ui.notify(plain(message), level);
      else console.error(plain(message));
    } catch {
      // Nobody is left to tell.
      this.close("disposed").catch(() => {});
    }
  }
}
