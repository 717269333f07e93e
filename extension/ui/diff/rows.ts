// A diff as the rows that the cursor moves over. They are made once, so that a key costs the same in any diff.
import type { Diff, DiffFile, DiffLine, LeftOutLines } from "../../protocol.ts";
import { type Comment, type Place, placeKey } from "./review.ts";

export type Row =
  | { kind: "text"; text: string; tone?: "error" }
  /** A comment on code that this diff does not show. */
  | { kind: "comment"; comment: Comment }
  | { kind: "leftOut"; lines: LeftOutLines }
  /** In the list at the top, and above the file's lines. */
  | { kind: "listed" | "header"; file: DiffFile }
  | { kind: "hunk"; file: DiffFile; heading: string }
  /** `partner`: the line that replaces this one, or that it replaces. */
  | { kind: "line"; file: DiffFile; line: DiffLine; digits: number; partner?: DiffLine };

export const fileOf = (row: Row | undefined): DiffFile | undefined => (row && "file" in row ? row.file : undefined);

const isChanged = (row: Row | undefined): boolean => row?.kind === "line" && row.line.kind !== "context";

/** The indexes of the rows at which hunks start. Here a hunk is changed lines with no unchanged one between them. */
export const hunkStarts = (rows: Row[]): number[] =>
  [...rows.keys()].filter((at) => isChanged(rows[at]) && !isChanged(rows[at - 1]));

/** What a search finds in a row. A file is found at its lines, and not in the list as well. */
export function textOf(row: Row): string {
  if (row.kind === "line") return row.line.text;
  return row.kind === "header" ? row.file.path : "";
}

/** What a comment on this row is about. */
export function placeOf(row: Row | undefined): Place | undefined {
  if (row?.kind === "comment") return row.comment;
  const file = fileOf(row);
  return file && { path: file.path, line: row?.kind === "line" ? row.line : undefined };
}

/** Pairs the nth line of each removed block with the nth of the added block that follows it. */
function partners(lines: DiffLine[]): Map<DiffLine, DiffLine> {
  const pairs = new Map<DiffLine, DiffLine>();
  let removed: DiffLine[] = [];
  let added = 0;
  for (const line of lines) {
    if (line.kind === "context" || (line.kind === "removed" && added > 0)) [removed, added] = [[], 0];
    if (line.kind === "removed") removed.push(line);
    const before = line.kind === "added" ? removed[added++] : undefined;
    if (before) pairs.set(before, line).set(line, before);
  }
  return pairs;
}

function fileRows(file: DiffFile): Row[] {
  const highest = file.hunks.flatMap(({ lines }) => lines).reduce((most, { number }) => Math.max(most, number), 0);
  const digits = String(highest).length;
  const hunks = file.hunks.flatMap(({ heading, lines }, at): Row[] => {
    const pairs = partners(lines);
    const gap: Row[] = at > 0 || heading ? [{ kind: "hunk", file, heading }] : [];
    return [...gap, ...lines.map((line): Row => ({ kind: "line", file, line, digits, partner: pairs.get(line) }))];
  });
  return [{ kind: "header", file }, ...hunks];
}

export function rowsOf({ files, leftOut, note }: Diff, comments: Map<string, Comment>): Row[] {
  const body = files.flatMap(fileRows);
  const strays = new Map(comments);
  for (const row of comments.size > 0 ? body : []) {
    const place = placeOf(row);
    if (place) strays.delete(placeKey(place));
  }
  return [
    ...(note ? [{ kind: "text", text: note } as const] : []),
    ...[...strays.values()].map((comment): Row => ({ kind: "comment", comment })),
    ...leftOut.map((lines): Row => ({ kind: "leftOut", lines })),
    ...(files.length > 1 ? files.map((file): Row => ({ kind: "listed", file })) : []),
    ...body,
  ];
}
