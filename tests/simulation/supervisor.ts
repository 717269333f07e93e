// A supervisor and the socket to it. Each direction keeps its order, and may take any time.
export interface Run {
  id: string;
  anchor: number | null;
  reader: "model" | "user";
  deservesTurn: boolean;
  status: "working" | "offered" | "acknowledged";
}

export interface Request {
  op: "claim" | "renew claim" | "wait" | "release" | "acknowledge";
  runs: string[];
}

export type Frame = { roster: Run[]; isGreeting?: true } | { replyTo: Request; runs: string[] };

export class SimulatedSupervisor {
  readonly runs: Run[] = [];
  requests: Request[] = [];
  frames: Frame[] = [];
  private readonly claimed = new Set<string>();
  private isConnected = true;
  /** Sent, and with no reply read yet. */
  private unanswered: Request[] = [];

  send(request: Request) {
    if (this.isConnected) this.requests.push(request);
    this.unanswered.push(request);
  }

  read() {
    const frame = this.frames.shift();
    if (frame && "replyTo" in frame) this.unanswered = this.unanswered.filter((sent) => sent !== frame.replyTo);
    return frame;
  }

  roster() {
    return this.runs.map((run) => ({ ...run }));
  }

  start(run: Omit<Run, "id" | "status">) {
    this.runs.push({ ...run, id: `run${this.runs.length}`, status: "working" });
  }

  end(run: Run) {
    run.status = "offered";
    this.frames.push({ roster: this.roster() });
  }

  serve() {
    const request = this.requests.shift();
    if (!request) return;
    const named = this.runs.filter(({ id, status }) => status === "offered" && request.runs.includes(id));
    const takes = request.op !== "release" && request.op !== "acknowledge";
    const runs = takes ? named.map(({ id }) => id).filter((id) => !this.claimed.has(id)) : [];
    for (const id of runs) this.claimed.add(id);
    if (!takes) for (const id of request.runs) this.claimed.delete(id);
    if (request.op === "acknowledge") {
      for (const run of named) run.status = "acknowledged";
      this.frames.push({ roster: this.roster() });
    }
    this.frames.push({ replyTo: request, runs });
  }

  /** Its Pi has reloaded or died: whatever was on the way is lost, and so are its claims. */
  disconnect() {
    this.isConnected = true;
    this.claimed.clear();
    [this.requests, this.unanswered, this.frames] = [[], [], []];
  }

  /** A new supervisor reports the runs that the dead one took along. */
  crash() {
    const repeated = this.unanswered;
    this.disconnect();
    for (const run of this.runs) if (run.status === "working") run.status = "offered";
    this.frames.push({ roster: this.roster(), isGreeting: true });
    this.isConnected = false;
    this.unanswered = repeated;
  }

  /** The client takes in the greeting first, and then repeats its requests. */
  reconnect(takeGreeting: () => void) {
    const repeated = [...this.unanswered];
    this.isConnected = true;
    takeGreeting();
    this.requests.push(...repeated);
  }
}
