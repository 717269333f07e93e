// Pi expands `/template …` and `/skill:name …` only at the start of its own prompt, and exports no function for that.
// These are the rules of its manual. A test compares them with Pi's code.
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { type ExtensionAPI, stripFrontmatter } from "@earendil-works/pi-coding-agent";

/** A quoted start, if its quote is closed, and then everything up to the next space. */
const WORD = /(?:(?<quote>["'])(?<quoted>(?:\\\k<quote>|(?!\\?\k<quote>)[\s\S])*)\k<quote>|(?=\S))(?<rest>\S*)/g;
const ALL = "@|ARGUMENTS";
const PLACEHOLDER = new RegExp(
  [
    String.raw`\$(?<bare>${ALL}|\d+)`,
    String.raw`\$\{(?<braced>${ALL}|\d+):-(?<fallback>[^}]*)\}`,
    String.raw`\$\{@:(?<from>\d+)(?::(?<count>\d+))?\}`,
  ].join("|"),
  "g",
);

type Groups = Partial<Record<string, string>>;

function wordsOf(text: string): string[] {
  return [...text.matchAll(WORD)].map((match) => {
    const { quote, quoted = "", rest = "" }: Groups = match.groups ?? {};
    return (quote ? quoted.replaceAll(`\\${quote}`, quote) : "") + rest;
  });
}

export function fillTemplate(template: string, args: string): string {
  const words = wordsOf(args);
  const named = (name: string) => (/^\d/.test(name) ? (words[Number(name) - 1] ?? "") : words.join(" "));
  return template.replace(PLACEHOLDER, (...match) => {
    const { bare, braced, fallback = "", from, count }: Groups = match.at(-1);
    if (bare) return named(bare);
    if (braced) return named(braced) || fallback;
    const start = Math.max(Number(from) - 1, 0);
    return words.slice(start, count ? start + Number(count) : undefined).join(" ");
  });
}

/** Text that names no template or skill of this Pi stays as it is. */
export function expandTyped(pi: ExtensionAPI, text: string): string {
  const [, name, args = ""] = /^\/(\S+)\s*([\s\S]*)$/.exec(text) ?? [];
  const command = name && pi.getCommands().find((one) => one.name === name && one.source !== "extension");
  if (!command) return text;
  const { path } = command.sourceInfo;
  const body = stripFrontmatter(readFileSync(path, "utf8"));
  if (command.source === "prompt") return fillTemplate(body, args);
  const head = `<skill name="${command.name.replace(/^skill:/, "")}" location="${path}">`;
  return `${head}\nReferences are relative to ${dirname(path)}.\n\n${body.trim()}\n</skill>\n\n${args}`.trim();
}
