// What `?` shows: a screen's keys in groups, in columns, and in pages if those do not fit.
import { matchesKey } from "@earendil-works/pi-tui";
import { type Frame, type Hint, hints, rule } from "./frame.ts";
import { GROUPS, type Key } from "./keys.ts";
import type { Prompt } from "./prompts.ts";
import { fit } from "./text.ts";

const COLUMN_WIDTH = 39;
const KEY_WIDTH = 6;
/** Above the list stay a title, a row and a rule, and below it a hint and a rule. */
const OTHER_ROWS = 6;

function chunks<T>(all: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(all.length / size) }, (_, at) => all.slice(at * size, (at + 1) * size));
}

/** A group is split only if it is higher than a column. */
function packed(groups: string[][], height: number): string[][] {
  const columns: string[][] = [];
  for (const part of groups.flatMap((group) => chunks(group, height))) {
    const last = columns.at(-1);
    if (last && last.length + part.length <= height) last.push(...part);
    else columns.push(part);
  }
  return columns;
}

/** The lowest columns that fit on one page. If none do, the highest. */
function pagesOf(groups: string[][], across: number, mostHeight: number): string[][][] {
  let height = Math.min(mostHeight, Math.max(...groups.map(({ length }) => length)));
  while (height < mostHeight && packed(groups, height).length > across) height++;
  return chunks(packed(groups, height), across);
}

export function keyList<Screen>(frame: Frame, table: Key<Screen>[]): Prompt {
  let page = 0;
  let pageCount = 1;
  return {
    handleInput(data, close) {
      page++;
      if (page >= pageCount || !matchesKey(data, "space")) close();
    },
    render(theme, width) {
      const groups = GROUPS.map((title) => {
        const all = table.flatMap(({ help, group = "Land" }) => (help && group === title ? [help] : []));
        const lines = all.map(([key, does]) => `  ${theme.fg("accent", key.padEnd(KEY_WIDTH))}${does}`);
        return lines.length > 0 ? [` ${theme.bold(title)}`, ...lines] : [];
      });
      const across = Math.max(1, Math.floor(width / COLUMN_WIDTH));
      const pages = pagesOf(groups, across, Math.max(1, frame.height() - OTHER_ROWS));
      pageCount = pages.length;
      const columns = pages[Math.min(page, pageCount - 1)] ?? [];
      const line = (_: unknown, row: number) =>
        columns.map((column) => fit(column[row] ?? "", Math.floor(width / across), true)).join("");
      const more: Hint[] = page + 1 < pageCount ? [["space", "more keys"]] : [];
      return [
        rule(theme, width, "Keys"),
        ...Array.from({ length: Math.max(...columns.map(({ length }) => length)) }, line),
        ...hints(theme, width, [...more, ["esc", "back"]]),
      ];
    },
  };
}
