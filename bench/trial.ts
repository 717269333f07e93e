// One contender in a fresh home, with a model and a parent Pi of its own, for a bounded time.
import { EventEmitter, once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type ScratchHome, scratchHome } from "../scripts/scratch-home.ts";
import { type ModelRequest, startModel } from "../scripts/scripted-model.ts";
import type { Call, Contender } from "./contenders.ts";
import { answerOf, Dialogue, gap, mentions, PARENT_PROMPT, taskFor } from "./dialogue.ts";
import { Parent } from "./parent.ts";
import { killAllIn, processesIn } from "./processes.ts";

/** How long the model takes to write a spawn call. */
export const STREAM_MS = 1500;
const TRIAL_LIMIT_MS = 120_000;
const EXIT_POLL_MS = 20;

export const jobNames = (count: number): string[] => Array.from({ length: count }, (_, index) => `job${index + 1}`);

// Node's and jiti's compile caches live in the temporary folder. All trials share one, which the warm-up fills.
const temporary = mkdtempSync(join(tmpdir(), "bench-"));
const openHomes = new Set<string>();

function removeHome(root: string): void {
  killAllIn(root);
  rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  openHomes.delete(root);
}

process.on("exit", () => {
  for (const root of openHomes) removeHome(root);
  rmSync(temporary, { recursive: true, force: true, maxRetries: 5 });
});

export class Trial {
  readonly home: ScratchHome;
  readonly dialogue: Dialogue;
  readonly parent: Parent;
  readonly #contender: Contender;
  readonly #changes = new EventEmitter();
  readonly #failure = new AbortController();
  readonly #signal = this.#failure.signal;

  constructor(contender: Contender, home: ScratchHome, dialogue: Dialogue) {
    this.#contender = contender;
    this.home = home;
    this.dialogue = dialogue;
    this.parent = new Parent(home, contender.locate?.());
    setTimeout(() => this.#failure.abort(new Error("out of time")), TRIAL_LIMIT_MS).unref();
    this.parent.on("failure", (reason) => this.#failure.abort(new Error(reason)));
    this.parent.on("change", () => this.#changes.emit("change"));
    dialogue.on("request", () => this.#changes.emit("change"));
  }

  /** Waits until `find` gives something, looking again after each model request and each RPC record. */
  async until<T>(what: string, find: () => T | undefined | false): Promise<T> {
    for (;;) {
      this.#check(what);
      const found = find();
      if (found) return found;
      await once(this.#changes, "change", { signal: this.#signal }).catch(() => {});
    }
  }

  #check(what: string): void {
    if (!this.#signal.aborted) return;
    const reason: Error = this.#signal.reason;
    throw new Error(`waiting for ${what}: ${reason.message}\n${this.parent.stderr}`.trim());
  }

  ready(): Promise<number> {
    return this.until("the parent to start", () => this.parent.readyAt);
  }

  async idle(): Promise<void> {
    await this.until("the parent to be idle", () => this.parent.idle);
  }

  /** Prompts the parent, whose model makes these calls. Gives the request that they answer. */
  async ask(calls: Call[] = [], streamMs = 0): Promise<ModelRequest> {
    await this.idle();
    const index = this.dialogue.parentRequests.length;
    if (calls.length > 0) this.dialogue.parentReplies.push({ calls, streamMs });
    this.parent.prompt(PARENT_PROMPT);
    return this.until("the parent's request", () => this.dialogue.parentRequests[index]);
  }

  /** Starts agents in one message. Gives the time from its end until all have sent a request. */
  async spawn(names: string[], streamMs = 0, spawn = this.#contender.spawn): Promise<number> {
    if (!spawn) throw new Error(`${this.#contender.title} has no agents`);
    await this.ready();
    const calls = names.map((name) => spawn(name, taskFor(name)));
    const asked = await this.ask(calls, streamMs);
    const gaps: number[] = [];
    for (const name of names) gaps.push(gap(asked, await this.childRequest(name)));
    await this.idle();
    return Math.max(...gaps);
  }

  childRequest(name: string, turn = 0): Promise<ModelRequest> {
    return this.until(`request ${turn + 1} of ${name}`, () => this.dialogue.requestsOf(name)[turn]);
  }

  /** Lets a held child answer. Gives the parent's first request that holds the answer. */
  finish(name: string): Promise<ModelRequest> {
    this.dialogue.release(name);
    const delivered = (request: ModelRequest): boolean => mentions(request, answerOf(name));
    return this.until(`the result of ${name}`, () => this.dialogue.parentRequests.find(delivered));
  }

  /** Polls, because there is no event for the exit of a process that another one started. */
  async parentAlone(): Promise<void> {
    while (processesIn(this.home.root).some((pid) => pid !== this.parent.pid)) {
      this.#check("every process but the parent to end");
      await sleep(EXIT_POLL_MS);
    }
  }
}

export function inTrial<T>(
  contender: Contender,
  run: (trial: Trial) => Promise<T>,
  prepare?: (home: ScratchHome) => void,
): Promise<T> {
  const dialogue = new Dialogue();
  return inHome(
    contender,
    (request) => dialogue.respond(request),
    (home) => {
      prepare?.(home);
      return run(new Trial(contender, home, dialogue));
    },
  );
}

/** For a measure that needs no parent Pi. */
export async function inHome<T>(
  contender: Contender,
  respond: Parameters<typeof startModel>[0],
  run: (home: ScratchHome) => Promise<T>,
): Promise<T> {
  const model = await startModel(respond);
  const home = scratchHome(model);
  openHomes.add(home.root);
  try {
    // Whatever looks for `node` must find the one that runs the parent.
    const PATH = [dirname(process.execPath), home.env.PATH].join(delimiter);
    Object.assign(home.env, { PATH, TMPDIR: temporary }, contender.env?.(home));
    for (const [path, content] of Object.entries(contender.config ?? {})) {
      const file = join(home.agentDir, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, JSON.stringify(content));
    }
    return await run(home);
  } finally {
    removeHome(home.root);
    model.close();
  }
}
