// How results and Offshoot's tool calls look in the conversation.
import { type ExtensionAPI, formatSize, getMarkdownTheme, keyHint, type Theme } from "@earendil-works/pi-coding-agent";
import { Box, type Component, Markdown, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { cardsIn, RESULT_TYPE } from "../delivery/ledger.ts";
import { oneLine, plain } from "../host/text.ts";
import type { ResultCard } from "../protocol.ts";
import type { ToolRenderers } from "../tools/index.ts";
import { checkFact, dollars, duration, gist, isDoubtful, LOOKS, lines, percent, shownStatus } from "./text.ts";

const PREVIEW_LINES = 3;
const PAST = { mark: "↻", color: "muted" } as const;

const wrap = (text: string, width: number): string[] =>
  text ? wrapTextWithAnsi(plain(text).replaceAll("\t", "   "), Math.max(width, 1)) : [];

function preview(text: string, width: number, most: number): string[] {
  const start = text.slice(0, (most + 1) * width * 4);
  const all = wrap(start, width).filter((line) => line.trim());
  return all.length > most || start.length < text.length
    ? [...all.slice(0, most - 1), `${all[most - 1] ?? ""} …`]
    : all;
}

function markdown(text: string, width: number): readonly string[] {
  try {
    return new Markdown(plain(text), 0, 0, getMarkdownTheme()).render(width);
  } catch {
    // Thousands of nested quotes overflow the stack, and an exception while drawing would end Pi.
    return wrap(text, width);
  }
}

/** What has happened since a card's run ended. */
export interface Sequel {
  isResumed?: boolean;
  /** The card's pass no longer counts, so the card must not show it. */
  hasLostPass?: boolean;
  /** A sentence on what has become of the changes. */
  changes?: string | undefined;
}
type SequelOf = (card: ResultCard) => Sequel | undefined;

function cardLines(card: ResultCard, expanded: boolean, sequel: Sequel, theme: Theme, width: number): string[] {
  const status = shownStatus(card.outcome, card);
  // An answer stays true after a resume. A stop, a failure, a question and waiting changes do not.
  const isPast = sequel.isResumed && status !== "completed";
  const landed = card.changes && (sequel.isResumed ? "" : sequel.changes);
  const { mark, color } = isPast ? PAST : LOOKS[status];
  const [asks, asked] = ["waits for an answer", "asked, and has its answer"];
  const state = status === "asks" ? (isPast ? asked : asks) : isPast ? "resumed since" : status;
  const title = `${theme.fg(color, mark)} ${theme.bold(oneLine(card.name))} ${theme.fg(color, state)}`;
  const facts = theme.fg("muted", ` · ${duration(card.durationMs)} · ${dollars(card.cost)}`);
  const tinted = (tint: Parameters<Theme["fg"]>[0], text: string[]) => text.map((line) => theme.fg(tint, line));
  const warnings = card.warnings ?? [];
  const check = tinted(
    isDoubtful(card.check) ? "warning" : card.check?.passed ? "success" : color,
    wrap(card.check && !sequel.hasLostPass ? `Check: ${oneLine(checkFact(card.check))}` : "", width),
  );
  if (!expanded) {
    return [
      `${title}${facts}${theme.fg("muted", " · ")}${keyHint("app.tools.expand", "to expand")}`,
      ...(isPast ? [] : tinted(color, preview(card.cause ?? "", width, 3))),
      ...preview(card.question ?? gist(card.answer), width, PREVIEW_LINES),
      ...tinted("warning", preview(warnings.join("\n"), width, 2)),
      ...check.slice(0, 3),
      ...(isPast ? [] : tinted("muted", preview(card.failure ?? "", width, 2))),
      ...tinted("accent", preview(landed ?? card.changes ?? "", width, 2)),
    ];
  }
  const origin = [card.fork ? "fork" : "fresh agent", card.template && `template ${card.template}`, card.model];
  const notes = card.notes.map((note) => (card.changes && note.startsWith(card.changes) ? (landed ?? note) : note));
  const cached = card.cacheShare ? `${percent(card.cacheShare)} of input cached` : "";
  const size = `${formatSize(card.answerBytes)} of output${Buffer.byteLength(card.answer) < card.answerBytes ? ", cut here" : ""}`;
  return [
    title + facts,
    ...tinted(color, wrap(card.cause ?? "", width)),
    ...check,
    ...tinted("muted", wrap(card.check?.output ?? "", width)),
    ...markdown(card.answer, width),
    "",
    ...notes.flatMap((note) => tinted(warnings.includes(note) ? "warning" : "muted", wrap(note, width))),
    ...tinted("dim", wrap(`${[...origin, cached, size].filter(Boolean).join(" · ")}\n${card.sessionFile}`, width)),
  ];
}

function cards(all: ResultCard[], expanded: boolean, theme: Theme, sequelOf?: SequelOf): Component {
  return lines(
    (width) =>
      all.flatMap((card, at) => [
        ...(at > 0 ? [""] : []),
        ...cardLines(card, expanded, sequelOf?.(card) ?? {}, theme, width),
      ]),
    () => JSON.stringify(all.map((card) => sequelOf?.(card))),
  );
}

export function resultBox(details: unknown, expanded: boolean, theme: Theme, sequelOf?: SequelOf): Box {
  const box = new Box(1, 1, (text) => theme.bg("customMessageBg", text));
  box.addChild(cards(cardsIn(details), expanded, theme, sequelOf));
  return box;
}

export function registerCards(pi: ExtensionAPI, sequelOf?: SequelOf): void {
  pi.registerMessageRenderer(RESULT_TYPE, ({ details }, { expanded }, theme) =>
    resultBox(details, expanded, theme, sequelOf),
  );
  // A side answer, or a result that another extension has consumed, is for the user alone. So it is shown whole.
  pi.registerEntryRenderer(RESULT_TYPE, ({ data }, _options, theme) => {
    const box = resultBox(data, true, theme, sequelOf);
    const hint = "Only you see this. /btw --keep, or b in /subagents, shares it with the model.";
    if (cardsIn(data).some(({ outcome, fork }) => fork && outcome === "completed"))
      box.addChild(lines((width) => wrap(hint, width).map((line) => theme.fg("muted", line))));
    return box;
  });
}

export function toolRenderers(name: string, sequelOf?: SequelOf): ToolRenderers {
  return {
    renderCall(rawArgs, theme, { expanded }) {
      // While the call streams, any argument may be missing or of the wrong type.
      const args = (rawArgs ?? {}) as Record<string, unknown>;
      const words = (...values: unknown[]) => values.flat().filter((value) => typeof value === "string" && value);
      const subject = oneLine(words(args.task_name, args.target, args.targets, args.path_prefix).join(", "));
      const options = words(
        args.action,
        args.agent_type,
        args.model,
        args.thinking,
        args.worktree && "worktree",
        args.include_all && "all",
      );
      const text = words(args.message, args.task).join("");
      return lines((width) => [
        `${theme.fg("toolTitle", theme.bold(name))} ${theme.fg("accent", subject)} ${theme.fg("muted", oneLine(options.join(" · ")))}`,
        ...(expanded ? wrap(text, width) : preview(text, width, 1)).map((line) => theme.fg("toolOutput", line)),
      ]);
    },
    renderResult({ content, details }, { expanded }, theme, { isError }) {
      if (cardsIn(details).length > 0) return cards(cardsIn(details), expanded, theme, sequelOf);
      const said = content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
      const text = (details as { summary?: string } | undefined)?.summary ?? said;
      return lines((width) =>
        (expanded ? wrap(text, width) : preview(text, width, 6)).map((line) =>
          theme.fg(isError ? "error" : "muted", line),
        ),
      );
    },
  };
}
