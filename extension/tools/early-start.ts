// Tells the supervisor of a call while it is still being written, so that its child boots meanwhile.
import type { ToolCall } from "@earendil-works/pi-ai";
import type { MessageUpdateEvent } from "@earendil-works/pi-coding-agent";
import { anticipateFork, TYPED_CALL } from "../fork/background.ts";
import type { Session } from "../host/session.ts";
import type { Supervisor } from "../link/supervisor.ts";
import { withoutBlanks } from "./arguments.ts";
import { sendMessage } from "./send-message.ts";
import { spawnAgent, spawnOptions } from "./spawn-agent.ts";
import { subtask } from "./subtask.ts";

/** An agent whose process is still being cleared away cannot boot yet. */
const ASK_AGAIN_MS = 200;
/** The task has begun, and is not on its way to being `stop <id>`. */
const TYPED_TASK = /^\/subtask\s+(?!(s|st|sto|stop\s*\S*)$)\S/;
/** How long a fork stands by once the typing has paused, and once its command has left the editor. */
const PAUSE_MS = 60_000;
const SUBMIT_MS = 2000;

export class EarlyStart {
  private readonly session: Session;
  private readonly supervisor: Supervisor;
  /** By call id: what was last announced. */
  private readonly announced = new Map<string, string>();
  private lastTold: Promise<unknown> = Promise.resolve();
  /** A guess from the last call, on which a child boots before the options are known. */
  private expectsPlainAgent = true;
  private typingOver: NodeJS.Timeout | undefined;

  constructor(session: Session, supervisor: Supervisor) {
    this.session = session;
    this.supervisor = supervisor;
    if (session.ctx.mode !== "tui") return;
    const stopListening = session.ctx.ui.onTerminalInput(() => {
      // The editor has not seen the key yet.
      setImmediate(() => session.ifOpen(() => this.observeEditor()));
      return undefined;
    });
    session.onClose(() => {
      stopListening();
      clearTimeout(this.typingOver);
    });
  }

  observe({ assistantMessageEvent: event }: MessageUpdateEvent): void {
    if (event.type !== "toolcall_start" && event.type !== "toolcall_delta" && event.type !== "toolcall_end") return;
    const call = event.partial.content[event.contentIndex];
    if (call?.type !== "toolCall") return;
    const entries = Object.entries(call.arguments ?? {});
    const isWhole = event.type === "toolcall_end";
    // The last value may be half-written.
    const written = withoutBlanks(Object.fromEntries(isWhole ? entries : entries.slice(0, -1)));
    const isDecided = isWhole || entries.at(-1)?.[0] === "message";
    if (call.name === spawnAgent.name) this.expectSpawn(call, written, isDecided);
    if (call.name === sendMessage.name && isDecided) this.expectResume(call, written);
    if (call.name === subtask.name) this.expectFork(call.id, "readOnly");
  }

  /** An announcement that is still waiting its turn would now come after the call. */
  callBegan(call: string): void {
    this.announceAgain(call);
  }

  /** For a call that has been made or blocked. Without one, for all of the model's. */
  abandon(call?: string): void {
    const ofModel = () => [...this.announced.keys()].filter((id) => id !== TYPED_CALL);
    const calls = (call === undefined ? ofModel() : [call]).filter((id) => this.announced.delete(id));
    if (calls.length > 0) this.tell(() => this.supervisor.abandonAnticipated(calls));
  }

  private expectSpawn({ id }: ToolCall, written: Record<string, unknown>, isDecided: boolean): void {
    if (isDecided) this.expectsPlainAgent = written.agent_type === undefined;
    else if (!this.expectsPlainAgent) return;
    const name = isDecided && typeof written.task_name === "string" ? written.task_name : null;
    const fields = { call: id, name, options: spawnOptions(written) };
    this.announce(id, JSON.stringify(fields), () => this.supervisor.anticipateSpawn(fields));
  }

  /** Not with another model, which Pi would note in the agent's session as it boots. */
  private expectResume({ id }: ToolCall, { target, model }: Record<string, unknown>): void {
    if (typeof target !== "string" || model !== undefined) return;
    this.announce(id, target, async () => {
      if (await this.supervisor.anticipateResume(id, target)) return;
      setTimeout(() => this.announceAgain(id), ASK_AGAIN_MS).unref();
    });
  }

  private expectFork(call: string, kind: "full" | "readOnly"): void {
    const { session, supervisor } = this;
    const leaf = `after ${session.ctx.sessionManager.getLeafId()}`;
    this.announce(call, leaf, () => anticipateFork(session, supervisor, call, kind));
  }

  private observeEditor(): void {
    const isTask = TYPED_TASK.test(this.session.ctx.ui.getEditorText());
    if (isTask) this.expectFork(TYPED_CALL, "full");
    else if (this.announced.get(TYPED_CALL)) this.announceAgain(TYPED_CALL);
    else return;
    clearTimeout(this.typingOver);
    this.typingOver = setTimeout(() => this.abandon(TYPED_CALL), isTask ? PAUSE_MS : SUBMIT_MS).unref();
  }

  private announce(call: string, what: string, request: () => Promise<unknown>): void {
    if (this.announced.get(call) === what) return;
    this.announced.set(call, what);
    // By its turn, a later one may have replaced it.
    this.tell(async () => this.announced.get(call) === what && request());
  }

  /** At the next sign of the call. */
  private announceAgain(call: string): void {
    if (this.announced.has(call)) this.announced.set(call, "");
  }

  /** In order, so that nothing starts after it was abandoned. Whatever is wrong is reported by the call itself. */
  private tell(request: () => Promise<unknown>): void {
    this.lastTold = this.lastTold.then(request).catch(() => {});
  }
}
