// Lines, figures and marks for the terminal.
import type { ThemeColor } from "@earendil-works/pi-coding-agent";
import { type Component, truncateToWidth } from "@earendil-works/pi-tui";
import type { Status } from "../protocol.ts";

/** Pi crashes on a line that is wider than the terminal. */
export const fit = (line: string, width: number, pad = false): string =>
  truncateToWidth(line.replaceAll("\t", "   "), Math.max(width, 0), "…", pad);

/** A component whose lines are made afresh for each width, and cut to it. */
export function lines(make: (width: number) => readonly string[]): Component {
  let cache: { width: number; lines: string[] } | undefined;
  return {
    render(width) {
      if (cache?.width !== width) cache = { width, lines: make(width).map((line) => fit(line, width)) };
      return cache.lines;
    },
    invalidate() {
      cache = undefined;
    },
  };
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [minutes, two] = [Math.floor(seconds / 60), (part: number) => String(part % 60).padStart(2, "0")];
  if (seconds < 60) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m${two(seconds)}s` : `${Math.floor(minutes / 60)}h${two(minutes)}m`;
}

export const dollars = (cost: number): string => `$${cost.toFixed(cost > 0 && cost < 0.01 ? 3 : 2)}`;

export type ShownStatus = Status | "needs you" | "held";

export const LOOKS: Record<ShownStatus, { mark: string; color: ThemeColor }> = {
  running: { mark: "●", color: "accent" },
  queued: { mark: "○", color: "warning" },
  "needs you": { mark: "?", color: "warning" },
  held: { mark: "◆", color: "warning" },
  completed: { mark: "✓", color: "success" },
  failed: { mark: "✗", color: "error" },
  interrupted: { mark: "■", color: "warning" },
};
