// Questions in the Control Tower's footer. While one is open, it takes every key.
import { getSelectListTheme, type Theme } from "@earendil-works/pi-coding-agent";
import { Editor, Input, matchesKey } from "@earendil-works/pi-tui";
import { type Frame, footerText, hints } from "./frame.ts";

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

/** For a name, or another single line. */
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

/** Pi's own editor, which keeps the lines of what is pasted. */
export function editorPrompt(
  frame: Frame,
  label: string | (() => string),
  enterDoes: string,
  onSubmit: (text: string) => void,
  start = "",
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
        ...footerText(theme.fg("accent", typeof label === "string" ? label : label()), width),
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
