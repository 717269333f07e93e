// Searching a diff or a log. The view follows each key, as in a pager.
import { Input, matchesKey } from "@earendil-works/pi-tui";
import { type Frame, hints } from "./frame.ts";
import type { Prompt } from "./prompts.ts";

export interface Searchable {
  /** The index of the row at which the user is. */
  readonly position: number;
  /** One for each row. */
  texts(): string[];
  goTo(row: number): void;
}

/** What ↓ and ↑ look for while nothing is typed. */
let lastSought = "";

/** Case counts only if what is sought has a capital. */
function rowsWith(texts: string[], sought: string): number[] {
  const ignoresCase = sought === sought.toLowerCase();
  const holds = (text: string) => (ignoresCase ? text.toLowerCase() : text).includes(sought);
  return sought ? texts.flatMap((text, row) => (holds(text) ? [row] : [])) : [];
}

export function searchPrompt({ keys }: Frame, view: Searchable): Prompt {
  const input = new Input({ prompt: " Search: " });
  const origin = view.position;
  let found: number[] = [];
  let current = origin;

  /** It wraps around. */
  function seek(from: number, by: 1 | -1): void {
    found = rowsWith(view.texts(), input.getValue());
    const ahead = by > 0 ? found : found.toReversed();
    current = ahead.find((row) => (row - from) * by >= 0) ?? ahead[0] ?? origin;
    view.goTo(current);
  }

  function step(by: 1 | -1): void {
    if (input.getValue() === "") input.handleInput(lastSought);
    seek(current + by, by);
  }

  return {
    handleInput(data, close) {
      const typed = input.getValue();
      input.onSubmit = () => {
        lastSought = typed || lastSought;
        close();
      };
      input.onEscape = () => {
        view.goTo(origin);
        close();
      };
      if (keys.matches(data, "tui.select.down") || matchesKey(data, "tab")) step(1);
      else if (keys.matches(data, "tui.select.up")) step(-1);
      else {
        input.handleInput(data);
        if (input.getValue() !== typed) seek(origin, 1);
      }
    },
    render(theme, width, focused) {
      input.focused = focused;
      const count = found.length > 0 ? `${found.indexOf(current) + 1} of ${found.length}` : "no match";
      return [
        ...input.render(width),
        ...hints(theme, width, [
          ["↓↑", input.getValue() ? count : "the last search"],
          ["enter", "stay here"],
          ["esc", "go back"],
        ]),
      ];
    },
  };
}
