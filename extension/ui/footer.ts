// The foot of the Control Tower and of a diff: what has just happened, then a question or the keys that fit.
import { messageOf, plain } from "../host/text.ts";
import { isActive } from "../link/roster.ts";
import type { AgentView, Text } from "../protocol.ts";
import { type Frame, fewHints, footerText, type Hint } from "./frame.ts";
import { keyList } from "./help.ts";
import { hintsFor, type Key, keyFor } from "./keys.ts";
import type { Prompt } from "./prompts.ts";

export type Tone = "success" | "error";

export class Footer {
  private readonly frame: Frame;
  private readonly find: (id: string) => AgentView | undefined;
  private prompt: Prompt | undefined;
  /** `about`: the agent as it was then. */
  private notice: { text: string; tone: Tone; about?: AgentView } | undefined;

  constructor(frame: Frame, find: (id: string) => AgentView | undefined) {
    this.frame = frame;
    this.find = find;
  }

  redraw(): void {
    this.frame.tui.requestRender();
  }

  /** Unless another prompt is open. */
  ask(prompt: Prompt): void {
    this.prompt ??= prompt;
    this.redraw();
  }

  report(text: string, tone: Tone, about?: AgentView): void {
    const tidied = plain(text).replaceAll("\t", "   ").trim();
    this.notice = { text: tidied, tone, about: about && this.find(about.id) };
    this.redraw();
  }

  /** Reports the reply, and resolves with it. An error is only reported. */
  async reportReply<Reply extends Text>(asked: Promise<Reply>, about?: AgentView): Promise<Reply | undefined> {
    try {
      const reply = await asked;
      this.report(reply.text, "success", about);
      return reply;
    } catch (error) {
      this.report(messageOf(error), "error", about);
      return undefined;
    }
  }

  handleInput<Screen>(data: string, table: Key<Screen>[], screen: Screen): void {
    this.notice = undefined;
    if (this.prompt) {
      this.prompt.handleInput(data, () => {
        this.prompt = undefined;
      });
    } else if (keyFor(this.frame, [{ keys: ["?"], run() {} }], data)) {
      this.ask(keyList(this.frame, table));
    } else keyFor(this.frame, table, data)?.run(screen);
  }

  /** `progress`: lines about work that is under way. */
  render<Screen>(width: number, focused: boolean, table: Key<Screen>[], screen: Screen, progress: string[]): string[] {
    const { theme } = this.frame;
    const asked = this.prompt?.render(theme, width, focused);
    const all = hintsFor(table, screen);
    const isEscape = ([key]: Hint) => key === "esc";
    const always: Hint[] = [["?", "keys"], ...all.filter(isEscape)];
    const wanted = all.filter((hint) => !isEscape(hint));
    const last = asked ?? [
      ...progress.map((line) => theme.fg("accent", ` ${line}`)),
      ...fewHints(theme, width, wanted, always),
    ];
    const room = Math.min(Math.floor(this.frame.height() / 2), this.frame.height() - last.length - 3);
    return [...this.noticeLines(width, Math.max(room, 1)), ...last];
  }

  private noticeLines(width: number, most: number): string[] {
    const about = this.notice?.about;
    const now = about && this.find(about.id);
    // "It was interrupted" must not stand under an agent that has been resumed, nor "Resumed" under one that is done.
    if (about && (!now || about.run !== now.run || (isActive(about) && !isActive(now)))) this.notice = undefined;
    if (!this.notice?.text) return [];
    const { text, tone } = this.notice;
    return footerText(text, width, most).map((line) => this.frame.theme.fg(tone, line));
  }
}
