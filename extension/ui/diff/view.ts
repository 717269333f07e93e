// One agent's diff, with a cursor. Only the rows in view are drawn. What the user can do there is in `keys.ts`.
import { messageOf, oneLine } from "../../host/text.ts";
import { readDiff } from "../../link/diff.ts";
import type { AgentView, Diff } from "../../protocol.ts";
import type { Desk } from "../desk.ts";
import { rule } from "../frame.ts";
import { activityOf } from "../summary.ts";
import { hasWaitingChanges } from "../text.ts";
import { edit } from "./edit.ts";
import { type Controls, KEYS } from "./keys.ts";
import { paint } from "./paint.ts";
import { Review } from "./review.ts";
import { fileOf, hunkStarts, type Row, rowsOf, textOf } from "./rows.ts";

const ROWS_ABOVE_A_JUMP = 3;

type Exits = Pick<Controls, "open" | "openLog" | "leave">;

/** Changes when the agent's diff may have. */
const versionOf = ({ run, endedAt, changes }: AgentView): string => [run, endedAt, changes?.state].join();

export class DiffView implements Controls {
  readonly desk: Desk;
  readonly review: Review;
  readonly open: Exits["open"];
  readonly openLog: Exits["openLog"];
  readonly leave: Exits["leave"];
  agent: AgentView;
  private diff: Diff | undefined;
  private rows: Row[] = [{ kind: "text", text: "Loading…" }];
  /** The indexes of the rows at which files start. */
  private headers: number[] = [];
  private hunks: number[] = [];
  private wantsWhole = false;
  /** Whether there is a diff since the user's comments. */
  private hasSince = false;
  private asked = { version: "" };
  private cursor = 0;
  private top = 0;
  private rowsInView = 1;
  private isClosed = false;
  private isChanging = false;

  constructor(desk: Desk, agent: AgentView, exits: Exits) {
    this.desk = desk;
    this.agent = agent;
    this.review = new Review(agent);
    this.open = exits.open;
    this.openLog = exits.openLog;
    this.leave = exits.leave;
    this.load();
  }

  get row(): Row | undefined {
    return this.rows[this.cursor];
  }

  /** None until the diff is on the screen: a key that was pressed twice must not land the next one unseen. */
  get targets(): AgentView[] {
    return this.diff ? [this.agent] : [];
  }

  get otherView(): string | undefined {
    if (!this.hasSince) return undefined;
    return this.wantsWhole ? "since comments" : "whole diff";
  }

  private load(): void {
    const asked = { version: versionOf(this.agent) };
    this.asked = asked;
    // After any other run, the user has not seen what a shorter diff would leave out.
    const isAnswer = this.review.answeringRun === this.agent.run;
    const show = (diff: Diff | undefined, rows: Row[]) => {
      if (this.asked !== asked) return;
      // The row that lists what was left out would push the cursor off its line.
      const listed = (all: Row[]) => all.filter(({ kind }) => kind === "leftOut").length;
      if (fileOf(this.row)) this.cursor += listed(rows) - listed(this.rows);
      this.diff = diff;
      this.rows = rows;
      this.hasSince = isAnswer && (this.wantsWhole || diff?.isSinceFeedback === true);
      this.headers = [...rows.keys()].filter((at) => rows[at]?.kind === "header");
      this.hunks = hunkStarts(rows);
      this.move(0);
      this.top = Math.min(this.top, this.cursor);
      this.desk.frame.tui.requestRender();
    };
    readDiff(this.agent, isAnswer && !this.wantsWhole).then(
      (diff) => show(diff, rowsOf(diff, this.review.comments)),
      (error: unknown) => show(undefined, [{ kind: "text", text: messageOf(error), tone: "error" }]),
    );
  }

  toggleWhole(): void {
    if (!this.otherView) throw new Error("This is the whole diff already.");
    this.wantsWhole = !this.wantsWhole;
    [this.cursor, this.top] = [0, 0];
    this.load();
  }

  move(by: number): void {
    this.cursor = Math.max(0, Math.min(this.cursor + by, this.rows.length - 1));
  }

  scroll(by: number): void {
    this.top = Math.max(0, Math.min(this.top + by, this.rows.length - this.rowsInView));
    this.move(by);
  }

  page(by: 1 | -1): void {
    this.scroll(by * Math.max(1, this.rowsInView - 1));
  }

  private jumpTo(row: number | undefined): void {
    if (row !== undefined) [this.cursor, this.top] = [row, row];
  }

  jumpToFile(by: 1 | -1): void {
    const { headers, cursor } = this;
    this.jumpTo(by > 0 ? headers.find((at) => at > cursor) : (headers.findLast((at) => at < cursor) ?? 0));
  }

  jumpToHunk(by: 1 | -1): void {
    const { hunks, cursor } = this;
    const next = by > 0 ? hunks.find((at) => at > cursor) : hunks.findLast((at) => at < cursor);
    if (next === undefined) throw new Error(`There is no hunk ${by > 0 ? "below" : "above"} this line.`);
    this.goTo(next);
  }

  get position(): number {
    return this.cursor;
  }

  texts(): string[] {
    return this.rows.map(textOf);
  }

  /** The view stays still if it shows the row and those that follow it. */
  goTo(row: number): void {
    const isInView = row >= this.top && row + ROWS_ABOVE_A_JUMP < this.top + this.rowsInView;
    if (!isInView) this.top = Math.max(0, row - ROWS_ABOVE_A_JUMP);
    this.cursor = row;
  }

  edit(): void {
    this.change(() => edit(this.desk, this.agent, this.row));
  }

  change(work: () => Promise<unknown>): void {
    // A second press would act on a diff that is out of date, or give the terminal away twice.
    if (!this.diff) return;
    const { desk } = this;
    const working = work();
    // Until the new diff is on the screen, no key may land it.
    this.diff = undefined;
    this.isChanging = true;
    void working
      .catch((error: unknown) => desk.footer.report(messageOf(error), "error"))
      .then(() => {
        this.isChanging = false;
        this.load();
        desk.supervisor.refreshChanges();
        return desk.others.refresh();
      });
  }

  get isSinceFeedback(): boolean {
    return this.diff?.isSinceFeedback === true;
  }

  openListedFile(): void {
    this.jumpTo(this.headers.find((at) => fileOf(this.rows[at]) === fileOf(this.row)));
  }

  moveOn(from: AgentView[]): void {
    const isDone = ({ id }: AgentView) => from.some((done) => done.id === id);
    if (this.isClosed || !isDone(this.agent)) return;
    const next = this.desk.listing.neighbour(this.agent, 1, (one) => hasWaitingChanges(one) && !isDone(one));
    if (next) this.open(next);
    else this.leave();
  }

  handleInput(data: string): void {
    this.desk.footer.handleInput(data, KEYS, this);
  }

  private body(width: number, height: number): string[] {
    const { theme } = this.desk.frame;
    const linesAt = (at: number) => {
      const row = this.rows[at];
      return row ? paint(row, this.review, theme, width - 2) : [];
    };
    // From the cursor upwards, so that its row is always in view.
    const mark = (line: string, at: number) => theme.fg("accent", at === 0 ? "→ " : "  ") + line;
    const body = linesAt(this.cursor).map(mark);
    let [first, last] = [this.cursor, this.cursor];
    for (; first > this.top; first--) {
      const above = linesAt(first - 1);
      if (body.length + above.length > height) break;
      body.unshift(...above.map((line) => `  ${line}`));
    }
    while (body.length < height && last + 1 < this.rows.length)
      body.push(...linesAt(++last).map((line) => `  ${line}`));
    [this.top, this.rowsInView] = [first, last - first + 1];
    if (body.length > height && first === last) body[height - 1] = theme.fg("muted", "  …");
    return Array.from({ length: height }, (_, at) => body[at] ?? "");
  }

  render(width: number, focused: boolean): string[] {
    const { frame, footer, listing, agents, landings } = this.desk;
    const { theme } = frame;
    this.agent = listing.find(this.agent.id) ?? this.agent;
    if (!this.isChanging && versionOf(this.agent) !== this.asked.version) this.load();
    const foot = footer.render(width, focused, KEYS, this, landings.progress());
    const body = this.body(width, Math.max(1, frame.height() - foot.length - 2));
    const scope = this.diff?.isSinceFeedback ? theme.fg("warning", " · since your comments") : "";
    const state = oneLine(activityOf(this.agent, agents.statusOf(this.agent)));
    const title = theme.bold(oneLine(this.agent.name)) + scope + theme.fg("muted", ` · ${state}`);
    const place = [`${this.cursor + 1} of ${this.rows.length}`, oneLine(fileOf(this.row)?.path ?? "")];
    const bottom = rule(theme, width, theme.fg("muted", place.filter(Boolean).join(" · ")));
    return [rule(theme, width, title), ...body, bottom, ...foot];
  }

  invalidate(): void {}

  dispose(): void {
    this.isClosed = true;
  }
}
