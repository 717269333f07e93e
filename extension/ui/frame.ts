// What the Control Tower, the diff and the transcript share: their surroundings, title line and key hints.
import type { KeybindingsManager, Theme } from "@earendil-works/pi-coding-agent";
import { type TUI, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { fit } from "./text.ts";

export interface Frame {
  tui: TUI;
  theme: Theme;
  keys: KeybindingsManager;
  /** The rows that a view may fill. */
  height(): number;
  /** The rows that an overlay has to fill, or the top of the editor would show above it. */
  leastHeight(): number;
}

export function rule(theme: Theme, width: number, title = ""): string {
  const start = title ? fit(`${theme.fg("border", "──")} ${title} `, width) : "";
  return start + theme.fg("border", "─".repeat(Math.max(0, width - visibleWidth(start))));
}

/** A long text loses its middle, since a failure's cause comes first and the telling part of its output last. */
export function footerText(text: string, width: number, most = 3): string[] {
  const lines = wrapTextWithAnsi(text, Math.max(width - 2, 1));
  const outputAt = lines.findIndex((line) => line.startsWith("From its output:"));
  const head = Math.max(3, Math.min(outputAt, most - 4));
  if (lines.length > most && most > 4) lines.splice(head, lines.length - most + 1, "…");
  return lines.slice(0, most).map((line) => ` ${line}`);
}

export type Hint = [key: string, does: string];

/** Hints go on to another line rather than being cut off. */
export function hints(theme: Theme, width: number, all: Hint[]): string[] {
  const lines: string[] = [];
  for (const [key, does] of all) {
    const hint = `${theme.fg("dim", key)} ${theme.fg("muted", does)}`;
    const last = lines.at(-1);
    if (last !== undefined && visibleWidth(`${last}  ${hint}`) <= width) lines[lines.length - 1] = `${last}  ${hint}`;
    else lines.push(` ${hint}`);
  }
  return lines;
}

/** All of `always`, after as many of `wanted` as fit on their line. */
export function fewHints(theme: Theme, width: number, wanted: Hint[], always: Hint[]): string[] {
  const widthOf = (some: Hint[]) => some.reduce((sum, [key, does]) => sum + visibleWidth(key + does) + 3, -1);
  const count = wanted.findLastIndex((_, at) => widthOf([...wanted.slice(0, at + 1), ...always]) <= width) + 1;
  return hints(theme, width, [...wanted.slice(0, count), ...always]);
}
