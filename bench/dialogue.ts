// The model's side of a trial: it tells parent from child, answers each and keeps their requests.
import { EventEmitter } from "node:events";
import type { ModelRequest, Reply } from "../scripts/scripted-model.ts";

export const PARENT_PROMPT = "Carry on with the release checklist.";

const FORK_OPENING = "You are now a side worker";

export function taskFor(name: string): string {
  return (
    `Job #${name}: read the modules that parse and validate the configuration file, and list every place where ` +
    "a malformed value is accepted without a message. For each, give the file, the function and an input that " +
    "shows it. Change nothing. Finish with the three findings that matter most, and say how sure you are of each."
  );
}

export const answerOf = (name: string): string => `Nothing to report from ${name}.`;

export const mentions = (request: ModelRequest, text: string): boolean =>
  request.messages.some((message) => message.text.includes(text));

/** From the end of the reply to one request until another came in. */
export function gap(answered: ModelRequest, next: ModelRequest): number {
  if (answered.answeredAt === undefined) throw new Error("a request came before the reply that should cause it ended");
  return next.receivedAt - answered.answeredAt;
}

export class Dialogue extends EventEmitter<{ request: [] }> {
  readonly parentRequests: ModelRequest[] = [];
  /** The parent's next replies. When there are none, it ends its turn. */
  readonly parentReplies: Reply[] = [];
  /** By default a child stays silent in mid-reply until `release`. */
  childReply: (name: string, turn: number) => Reply = (name) => ({ text: "Looking. ", hold: this.held(name) });
  readonly #childRequests = new Map<string, ModelRequest[]>();
  readonly #releases = new Map<string, (answer: string) => void>();

  requestsOf(name: string): ModelRequest[] {
    return this.#childRequests.get(name) ?? [];
  }

  held(name: string): Promise<string> {
    return new Promise((resolve) => this.#releases.set(name, resolve));
  }

  release(name: string): void {
    this.#releases.get(name)?.(answerOf(name));
  }

  respond(request: ModelRequest): Reply {
    const said = request.messages.flatMap(({ role, text }) => (role === "user" ? [text] : [])).join("\n");
    // A result may quote its task to the parent, so the parent's own prompt decides first.
    const isParent = said.includes(PARENT_PROMPT) && !said.includes(FORK_OPENING);
    const child = isParent ? undefined : said.match(/Job #(\w+):/)?.[1];
    let reply: Reply;
    if (child) {
      const earlier = this.requestsOf(child);
      this.#childRequests.set(child, [...earlier, request]);
      reply = this.childReply(child, earlier.length);
    } else {
      this.parentRequests.push(request);
      reply = this.parentReplies.shift() ?? { text: "Noted." };
    }
    this.emit("request");
    return reply;
  }
}
