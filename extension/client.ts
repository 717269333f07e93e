// A session's link to its supervisor, which comes and goes. Every request may be repeated, so one that a lost
// connection left unanswered is simply sent again.
import { type FSWatcher, watch } from "node:fs";
import type { Socket } from "node:net";
import { homePath, messageOf, onLines, toLine } from "./binary.ts";
import { type AgentView, type Frame, PROTOCOL_VERSION, type Reply, type Request } from "./protocol.ts";
import { connect, endpointName, park, startSupervisor, unpark } from "./socket.ts";

const PATIENCE_MS = 10_000;
/** A supervisor that dies this often in a row, each time without replying to a request, will not do better. */
const MAX_LOSSES = 5;

export type TranscriptFrame = Extract<Frame, { resync: unknown } | { event: unknown }>;

export interface Listener {
  attachment(): Request;
  /** This Pi has gained the right to deliver. */
  owns(): void;
  changed(): void;
  warn(message: string): void;
}

interface Pending {
  line: string;
  resolve(reply: Reply): void;
  reject(error: Error): void;
}

export class Client {
  /** The last that was heard. It stays true while the supervisor is away, since nothing changes then. */
  readonly agents = new Map<string, AgentView>();
  owner = false;
  private readonly sessionId: string;
  private readonly listener: Listener;
  private readonly pending = new Map<number, Pending>();
  private socket: Socket | undefined;
  private attaching: Promise<void> | undefined;
  private mustStart = false;
  private watcher: FSWatcher | undefined;
  private viewer: { agent: string; receive(frame: TranscriptFrame): void } | undefined;
  private lastId = 0;
  private losses = 0;
  private gaveUp = false;
  private closed = false;

  constructor(sessionId: string, listener: Listener) {
    this.sessionId = sessionId;
    this.listener = listener;
  }

  /** Starts the supervisor if need be. `signal` ends a wait early, which then still replies. */
  request(request: Request, signal?: AbortSignal): Promise<Reply> {
    const id = ++this.lastId;
    const line = toLine({ id, ...request });
    const cancel = () => this.tell({ op: "cancel", request: id });
    const reply = new Promise<Reply>((resolve, reject) => {
      if (this.closed) throw new Error("The session has closed.");
      this.pending.set(id, { line, resolve, reject });
      if (this.socket) this.socket.write(line);
      else void this.attach(true);
    });
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    return reply.finally(() => signal?.removeEventListener("abort", cancel));
  }

  tell(request: Request): void {
    this.request(request).catch((error: unknown) => this.closed || this.listener.warn(messageOf(error)));
  }

  /** Resolves once `agents` is current. */
  async sync(): Promise<void> {
    await this.request({ op: "hello", version: PROTOCOL_VERSION });
  }

  /** Tries again to reach results that were given up on. */
  retry(): void {
    if (this.gaveUp) void this.attach(true);
  }

  /** Attaches whenever someone else, such as the `offshoot` command, starts this session's supervisor. */
  follow(): void {
    this.watcher = watch(homePath("live"), { persistent: false }, (_event, file) => {
      if (file === endpointName(this.sessionId))
        void (this.attaching ?? Promise.resolve()).then(() => this.attach(false));
    }).on("error", (error) =>
      this.listener.warn(`Runs that are started from a terminal may show late: ${error.message}`),
    );
  }

  /** Follows one agent's events, or none. */
  view(viewer: Client["viewer"]): void {
    this.viewer = viewer;
    if (this.socket) this.tell({ op: "watch", agent: viewer?.agent ?? null });
    else viewer?.receive({ resync: { agent: viewer.agent, events: [] } });
  }

  async close(reloading: boolean): Promise<void> {
    this.closed = true;
    this.watcher?.close();
    await this.attaching;
    if (this.socket) park(this.sessionId, this.socket, reloading);
    this.socket = undefined;
    this.fail(new Error("The session has closed."));
  }

  attach(start: boolean): Promise<void> {
    if (this.socket || this.closed) return Promise.resolve();
    this.mustStart ||= start;
    this.attaching ??= this.establish()
      .catch((error: unknown) => this.giveUp(new Error(messageOf(error))))
      .finally(() => {
        this.attaching = undefined;
        this.mustStart = false;
        if (this.pending.size > 0) void this.attach(true);
      });
    return this.attaching;
  }

  private async establish(): Promise<void> {
    const attachment = this.listener.attachment();
    for (const until = Date.now() + PATIENCE_MS; Date.now() < until; ) {
      const socket = await connect(this.sessionId);
      if (socket && (await this.greet(socket, attachment))) return;
      if (!this.mustStart || this.closed) return;
      await startSupervisor(this.sessionId);
    }
    throw new Error("Offshoot's supervisor does not answer. Try again; `offshoot doctor` checks the set-up.");
  }

  /** False if the supervisor left first: it was idle, or of another version and has made way. */
  private greet(socket: Socket, attachment: Request): Promise<boolean> {
    const [hello, attach] = [++this.lastId, ++this.lastId];
    const greeting: Frame[] = [];
    let leftOnPurpose = false;
    return new Promise((resolve, reject) => {
      const silent = setTimeout(() => socket.destroy(), PATIENCE_MS).unref();
      onLines(socket, (line) => {
        const frame = JSON.parse(line) as Frame;
        const answers = "reply" in frame ? frame.reply.id : "error" in frame ? frame.error.id : undefined;
        if ("bye" in frame) leftOnPurpose = true;
        else if (this.socket === socket) this.receive(frame);
        else if (answers !== hello && answers !== attach) greeting.push(frame);
        else if ("error" in frame) {
          reject(new Error(frame.error.message));
          socket.destroy();
        } else if (answers === hello) socket.write(toLine({ id: attach, ...attachment }));
        else {
          clearTimeout(silent);
          this.adopt(socket, greeting);
          resolve(true);
        }
      });
      socket.on("close", () => {
        clearTimeout(silent);
        resolve(false);
        if (this.socket === socket) this.lost(leftOnPurpose);
      });
      socket.write(toLine({ id: hello, op: "hello", version: PROTOCOL_VERSION }));
    });
  }

  /** The greeting is taken in as a whole: half of it would show the owner as a watcher. */
  private adopt(socket: Socket, greeting: Frame[]): void {
    this.socket = socket;
    this.gaveUp = false;
    unpark(this.sessionId);
    for (const { line } of this.pending.values()) socket.write(line);
    if (this.viewer) this.view(this.viewer);
    this.receive(...greeting);
  }

  private lost(onPurpose: boolean): void {
    this.socket = undefined;
    if (onPurpose) this.losses = 0;
    if (++this.losses > MAX_LOSSES) {
      this.giveUp(new Error("Offshoot's supervisor keeps ending. Run `offshoot doctor`."));
    } else {
      // Only a new supervisor can clean up after a dead one, and report the runs that it took along.
      void this.attach(this.pending.size > 0 || (this.owner && !onPurpose));
    }
  }

  /** Forgets the agents, so that nothing waits for them; the next attachment brings them back. */
  private giveUp(error: Error): void {
    if (this.pending.size === 0) this.listener.warn(error.message);
    this.gaveUp ||= this.pending.size === 0 || this.agents.size > 0;
    this.losses = 0;
    this.fail(error);
    this.agents.clear();
    this.listener.changed();
  }

  private fail(error: Error): void {
    for (const { reject } of this.pending.values()) reject(error);
    this.pending.clear();
  }

  private take(id: number): Pending | undefined {
    const pending = this.pending.get(id);
    this.pending.delete(id);
    this.losses = 0;
    return pending;
  }

  private receive(...frames: Frame[]): void {
    if (frames.map((frame) => this.apply(frame)).includes(true)) this.listener.changed();
  }

  /** True if the agents or their owner changed. */
  private apply(frame: Frame): boolean {
    if ("reply" in frame) this.take(frame.reply.id)?.resolve(frame.reply.reply);
    else if ("error" in frame) this.take(frame.error.id)?.reject(new Error(frame.error.message));
    else if ("warning" in frame) this.listener.warn(frame.warning);
    else if ("resync" in frame || "event" in frame) {
      const { agent } = "resync" in frame ? frame.resync : frame.event;
      if (this.viewer?.agent === agent) this.viewer.receive(frame);
    } else {
      if ("agents" in frame) {
        this.owner = false;
        this.agents.clear();
        for (const agent of frame.agents) this.agents.set(agent.id, agent);
      } else if ("agent" in frame) this.agents.set(frame.agent.id, frame.agent);
      else if ("owner" in frame) this.owner = frame.owner;
      if ("owner" in frame && frame.owner) this.listener.owns();
      return true;
    }
    return false;
  }
}
