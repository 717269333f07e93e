// What the parent's session already holds. The session is the only proof of delivery: Pi confirms nothing.
import { existsSync, readFileSync } from "node:fs";
import { type ExtensionContext, type FileEntry, parseSessionEntries } from "@earendil-works/pi-coding-agent";
import type { ResultCard } from "../protocol.ts";
import type { Batch } from "./state.ts";

type SessionReader = ExtensionContext["sessionManager"];

// These are stored in users' sessions, and stay as they are.
export const RESULT_TYPE = "offshoot-result";
export const USAGE_KIND = "offshoot";
export interface ResultDetails {
  offshootResults: ResultCard[];
}

interface ResultMessage {
  customType: string;
  content: string;
  display: true;
  details: ResultDetails;
}

export const resultDetails = (results: ResultCard[]): ResultDetails => ({ offshootResults: results });

export function resultMessage({ text, results }: Batch): ResultMessage {
  return { customType: RESULT_TYPE, content: text, display: true, details: resultDetails(results) };
}

export const cardsIn = (details: unknown): ResultCard[] => (details as Partial<ResultDetails>)?.offshootResults ?? [];

export const usageNote = (name: string, run: string): string => `${name} ${run}`;

export interface Recorded {
  /** Run ids. */
  results: Set<string>;
  usageNotes: Set<string>;
}

function detailsOf(entry: FileEntry): unknown {
  if (entry.type === "custom_message") return entry.details;
  if (entry.type === "custom") return entry.data;
  return entry.type === "message" && entry.message.role === "toolResult" ? entry.message.details : undefined;
}

export const cardsOf = (entry: FileEntry): ResultCard[] => cardsIn(detailsOf(entry));

export class Ledger {
  private readonly session: SessionReader;
  /** Entries of the file that another Pi may have written, and that this one then does not have in memory. */
  private foreign: FileEntry[] = [];

  constructor(session: SessionReader) {
    this.session = session;
  }

  readFile(): void {
    const file = this.session.getSessionFile();
    if (!file || !existsSync(file)) return;
    const lines = readFileSync(file, "utf8").split("\n");
    this.foreign = parseSessionEntries(lines.filter((line) => line.includes('"offshoot')).join("\n"));
  }

  recorded(): Recorded {
    const recorded: Recorded = { results: new Set(), usageNotes: new Set() };
    for (const entry of [...this.session.getEntries(), ...this.foreign]) {
      if (entry.type === "usage" && entry.kind === USAGE_KIND) recorded.usageNotes.add(entry.note ?? "");
      for (const { run } of cardsIn(detailsOf(entry))) recorded.results.add(run);
    }
    return recorded;
  }

  /** Pi writes no file until the conversation has begun, and none at all with --no-session. */
  isSaved(): boolean {
    const file = this.session.getSessionFile();
    return !file || existsSync(file);
  }
}

/** Tells whether a request with these anchors was made on the active branch. Compaction keeps the branch. */
export function branchTest(session: SessionReader): (anchors: string[]) => boolean {
  const branch = new Set(session.getBranch().map(({ id }) => id));
  return (anchors) => anchors.length === 0 || anchors.some((id) => branch.has(id));
}
