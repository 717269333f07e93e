// A session's connection to its supervisor, which comes and goes. Every request may be repeated, so one that a lost
// connection left unanswered is simply sent again.
import type { Socket } from "node:net";
import { toLine } from "../child/json-lines.ts";
import { runtime } from "../host/caller.ts";
import { piProcess } from "../host/pi-process.ts";
import type { Session } from "../host/session.ts";
import { messageOf } from "../host/text.ts";
import type { Frame, Replies, Request } from "../protocol.ts";
import { afterSeconds, hangs, REPLY_SECONDS, silenceSeconds } from "./deadlines.ts";
import { greet, PATIENCE_MS } from "./greeting.ts";
import type { Roster, RosterFrame } from "./roster.ts";
import { connect, park, startSupervisor, unpark } from "./socket.ts";

/** A supervisor that dies this often in a row, each time without replying to a request, will not do better. */
const MAX_LOSSES = 5;

export type TranscriptFrame = Extract<Frame, { resync: unknown } | { event: unknown }>;

export interface Viewer {
  agent: string;
  receive(frame: TranscriptFrame): void;
}

/** What to do when no supervisor listens. */
type IfAbsent = "start one" | "stay detached";

/** `owesRetry`: an attempt was given up while results may have been waiting. */
type State =
  | { kind: "detached"; owesRetry: boolean }
  | { kind: "attaching"; owesRetry: boolean; ifAbsent: IfAbsent; finished: Promise<void> }
  | { kind: "attached"; socket: Socket }
  | { kind: "hung"; socket: Socket }
  | { kind: "closed"; reloading: boolean };

interface Unanswered {
  line: string;
  resolve(reply: unknown): void;
  reject(error: Error): void;
  onProgress?(text: string): void;
}

export interface Following {
  /** Ends a wait or a landing early, which then still replies. */
  signal?: AbortSignal;
  onProgress?(text: string): void;
}

export class Client {
  private readonly session: Session;
  private readonly roster: Roster;
  private readonly unanswered = new Map<number, Unanswered>();
  private state: State = { kind: "detached", owesRetry: false };
  private viewer: Viewer | undefined;
  private lastId = 0;
  private lossesInARow = 0;
  private stopWatching = (): void => {};

  constructor(session: Session, roster: Roster) {
    this.session = session;
    this.roster = roster;
  }

  /** Starts the supervisor if need be. */
  request<Asked extends Request>(request: Asked, following: Following = {}): Promise<Replies[Asked["op"]]> {
    const { signal, onProgress } = following;
    const id = ++this.lastId;
    const line = toLine({ id, ...request });
    const cancel = () => this.requestInBackground({ op: "cancel", request: id });
    const reply = new Promise<Replies[Asked["op"]]>((resolve, reject) => {
      if (this.state.kind === "closed") throw new Error("The session has closed.");
      if (this.state.kind === "hung") throw hangs(this.session.id);
      this.unanswered.set(id, { line, resolve, reject, onProgress });
      if (this.state.kind === "attached") this.state.socket.write(line);
      else void this.attach("start one");
    });
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    const seconds = ["wait", "land", "landAndRepair"].includes(request.op) ? Number.POSITIVE_INFINITY : REPLY_SECONDS;
    const stopWaiting = afterSeconds(seconds, () => this.takeUnanswered(id)?.reject(hangs(this.session.id)));
    return reply.finally(() => {
      stopWaiting();
      signal?.removeEventListener("abort", cancel);
    });
  }

  /** A failure becomes a warning. */
  requestInBackground(request: Request): void {
    this.request(request).catch((error: unknown) => this.session.warnOnce(messageOf(error)));
  }

  /** Follows one agent's events, or none. */
  setViewer(viewer: Viewer | undefined): void {
    this.viewer = viewer;
    if (this.state.kind === "attached") this.requestInBackground({ op: "watch", agent: viewer?.agent ?? null });
    else viewer?.receive({ resync: { agent: viewer.agent, events: [] } });
  }

  /** Never rejects: a failure goes to the unanswered requests, or else to the user. */
  attach(ifAbsent: IfAbsent): Promise<void> {
    if (this.state.kind === "detached") {
      const finished = this.establish()
        .catch((error: unknown) => this.giveUp(new Error(messageOf(error))))
        .finally(() => {
          if (this.state.kind === "attaching") this.state = { kind: "detached", owesRetry: this.state.owesRetry };
          if (this.unanswered.size > 0) void this.attach("start one");
        });
      this.state = { kind: "attaching", owesRetry: this.state.owesRetry, ifAbsent, finished };
    }
    if (this.state.kind !== "attaching") return Promise.resolve();
    if (ifAbsent === "start one") this.state.ifAbsent = ifAbsent;
    return this.state.finished;
  }

  /** For a supervisor that has just appeared, and that an attempt under way may have missed. */
  async attachToNewSupervisor(): Promise<void> {
    if (this.state.kind === "attaching") await this.state.finished;
    await this.attach("stay detached");
  }

  /** Tries again to reach results that were given up on. */
  retryAttach(): void {
    if ("owesRetry" in this.state && this.state.owesRetry) void this.attach("start one");
  }

  /** The socket stays open, parked. */
  async close(reloading: boolean): Promise<void> {
    const before = this.state;
    this.state = { kind: "closed", reloading };
    this.stopWatching();
    if ("socket" in before) park(this.session.id, before.socket, reloading);
    if (before.kind === "attaching") await before.finished;
    this.rejectUnanswered(new Error("The session has closed."));
  }

  private async establish(): Promise<void> {
    const attachment: Request = {
      op: "attach",
      host: piProcess.id,
      canAnswer: this.session.ctx.hasUI,
      runtime: runtime(this.session),
    };
    for (const until = Date.now() + PATIENCE_MS; Date.now() < until; ) {
      const socket = await connect(this.session.id);
      if (socket && (await this.greet(socket, attachment))) return;
      if (this.state.kind !== "attaching" || this.state.ifAbsent === "stay detached") return;
      await startSupervisor(this.session.id);
    }
    throw hangs(this.session.id);
  }

  private greet(socket: Socket, attachment: Request): Promise<boolean> {
    return greet(socket, attachment, {
      nextRequestId: () => ++this.lastId,
      attached: (greeting) => this.adopt(socket, greeting),
      received: (frame) => this.hear(socket, frame),
      lost: (how) => this.recover(how === "on purpose"),
    });
  }

  private adopt(socket: Socket, greeting: Frame[]): void {
    unpark(this.session.id);
    const repeated = [...this.unanswered.values()].map(({ line }) => line).join("");
    if (this.state.kind === "closed") {
      socket.write(repeated);
      park(this.session.id, socket, this.state.reloading);
      return;
    }
    this.state = { kind: "attached", socket };
    this.watchForSilence(socket);
    // The greeting goes first: delivery then renews its claims ahead of a repeated wait.
    this.receive(greeting);
    socket.write(repeated);
    if (this.viewer) this.setViewer(this.viewer);
  }

  private watchForSilence(socket: Socket): void {
    this.stopWatching();
    this.stopWatching = afterSeconds(silenceSeconds(), () => {
      if (this.state.kind !== "attached" || this.state.socket !== socket) return;
      this.state = { kind: "hung", socket };
      this.giveUp(hangs(this.session.id));
    });
  }

  private hear(socket: Socket, frame: Frame): void {
    if (!("socket" in this.state) || this.state.socket !== socket) return;
    if (this.state.kind === "attached") {
      this.watchForSilence(socket);
      this.receive([frame]);
      return;
    }
    // It has woken. As in a reload, it forgets the requests that were given up on, and tells everything afresh.
    park(this.session.id, socket, true);
    this.state = { kind: "detached", owesRetry: true };
    void this.attach("start one");
  }

  private recover(leftOnPurpose: boolean): void {
    this.state = { kind: "detached", owesRetry: false };
    if (leftOnPurpose) this.lossesInARow = 0;
    if (++this.lossesInARow > MAX_LOSSES) {
      this.giveUp(new Error("Offshoot's supervisor keeps ending. Run `offshoot doctor`."));
      return;
    }
    // Only a new supervisor can clean up after a dead one, and report the runs that it took along.
    const needsOne = this.unanswered.size > 0 || (this.roster.isOwner && !leftOnPurpose);
    void this.attach(needsOne ? "start one" : "stay detached");
  }

  /** Forgets the agents, so that nothing waits for them; the next attachment brings them back. */
  private giveUp(error: Error): void {
    const nobodyAsked = this.unanswered.size === 0;
    if (nobodyAsked) this.session.warnOnce(error.message);
    if ("owesRetry" in this.state) this.state.owesRetry ||= nobodyAsked || this.roster.agents.length > 0;
    this.lossesInARow = 0;
    this.rejectUnanswered(error);
    this.session.ifOpen(() => this.roster.clear());
  }

  private rejectUnanswered(error: Error): void {
    for (const { reject } of this.unanswered.values()) reject(error);
    this.unanswered.clear();
  }

  private takeUnanswered(id: number): Unanswered | undefined {
    const request = this.unanswered.get(id);
    this.unanswered.delete(id);
    this.lossesInARow = 0;
    return request;
  }

  private receive(frames: Frame[]): void {
    const forRoster: RosterFrame[] = [];
    for (const frame of frames) {
      if ("reply" in frame) this.takeUnanswered(frame.reply.id)?.resolve(frame.reply.reply);
      else if ("error" in frame) this.takeUnanswered(frame.error.id)?.reject(new Error(frame.error.message));
      else if ("progress" in frame)
        this.session.ifOpen(() => this.unanswered.get(frame.progress.id)?.onProgress?.(frame.progress.text));
      else if ("warning" in frame) this.session.warnOnce(frame.warning);
      else if ("resync" in frame || "event" in frame) {
        const { agent } = "resync" in frame ? frame.resync : frame.event;
        if (this.viewer?.agent === agent) this.viewer.receive(frame);
      } else if (!("bye" in frame || "alive" in frame || "cost" in frame || "progress" in frame)) forRoster.push(frame);
    }
    if (forRoster.length > 0) this.session.ifOpen(() => this.roster.update(forRoster));
  }
}
