// Draws one row of a diff.
import { stripVTControlCharacters } from "node:util";
import { renderDiff, type Theme } from "@earendil-works/pi-coding-agent";
import { visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { oneLine, plain } from "../../host/text.ts";
import type { DiffFile, DiffLine } from "../../protocol.ts";
import { fit } from "../text.ts";
import { placeKey, placeName, type Review } from "./review.ts";
import type { Row } from "./rows.ts";

/** Comparing the words of longer lines would hold up a key. */
const LONGEST_COMPARED = 400;
const LOOKS = {
  added: { sign: "+", color: "toolDiffAdded" },
  removed: { sign: "-", color: "toolDiffRemoved" },
  context: { sign: " ", color: "toolDiffContext" },
} as const;

const spaced = ({ text }: DiffLine): string => text.replaceAll("\t", "   ");
const wrap = (text: string, width: number): string[] => wrapTextWithAnsi(text, Math.max(width, 1));

/** Marking the words that differ helps only in lines that have much in common. */
function areAlike(one: string, other: string): boolean {
  const [words, others] = [one.match(/\w+|\S/g) ?? [], new Set(other.match(/\w+|\S/g))];
  return 2 * words.filter((word) => others.has(word)).length >= Math.min(words.length, others.size);
}

/** The line's code as Pi draws it, with the words that differ from its partner's marked. */
function withChangedWords(line: DiffLine, partner: DiffLine): string | undefined {
  const [before, after] = line.kind === "removed" ? [spaced(line), spaced(partner)] : [spaced(partner), spaced(line)];
  if (before.length + after.length > 2 * LONGEST_COMPARED || !areAlike(before, after)) return undefined;
  const drawn = renderDiff(`-0 ${before}\n+0 ${after}`).split("\n")[line.kind === "removed" ? 0 : 1];
  const code = drawn?.replace(`${LOOKS[line.kind].sign}0 `, "");
  // Pi gives both lines the new line's spaces, which would hide a change of those.
  return code !== undefined && stripVTControlCharacters(code) === spaced(line) ? code : undefined;
}

function codeLines({ line, partner, digits }: Extract<Row, { kind: "line" }>, theme: Theme, width: number): string[] {
  const { sign, color } = LOOKS[line.kind];
  const code = (partner && withChangedWords(line, partner)) ?? theme.fg(color, spaced(line));
  const gutter = theme.fg(color, `${sign}${String(line.number).padStart(digits)} `);
  return wrap(code, width - digits - 2).map((part, at) => (at === 0 ? gutter : " ".repeat(digits + 2)) + part);
}

function fileLine(file: DiffFile, isHeader: boolean, review: Review, theme: Theme, width: number): string {
  const name = oneLine([file.renamedFrom, file.path].filter(Boolean).join(" → "));
  const isLeftOut = review.leftOut.has(file.path);
  const facts = [
    file.added > 0 && theme.fg("toolDiffAdded", `+${file.added}`),
    file.removed > 0 && theme.fg("toolDiffRemoved", `-${file.removed}`),
    file.notes.length > 0 && theme.fg("muted", file.notes.join(", ")),
    isLeftOut && theme.fg("warning", "left out"),
  ];
  const tail = ` ${facts.filter(Boolean).join(" ")}`;
  const room = Math.max(width - visibleWidth(tail), 8);
  // A path is known by its end.
  const shown = fit(visibleWidth(name) > room ? `…${name.slice(1 - room).toWellFormed()}` : name, room);
  return theme.fg(isLeftOut ? "dim" : "toolTitle", isHeader ? theme.bold(shown) : shown) + tail;
}

export function paint(row: Row, review: Review, theme: Theme, width: number): string[] {
  const comment = (key: string, label = "") => {
    const text = review.comments.get(key)?.text;
    const lines = text === undefined ? [] : wrap(plain(label + text).replaceAll("\t", "   "), width - 2);
    return lines.map((line) => theme.fg("warning", `┃ ${line}`));
  };
  switch (row.kind) {
    case "text":
      return wrap(oneLine(row.text), width).map((line) => theme.fg(row.tone ?? "muted", line));
    case "comment":
      return comment(placeKey(row.comment), `${placeName(row.comment)}: `);
    case "leftOut": {
      const { path, number, added, removed } = row.lines;
      const changed = [...added.map((text) => `+${text}`), ...removed.map((text) => `-${text}`)];
      const count = changed.length > 1 ? ` ${changed.length} lines` : "";
      const what = theme.fg("dim", oneLine(`${path}:${number} ${changed[0]}`));
      return [fit(`${theme.fg("warning", `left out${count}`)} ${what}`, width)];
    }
    case "listed":
      return [fileLine(row.file, false, review, theme, width)];
    case "header": {
      const title = `${theme.fg("dim", "──")} ${fileLine(row.file, true, review, theme, width - 3)}`;
      return [title, ...comment(placeKey({ path: row.file.path }))];
    }
    case "hunk":
      return [theme.fg("dim", `⋯ ${oneLine(row.heading)}`)];
    case "line":
      return [...codeLines(row, theme, width), ...comment(placeKey({ path: row.file.path, line: row.line }))];
  }
}
