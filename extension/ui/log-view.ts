// What an agent's latest set-up or check has printed, live. It shows the lines of `offshoot log --follow`.
import { wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { messageOf, oneLine, plain } from "../host/text.ts";
import { followLog } from "../link/log.ts";
import { isActive } from "../link/roster.ts";
import type { AgentView } from "../protocol.ts";
import type { Desk } from "./desk.ts";
import { rule } from "./frame.ts";
import type { Key } from "./keys.ts";
import { composeMessage } from "./messages.ts";
import { type Searchable, searchPrompt } from "./search.ts";
import { activityOf } from "./summary.ts";
import { isBeingLanded } from "./text.ts";

/** Wrapping a longer line would hold up a key. */
const LONGEST_LINE = 4000;
const LINES_ABOVE_A_FIND = 5;

const KEYS: Key<LogView>[] = [
  {
    binding: "tui.select.up",
    keys: ["k"],
    group: "Move",
    help: ["↑↓", "scroll; also j, k, page keys"],
    hint: () => "scroll",
    run: (view) => view.scroll(-1),
  },
  { binding: "tui.select.down", keys: ["j"], run: (view) => view.scroll(1) },
  { binding: "tui.select.pageUp", run: (view) => view.page(-1) },
  { binding: "tui.select.pageDown", keys: ["space"], run: (view) => view.page(1) },
  { keys: ["home"], group: "Move", help: ["home", "the start; also end"], run: (view) => view.scroll(-Infinity) },
  { keys: ["end"], run: (view) => view.scroll(Infinity) },
  {
    keys: ["/"],
    group: "Move",
    help: ["/", "search"],
    hint: () => "search",
    run: (view) => view.desk.footer.ask(searchPrompt(view.desk.frame, view)),
  },
  {
    keys: ["m"],
    group: "Agent",
    help: ["m", "give the agent a hint"],
    hint: ({ agent }) => agent.failure !== null && "give a hint",
    run: ({ desk, agent }) => composeMessage(desk, agent),
  },
  {
    binding: "tui.select.cancel",
    keys: ["q"],
    group: "Move",
    help: ["esc", "back"],
    hint: () => "back",
    run: (view) => view.leave(),
  },
];

const isBusy = (agent: AgentView): boolean => isActive(agent) || isBeingLanded(agent);

/** Whether a set-up or check has failed, or may be running. */
export const hasLogToRead = (agent: AgentView): boolean =>
  agent.failure !== null || isBeingLanded(agent) || (isActive(agent) && agent.hasWorktree);

export class LogView implements Searchable {
  readonly desk: Desk;
  readonly leave: () => void;
  agent: AgentView;
  /** The last one is still being written. */
  private lines = [""];
  /** The first line in view. Undefined while the view follows the end. */
  private top: number | undefined;
  /** The first line of the last page, as it was last drawn. */
  private lastTop = 0;
  private linesInView = 1;
  private isPlaced = false;
  private marked: number | undefined;
  private following: AbortController | undefined;
  /** What the agent was doing when the following began. */
  private followedFor = "";

  constructor(desk: Desk, agent: AgentView, leave: () => void) {
    this.desk = desk;
    this.agent = agent;
    this.leave = leave;
    this.follow();
  }

  get position(): number {
    return this.top ?? this.lastTop;
  }

  texts(): string[] {
    return this.lines;
  }

  goTo(line: number): void {
    this.isPlaced = true;
    this.marked = line;
    this.top = Math.max(0, line - LINES_ABOVE_A_FIND);
  }

  scroll(by: number): void {
    this.isPlaced = true;
    const top = Math.max(0, Math.min(this.position, this.lastTop) + by);
    this.top = top < this.lastTop ? top : undefined;
  }

  page(by: 1 | -1): void {
    this.scroll(by * Math.max(1, this.linesInView - 1));
  }

  private follow(): void {
    const following = new AbortController();
    this.following = following;
    this.followedFor = this.agent.run + this.agent.activity;
    this.lines = [""];
    this.top = undefined;
    this.marked = undefined;
    this.isPlaced = false;
    const ended = (error?: unknown) => {
      if (following.signal.aborted) return;
      this.following = undefined;
      if (error) this.desk.footer.report(messageOf(error), "error");
      this.desk.footer.redraw();
    };
    followLog(this.agent, (text) => this.add(text), following.signal).then(() => ended(), ended);
  }

  private add(text: string): void {
    const [rest = "", ...others] = text.split("\n");
    this.lines[this.lines.length - 1] += rest;
    for (const line of others) this.lines.push(line);
    this.desk.footer.redraw();
  }

  /** Once for each log, and not after the user has moved. */
  private showFailure(): void {
    const cause = this.agent.failure?.replace(/…$/, "");
    if (!cause || this.following || this.isPlaced) return;
    this.isPlaced = true;
    const at = this.lines.findLastIndex((line) => line.replace(/\s+/g, " ").trim().startsWith(cause));
    if (at >= 0) this.goTo(at);
  }

  handleInput(data: string): void {
    this.desk.footer.handleInput(data, KEYS, this);
  }

  private wrapped(at: number, width: number): string[] {
    const line = this.lines[at] ?? "";
    const shown = plain(line.slice(0, LONGEST_LINE)).replaceAll("\t", "   ") + (line.length > LONGEST_LINE ? "…" : "");
    const parts = wrapTextWithAnsi(shown, Math.max(width, 1));
    return at === this.marked ? parts.map((part) => this.desk.frame.theme.fg("warning", part)) : parts;
  }

  private body(width: number, height: number): string[] {
    const count = this.lines.length - Number(this.lines.at(-1) === "");
    if (count === 0) return [this.following && !isBusy(this.agent) ? "Loading…" : "No set-up or check has run yet."];
    let body: string[] = [];
    let first = count;
    while (first > 0 && body.length < height) body = [...this.wrapped(--first, width), ...body];
    // A line that is cut at the top can still be scrolled to.
    this.lastTop = first + Number(body.length > height);
    this.linesInView = count - first;
    if (this.top === undefined || this.top >= this.lastTop) return body.slice(-height);
    body = [];
    let next = this.top;
    while (next < count && body.length < height) body.push(...this.wrapped(next++, width));
    this.linesInView = next - this.top;
    return body;
  }

  render(width: number, focused: boolean): string[] {
    const { frame, footer, listing, agents, landings } = this.desk;
    const { theme } = frame;
    this.agent = listing.find(this.agent.id) ?? this.agent;
    const isAtSomethingNew = isBusy(this.agent) && this.followedFor !== this.agent.run + this.agent.activity;
    if (!this.following && isAtSomethingNew) this.follow();
    this.showFailure();
    const foot = footer.render(width, focused, KEYS, this, landings.progress());
    const height = Math.max(1, frame.height() - foot.length - 2);
    const body = this.body(width, height);
    const state = oneLine(activityOf(this.agent, agents.statusOf(this.agent)));
    const title = theme.bold(oneLine(this.agent.name)) + theme.fg("muted", ` · log · ${state}`);
    const place = this.position < this.lastTop ? theme.fg("muted", "more below · end follows") : "";
    const filled = Array.from({ length: height }, (_, at) => body[at] ?? "");
    return [rule(theme, width, title), ...filled, rule(theme, width, place), ...foot];
  }

  invalidate(): void {}

  dispose(): void {
    this.following?.abort();
  }
}
