// One Pi session, from `session_start` to `session_shutdown`. After that Pi's context throws when it is touched,
// so everything that runs from a timer or a socket checks `closed` first.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import type { BeforeAgentStartEventResult, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { fileKey, homePath, MissingBinary, messageOf, runVerb } from "./binary.ts";
import { describeCaller, isPiCommand, means, trustOf } from "./caller.ts";
import { Client } from "./client.ts";
import { Delivery } from "./delivery.ts";
import { EarlyStart } from "./early-start.ts";
import type { Actor, AgentView, Caller, Loaded, Reply, Trust } from "./protocol.ts";
import { quitOnSignals } from "./signals.ts";
import { host, quit } from "./socket.ts";
import { TOOL_NAMES } from "./tools/index.ts";
import { oneLine, plain } from "./ui/text.ts";

export const questionFile = (sessionId: string): string => homePath("btw", fileKey(sessionId), "question.txt");

export const isActive = ({ status }: AgentView): boolean => status === "running" || status === "queued";

/** The waits that a message from the user ends. */
class Waits {
  private controller = new AbortController();

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  endAll(): void {
    this.controller.abort();
    this.controller = new AbortController();
  }
}

export class Parent {
  readonly pi: ExtensionAPI;
  readonly ctx: ExtensionContext;
  readonly trust: Trust;
  readonly client: Client;
  readonly delivery: Delivery;
  readonly earlyStart = new EarlyStart(this);
  readonly waits = new Waits();
  /** Called when the agents or the branch have changed, and once more on closing. */
  readonly observers = new Set<() => void>();
  settings: Pick<Loaded, "activity" | "viewer" | "templateList"> = {
    activity: "rail",
    viewer: "overlay",
    templateList: "",
  };
  /** An overlay of ours, which has to make way for a dialog. */
  overlay: { setHidden(hidden: boolean): void } | undefined;
  closed = false;
  readonly ready: Promise<void>;
  private readonly isTerminal: boolean;
  private readonly warned = new Set<string>();
  private lastRun: { before: string | null } | undefined;
  private accompanying: Promise<void> | undefined;
  private closing: Promise<void> | undefined;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, reloaded: boolean, listTemplates: (list: string) => void) {
    this.pi = pi;
    this.ctx = ctx;
    this.trust = trustOf(ctx);
    this.isTerminal = ctx.mode === "tui";
    if (host.sideQuestion) this.nameAfter(host.sideQuestion);
    this.delivery = new Delivery(this, !reloaded);
    this.client = new Client(ctx.sessionManager.getSessionId(), {
      attachment: () => ({ op: "attach", host: host.id, canAnswer: ctx.hasUI, means: means() }),
      owns: () => this.guard(() => this.delivery.takeOver()),
      changed: () => this.changed(),
      warn: (message) => this.warn(message),
    });
    this.ready = this.load(listTemplates).catch((error: unknown) => this.warn(messageOf(error)));
  }

  private async load(listTemplates: (list: string) => void): Promise<void> {
    const sessionId = this.ctx.sessionManager.getSessionId();
    const project = this.trust === "withheld" ? [] : ["--project", this.ctx.cwd];
    const warn = (message: string) => this.warn(message);
    const loaded = await runVerb<Loaded>(["load", "--parent", sessionId, ...project], undefined, warn).catch(
      (error) => {
        // That is explained at first use. A supervisor that already runs can be reached either way.
        if (!(error instanceof MissingBinary)) warn(messageOf(error));
      },
    );
    if (this.closed) return;
    if (loaded) {
      this.settings = loaded;
      if (loaded.templateList) listTemplates(loaded.templateList);
      if (loaded.warnings.length > 0) this.warn(...loaded.warnings);
    }
    if (!loaded || loaded.outstanding) await this.client.attach(loaded !== undefined);
    if (this.closed) return;
    this.delivery.opened();
    this.askWaitingQuestion(questionFile(sessionId));
    if (existsSync(homePath("live"))) this.client.follow();
  }

  /** In the pane that /btw opened. */
  private askWaitingQuestion(file: string): void {
    if (this.ctx.mode !== "tui" || !existsSync(file)) return;
    const question = readFileSync(file, "utf8");
    rmSync(file);
    this.nameAfter(question);
    const { model, modelRegistry, ui } = this.ctx;
    if (model && modelRegistry.hasConfiguredAuth(model)) this.pi.sendUserMessage(question, { deliverAs: "followUp" });
    else {
      ui.setEditorText(question);
      this.say(
        "This pane has no credentials for the model. Your question is in the editor; /login, then ask.",
        "warning",
      );
    }
  }

  /** Unnamed, a fork looks like its original in /resume. */
  private nameAfter(question: string): void {
    this.pi.setSessionName(`btw: ${oneLine(question).slice(0, 50).toWellFormed()}`);
  }

  async beginRun(): Promise<BeforeAgentStartEventResult | undefined> {
    this.lastRun = { before: this.ctx.sessionManager.getLeafId() };
    await this.ready;
    this.client.retry();
    return this.closed ? undefined : this.delivery.atRunStart();
  }

  endRun(aborted: boolean): void {
    this.lastRun = undefined;
    this.delivery.atRunEnd(aborted);
  }

  close(reason: string): Promise<void> {
    this.closed = true;
    this.closing ??= (async () => {
      const parked = this.client.close(reason === "reload");
      for (const observer of [...this.observers]) observer();
      await parked;
      if (reason !== "quit") return;
      // Pi has given the terminal back by now.
      for (const farewell of await quit()) if (this.isTerminal) console.error(`Offshoot: ${plain(farewell)}`);
    })();
    return this.closing;
  }

  /** While a run is under way: the last entry before it. */
  get run(): { before: string | null } | undefined {
    return this.ctx.isIdle() ? undefined : this.lastRun;
  }

  get agents(): AgentView[] {
    return [...this.client.agents.values()];
  }

  /** For a fresh agent, which never gets Offshoot's own tools. */
  caller(): Caller {
    const tools = this.pi.getActiveTools().filter((name) => !TOOL_NAMES.includes(name));
    return describeCaller(this, tools);
  }

  send(target: string, message: string, by: Actor): Promise<Reply> {
    const anchor = this.ctx.sessionManager.getLeafId();
    return this.client.request({
      op: "send",
      run: randomUUID(),
      target,
      message,
      by,
      anchor,
      means: means(),
      trust: this.trust,
    });
  }

  changed(): void {
    this.guard(() => {
      this.delivery.review();
      for (const observer of [...this.observers]) observer();
      if (this.client.agents.size > 0) this.accompanying ??= this.accompanyAgents();
    });
  }

  /** What only a session with agents needs. */
  private async accompanyAgents(): Promise<void> {
    try {
      if (!this.ctx.hasUI) return isPiCommand() ? quitOnSignals(this) : undefined;
      const { forwardQuestions } = await import("./ui/questions.ts");
      const rail = !this.closed && this.ctx.mode === "tui" ? await import("./ui/rail.ts") : undefined;
      this.guard(() => {
        forwardQuestions(this);
        rail?.showRail(this);
        this.changed();
      });
    } catch (error) {
      this.warn(messageOf(error));
    }
  }

  /** For work that starts from a timer or a socket, where an exception would end Pi. */
  guard(work: () => void): void {
    try {
      if (!this.closed) work();
    } catch (error) {
      this.warn(messageOf(error));
    }
  }

  /** Each warning is given once. */
  warn(...messages: string[]): void {
    const fresh = messages.filter((message) => !this.warned.has(message));
    for (const message of fresh) this.warned.add(message);
    if (fresh.length > 0) this.say(`Offshoot: ${fresh.join("\n")}`, "warning");
  }

  say(message: string, level: "info" | "warning" | "error" = "info"): void {
    if (this.closed) return;
    try {
      if (this.ctx.hasUI) this.ctx.ui.notify(plain(message), level);
      else console.error(plain(message));
    } catch {
      // A program that embeds Pi has disposed of the session without `session_shutdown`. Nobody is left to tell.
      this.close("disposed").catch(() => {});
    }
  }
}
