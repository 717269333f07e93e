// What the parent's session already holds. The session is the only proof of delivery: Pi confirms nothing.
import { closeSync, existsSync, fstatSync, openSync, readSync } from "node:fs";
import { contentText } from "@earendil-works/pi-ai";
import type { ExtensionContext, FileEntry } from "@earendil-works/pi-coding-agent";
import { parseEntries } from "../host/session-file.ts";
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

/** Nothing inside an envelope can open or close one. */
const ENVELOPE = /<agent_result [^>]*>.*?<\/agent_result>/gs;

/** The results that this entry gave the model, each with its envelope. */
function toldIn(entry: FileEntry): { card: ResultCard; envelope: string }[] {
  const cards = cardsIn(detailsOf(entry));
  const message = entry.type === "message" ? entry.message : entry;
  if (cards.length === 0 || !("content" in message)) return [];
  const envelopes = contentText(message.content).match(ENVELOPE) ?? [];
  // Another extension may have rewritten a tool's result, and then the model never had these.
  return envelopes.length === cards.length ? cards.map((card, at) => ({ card, envelope: envelopes[at] ?? "" })) : [];
}

export class Ledger {
  private readonly session: SessionReader;
  /** Entries of the file that another Pi may have written, and that this one then does not have in memory. */
  private foreign: FileEntry[] = [];
  private bytesRead = 0;
  /** Most events ask again before anything has changed. */
  private lacking: { state: string; batches: Batch[] } | undefined;

  constructor(session: SessionReader) {
    this.session = session;
  }

  /** Reads what has been added since the last time. */
  readFile(): void {
    const file = this.session.getSessionFile();
    if (!file || !existsSync(file)) return;
    const descriptor = openSync(file, "r");
    try {
      const { size } = fstatSync(descriptor);
      if (size < this.bytesRead) [this.foreign, this.bytesRead] = [[], 0];
      const added = Buffer.alloc(size - this.bytesRead);
      readSync(descriptor, added, { position: this.bytesRead });
      const wholeLines = added.subarray(0, added.lastIndexOf("\n") + 1);
      this.bytesRead += wholeLines.length;
      const ours = wholeLines
        .toString()
        .split("\n")
        .filter((line) => line.includes('"offshoot'));
      const isForeign = (entry: FileEntry) => !this.session.getEntry(entry.id);
      this.foreign.push(...parseEntries(ours).filter(isForeign));
    } finally {
      closeSync(descriptor);
    }
  }

  /** Results that were asked for on the active branch, and that only other branches hold. In their own messages. */
  onlyElsewhere(): Batch[] {
    const state = `${this.session.getLeafId()} ${this.foreign.length}`;
    if (this.lacking?.state !== state) this.lacking = { state, batches: this.findOnlyElsewhere() };
    return this.lacking.batches;
  }

  private findOnlyElsewhere(): Batch[] {
    const branch = this.session.getBranch();
    const ids = new Set(branch.map(({ id }) => id));
    const present = new Set(branch.flatMap((entry) => cardsIn(detailsOf(entry))).map(({ run }) => run));
    const batches: Batch[] = [];
    for (const entry of [...this.session.getEntries(), ...this.foreign]) {
      if (ids.has(entry.id)) continue;
      const lacking = toldIn(entry).filter(
        ({ card }) => !present.has(card.run) && card.anchors?.some((id) => ids.has(id)),
      );
      if (lacking.length === 0) continue;
      for (const { card } of lacking) present.add(card.run);
      batches.push({
        text: lacking.map(({ envelope }) => envelope).join("\n"),
        results: lacking.map(({ card }) => card),
      });
    }
    return batches;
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
