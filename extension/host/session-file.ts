// Reads a session file, in the format that Pi documents. Pi's own reader may write to a file that another Pi is using.
import { existsSync, readFileSync } from "node:fs";
import type { FileEntry } from "@earendil-works/pi-coding-agent";

/** As in Pi, a line that a crash has cut short, or that is still being written, is no entry. */
export function parseEntries(lines: string[]): FileEntry[] {
  return lines.flatMap((line) => {
    try {
      const entry = JSON.parse(line) as FileEntry | null;
      return entry?.type ? [entry] : [];
    } catch {
      return [];
    }
  });
}

export function readEntries(file: string): FileEntry[] {
  return existsSync(file) ? parseEntries(readFileSync(file, "utf8").split("\n")) : [];
}
