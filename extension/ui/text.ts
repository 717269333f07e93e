// Lines, figures and marks for the terminal.
import type { ThemeColor } from "@earendil-works/pi-coding-agent";
import { type Component, truncateToWidth } from "@earendil-works/pi-tui";
import { isActive } from "../link/roster.ts";
import { type AgentView, type Check, MESSAGE_HEADING, type Status } from "../protocol.ts";

/** Pi crashes on a line that is wider than the terminal. */
export const fit = (line: string, width: number, pad = false): string =>
  truncateToWidth(line.replaceAll("\t", "   "), Math.max(width, 0), "…", pad);

/** A component whose lines are made afresh for each width and each `version`, and cut to that width. */
export function lines(make: (width: number) => readonly string[], version = (): unknown => 0): Component {
  let cache: { width: number; version: unknown; lines: string[] } | undefined;
  return {
    render(width) {
      const now = version();
      if (cache?.width !== width || cache.version !== now)
        cache = { width, version: now, lines: make(width).map((line) => fit(line, width)) };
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

export const percent = (share: number): string => `${Math.floor(share * 100)}%`;

/** In local time, such as `2026-03-09 14:05`. */
export function dateAndTime(ms: number): string {
  const local = new Date(ms - new Date(ms).getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 16).replace("T", " ");
}

/** A heading, a line that is bold and ends no sentence, a rule, or a code fence. */
const SCAFFOLDING = /^\s*(#{1,6}\s.*|\*\*[^*]{0,40}[^*.!?]\*\*:?|[-=*_]{3,}|```\w*)?\s*$/;

/** An answer without its commit message and the lines that say nothing in a preview, unless those are all that it has. */
export function gist(answer: string): string {
  const [report = ""] = answer.split(`\n${MESSAGE_HEADING}`);
  const telling = report.split("\n").filter((line) => !SCAFFOLDING.test(line));
  return telling.join("\n") || answer;
}

/** Opens a child's dialog that waits. At any other time the key is left to Pi. */
export const DIALOG_KEY = "alt+a";

export type ShownStatus = Status | "needs you" | "held" | "asks" | "check failed" | "taken over";

/** A run that ended with a question, or with a failed check, is "completed" all the same. */
export function shownStatus(status: Status, run: Partial<Pick<AgentView, "question" | "check">>): ShownStatus {
  if (status !== "completed") return status;
  if (typeof run.question === "string") return "asks";
  return run.check?.passed === false ? "check failed" : status;
}

export const hasWaitingChanges = (agent: AgentView): boolean => !isActive(agent) && agent.changes?.state === "waiting";

/** By the user, the model or a shell. */
export const isBeingLanded = (agent: AgentView): boolean => !isActive(agent) && agent.activity !== "";

export const hasDiff = (agent: AgentView): boolean => agent.changes !== null || (agent.hasWorktree && isActive(agent));

/** It passed perhaps on other code than the worktree's, or perhaps only because tests were weakened. */
export const isDoubtful = (check: Check | null | undefined): boolean =>
  Boolean(check?.caveats ?? check?.changedTests?.length);

/** For a check that has passed. It is short, since a row has little room. */
export function passedWords({ caveats, changedTests = [] }: Check): string {
  if (changedTests.length > 0) return `passed after changing ${changedTests.join(", ")}`;
  if (caveats?.some(({ kind }) => kind === "flaky")) return "passed, flaky";
  return caveats ? "passed, with doubts" : "passed";
}

export function checkFact(check: Check): string {
  const { command, passed, exitCode, attempts, startFails } = check;
  const how = exitCode === null ? "no exit code" : `exit code ${exitCode}`;
  const attempt = attempts > 1 ? ` on attempt ${attempts}` : "";
  const start = startFails === undefined ? "" : `; its starting point ${startFails ? "fails too" : "passes"}`;
  const ignored = check.passesOnlyWith?.join(", ");
  const inWorktree = ignored === undefined ? "" : `; it passes only in its worktree${ignored && `, with ${ignored}`}`;
  return `${command} ${passed ? passedWords(check) : `failed (${how})`}${attempt}${start}${inWorktree}`;
}

export const LOOKS: Record<ShownStatus, { mark: string; color: ThemeColor }> = {
  running: { mark: "●", color: "accent" },
  queued: { mark: "○", color: "warning" },
  "needs you": { mark: "?", color: "warning" },
  asks: { mark: "?", color: "warning" },
  "check failed": { mark: "✗", color: "error" },
  "taken over": { mark: "◇", color: "accent" },
  held: { mark: "◆", color: "warning" },
  completed: { mark: "✓", color: "success" },
  failed: { mark: "✗", color: "error" },
  interrupted: { mark: "■", color: "warning" },
};
