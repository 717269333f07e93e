// Text that is safe to show. Everything from a child, a model or a file passes through `plain` first.
import { stripVTControlCharacters } from "node:util";

export const plain = (text: string): string =>
  stripVTControlCharacters(text)
    .replace(/\r\n?|[\u0085\u2028\u2029]/g, "\n")
    .replace(/[^\P{Cc}\n\t]/gu, "")
    .toWellFormed();

export const oneLine = (text: string): string => plain(text).replace(/\s+/g, " ").trim();

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
