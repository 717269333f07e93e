// A scrolling, coloured view of one agent's changes.
import type { ThemeColor } from "@earendil-works/pi-coding-agent";
import { type KeyId, matchesKey, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { messageOf, oneLine } from "../host/text.ts";
import type { AgentView } from "../protocol.ts";
import { type Frame, type Hint, hints, rule } from "./frame.ts";

/** A minified file is one line, which nobody reads. */
const LONGEST_LINE = 2000;
const COLORS: Record<string, ThemeColor> = { "+": "toolDiffAdded", "-": "toolDiffRemoved", "@": "accent" };

interface Line {
  text: string;
  color: ThemeColor;
  startsFile?: boolean;
}

interface Exits {
  leave(): void;
  /** Leaves, and has the Control Tower take the key. */
  act(key: string): void;
}

function parse(patch: string): Line[] {
  let isInHunk = false;
  return patch.split("\n").flatMap((whole): Line[] => {
    const text = (whole.length > LONGEST_LINE ? `${whole.slice(0, LONGEST_LINE)}…` : whole).replaceAll("\t", "   ");
    const startsFile = text.startsWith("diff --git ");
    isInHunk = text.startsWith("@@") || (isInHunk && !startsFile);
    if (isInHunk) return [{ text, color: COLORS[text.charAt(0)] ?? "toolDiffContext" }];
    if (startsFile) return [{ text: text.replace(/^diff --git a\/(.*) b\/\1$/, "$1"), color: "toolTitle", startsFile }];
    return /^(index|---|\+\+\+) /.test(text)
      ? []
      : [{ text: text.replace(/^(\w+ file) mode 100644$/, "$1"), color: "muted" }];
  });
}

export class DiffView {
  private readonly frame: Frame;
  private readonly agent: AgentView;
  private readonly actions: Hint[];
  private readonly exits: Exits;
  private lines: Line[] = [{ text: "Loading…", color: "muted" }];
  /** The lines, wrapped. */
  private layout: { width: number; rows: Line[] } | undefined;
  private top = 0;
  private height = 1;

  /** `actions`: the Control Tower's keys that work from here. */
  constructor(frame: Frame, agent: AgentView, patch: Promise<{ text: string }>, actions: Hint[], exits: Exits) {
    this.frame = frame;
    this.agent = agent;
    this.actions = actions;
    this.exits = exits;
    patch.then(
      ({ text }) => this.show(parse(text)),
      (error: unknown) => this.show([{ text: oneLine(messageOf(error)), color: "error" }]),
    );
  }

  private show(lines: Line[]): void {
    this.lines = lines;
    this.layout = undefined;
    this.frame.tui.requestRender();
  }

  private rows(width: number): Line[] {
    function wrap(line: Line): Line[] {
      if (line.text.length <= width && /^[ -~]*$/.test(line.text)) return [line];
      const parts = wrapTextWithAnsi(line.text, Math.max(width, 1));
      return parts.map((text, at) => ({ text, color: line.color, startsFile: line.startsFile && at === 0 }));
    }
    if (this.layout?.width !== width) this.layout = { width, rows: this.lines.flatMap(wrap) };
    return this.layout.rows;
  }

  scroll(by: number): void {
    this.top = Math.max(0, Math.min(this.top + by, (this.layout?.rows.length ?? 0) - this.height));
  }

  private jumpToFile(direction: "next" | "previous"): void {
    const rows = this.layout?.rows ?? [];
    const at =
      direction === "next"
        ? rows.findIndex((row, index) => row.startsFile && index > this.top)
        : rows.findLastIndex((row, index) => row.startsFile && index < this.top);
    if (at >= 0) this.scroll(at - this.top);
  }

  handleInput(data: string): void {
    const { keys } = this.frame;
    const is = (key: KeyId) => matchesKey(data, key);
    const page = Math.max(1, this.height - 1);
    if (keys.matches(data, "tui.select.cancel")) this.exits.leave();
    else if (keys.matches(data, "tui.select.up") || is("k")) this.scroll(-1);
    else if (keys.matches(data, "tui.select.down") || is("j")) this.scroll(1);
    else if (keys.matches(data, "tui.select.pageUp")) this.scroll(-page);
    else if (keys.matches(data, "tui.select.pageDown") || is("space")) this.scroll(page);
    else if (is("home") || is("end")) this.scroll(is("home") ? -Infinity : Infinity);
    else if (is("left") || is("right")) this.jumpToFile(is("left") ? "previous" : "next");
    else if (this.actions.some(([key]) => is(key as KeyId))) this.exits.act(data);
  }

  render(width: number): string[] {
    const { theme } = this.frame;
    const keys: Hint[] = [["↑↓", "scroll"], ["←→", "file"], ...this.actions, ["esc", "back"]];
    const footer = hints(theme, width, this.frame.height() < 10 ? keys.slice(-1) : keys);
    this.height = Math.max(1, this.frame.height() - footer.length - 2);
    const rows = this.rows(width);
    this.scroll(0);
    const paint = ({ text, color, startsFile }: Line) => theme.fg(color, startsFile ? theme.bold(text) : text);
    const body = rows.slice(this.top, this.top + this.height).map(paint);
    const place = rows.length > this.height ? `${this.top + 1}-${this.top + body.length} of ${rows.length}` : "";
    while (body.length < this.height) body.push("");
    const title =
      theme.bold(oneLine(this.agent.name)) + theme.fg("muted", ` · ${this.agent.changes?.text ?? "changes"}`);
    return [rule(theme, width, title), ...body, rule(theme, width, place && theme.fg("muted", place)), ...footer];
  }

  invalidate(): void {}

  dispose(): void {}
}
