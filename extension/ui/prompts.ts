// Questions in the Control Tower's footer. While one is open, it takes every key.
import { getSelectListTheme, type Theme } from "@earendil-works/pi-coding-agent";
import { Editor, Input, matchesKey } from "@earendil-works/pi-tui";
import { type Frame, footerText, type Hint, hints, rule } from "./frame.ts";
import { fit } from "./text.ts";

const HELP_COLUMN = 39;
const HELP_KEY = 6;

export interface Prompt {
  /** Calls `close` once it has its answer. */
  handleInput(data: string, close: () => void): void;
  render(theme: Theme, width: number, focused: boolean): string[];
}

export function confirmation(question: () => string, yesDoes: string, onYes: () => void): Prompt {
  return {
    handleInput(data, close) {
      close();
      if (matchesKey(data, "y") || matchesKey(data, "shift+y")) onYes();
    },
    render: (theme, width) => [
      ...footerText(theme.fg("warning", question()), width),
      ...hints(theme, width, [
        ["y", yesDoes],
        ["any other key", "cancel"],
      ]),
    ],
  };
}

/** Keeps its text, so that it can be asked again. */
export function textPrompt(
  label: () => string,
  enterDoes: string,
  onSubmit: (text: string) => void,
  start = "",
): Prompt {
  const input = new Input();
  input.handleInput(start);
  return {
    handleInput(data, close) {
      input.onEscape = close;
      input.onSubmit = (text) => {
        close();
        onSubmit(text);
      };
      input.handleInput(data);
    },
    render(theme, width, focused) {
      input.focused = focused;
      return [
        ...footerText(theme.fg("accent", label()), width),
        ...input.render(width),
        ...hints(theme, width, [
          ["enter", enterDoes],
          ["esc", "cancel"],
        ]),
      ];
    },
  };
}

/** Reports its text at every key. Enter keeps that text, and Esc drops it. */
export function livePrompt(label: string, start: string, onText: (text: string) => void): Prompt {
  const input = new Input({ prompt: ` ${label} ` });
  input.handleInput(start);
  return {
    handleInput(data, close) {
      input.onSubmit = close;
      input.onEscape = () => {
        input.setValue("");
        close();
      };
      input.handleInput(data);
      onText(input.getValue());
    },
    render(theme, width, focused) {
      input.focused = focused;
      return [
        ...input.render(width),
        ...hints(theme, width, [
          ["enter", "keep"],
          ["esc", "clear"],
        ]),
      ];
    },
  };
}

/** For a text of several lines. */
export function editorPrompt(
  frame: Frame,
  label: string,
  enterDoes: string,
  onSubmit: (text: string) => void,
  start: string,
): Prompt {
  const borderColor = (text: string) => frame.theme.fg("border", text);
  const editor = new Editor(frame.tui, { borderColor, selectList: getSelectListTheme() }, { paddingX: 1 });
  editor.setText(start);
  return {
    handleInput(data, close) {
      editor.onSubmit = (text) => {
        close();
        onSubmit(text);
      };
      if (frame.keys.matches(data, "tui.select.cancel")) close();
      else editor.handleInput(data);
    },
    render(theme, width, focused) {
      editor.focused = focused;
      return [
        ...footerText(theme.fg("accent", label), width),
        ...editor.render(width),
        ...hints(theme, width, [
          ["enter", enterDoes],
          ["ctrl+j", "new line"],
          ["esc", "cancel"],
        ]),
      ];
    },
  };
}

/** Every key of a screen, in columns, and in pages if those do not fit. */
export function keyList(frame: Frame, all: Hint[]): Prompt {
  let first = 0;
  let shown = all.length;
  return {
    handleInput(data, close) {
      first += shown;
      if (first >= all.length || !matchesKey(data, "space")) close();
    },
    render(theme, width) {
      const columns = Math.max(1, Math.floor(width / HELP_COLUMN));
      // Above it stay a title, a row and a rule, and below it a hint and a rule.
      const page = all.slice(first, first + columns * Math.max(1, frame.height() - 6));
      shown = page.length;
      const height = Math.ceil(shown / columns);
      const cell = ([key, does]: Hint) =>
        fit(` ${theme.fg("accent", key.padEnd(HELP_KEY))}${does}`, Math.floor(width / columns), true);
      const line = (_: unknown, row: number) => page.filter((_, at) => at % height === row).map(cell);
      const more: Hint[] = first + shown < all.length ? [["space", "more keys"]] : [];
      return [
        rule(theme, width, "Keys"),
        ...Array.from({ length: height }, line).map((cells) => cells.join("")),
        ...hints(theme, width, [...more, ["esc", "back"]]),
      ];
    },
  };
}
