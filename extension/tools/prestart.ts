// Tells the supervisor of a call while it is still being written, so that its child boots meanwhile.
import type { ToolCall } from "@earendil-works/pi-ai";
import type { MessageUpdateEvent } from "@earendil-works/pi-coding-agent";
import { prestartFork, TYPED_CALL } from "../fork/background.ts";
import type { Session } from "../host/session.ts";
import type { Supervisor } from "../link/supervisor.ts";
import { type Arguments, isTaskKey, readLeniently } from "./repair.ts";
import { sendMessage } from "./send-message.ts";
import { spawnAgent, spawnOptions } from "./spawn-agent.ts";
import { subtask } from "./subtask.ts";

/** An agent whose process is still being cleared away cannot boot yet. */
const ASK_AGAIN_MS = 200;
/** The task has begun, and is not on its way to being `stop <id>`. */
const TYPED_TASK = /^\/subtask\s+(?!(s|st|sto|stop\s*\S*)$)[^\s-]/;
/** How long a fork stands by once the typing has paused, and once its command has left the editor. */
const PAUSE_MS = 60_000;
const SUBMIT_MS = 2000;

/** How far a call has been written. */
interface Progress {
  /** The arguments whose values are complete. */
  written: Arguments;
  /** Those among them that came after the task, as they do in most real calls. */
  afterTask: Arguments;
  /** Whether the task has begun. */
  hasTask: boolean;
  isWhole: boolean;
}

function progressOf(tool: typeof spawnAgent | typeof sendMessage, call: ToolCall, isWhole: boolean): Progress {
  const entries = Object.entries(call.arguments ?? {});
  const taskAt = entries.findIndex(([key]) => isTaskKey(tool, key));
  // The last value may be half-written.
  const complete = isWhole ? entries : entries.slice(0, -1);
  const read = (from: number) => readLeniently(tool, Object.fromEntries(complete.slice(from)));
  return { written: read(0), afterTask: taskAt < 0 ? {} : read(taskAt + 1), hasTask: taskAt >= 0, isWhole };
}

export class Prestarts {
  private readonly session: Session;
  private readonly supervisor: Supervisor;
  /** By call id: what was last announced. */
  private readonly announced = new Map<string, string>();
  private lastTold: Promise<unknown> = Promise.resolve();
  /** Models repeat themselves, so the last spawn says what is still to come in the next. */
  private lastSpawn: { options: Arguments; afterTask: Arguments } = { options: {}, afterTask: {} };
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
    const isWhole = event.type === "toolcall_end";
    if (call.name === spawnAgent.name) this.expectSpawn(call.id, progressOf(spawnAgent, call, isWhole));
    if (call.name === sendMessage.name) this.expectResume(call.id, progressOf(sendMessage, call, isWhole));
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
    if (calls.length > 0) this.tell(() => this.supervisor.abandonPrestarts(calls));
  }

  private expectSpawn(id: string, { written, afterTask, hasTask, isWhole }: Progress): void {
    if (isWhole) this.lastSpawn = { options: written, afterTask };
    // Before the task, only a plain child is worth a guess.
    else if (!hasTask && this.lastSpawn.options.agent_type !== undefined) return;
    const name = hasTask && typeof written.task_name === "string" ? written.task_name : null;
    const fields = { call: id, name, options: spawnOptions({ ...this.lastSpawn.afterTask, ...written }) };
    this.announce(id, JSON.stringify(fields), () => this.supervisor.prestartSpawn(fields));
  }

  /** Not with another model, which Pi would note in the agent's session as it boots. */
  private expectResume(id: string, progress: Progress): void {
    const { target, model } = progress.written;
    if (!progress.hasTask || typeof target !== "string" || model !== undefined) return;
    this.announce(id, target, async () => {
      if (await this.supervisor.prestartResume(id, target)) return;
      // Its last run may be just ending, and the model may pause before it writes more.
      const askAgain = () => {
        if (this.announced.get(id) !== target) return;
        this.announceAgain(id);
        this.expectResume(id, progress);
      };
      setTimeout(askAgain, ASK_AGAIN_MS).unref();
    });
  }

  private expectFork(call: string, kind: "full" | "readOnly"): void {
    const { session, supervisor } = this;
    const leaf = `after ${session.ctx.sessionManager.getLeafId()}`;
    this.announce(call, leaf, () => prestartFork(session, supervisor, call, kind));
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
