// A screen's keys are one table. It says what each does, which the footer names, and what `?` lists.
import { type Keybinding, type KeyId, matchesKey } from "@earendil-works/pi-tui";
import type { Frame, Hint } from "./frame.ts";

/** The headings under `?`, in their order. */
export const GROUPS = ["Move", "Review", "Agent", "Land"] as const;

export interface Key<Screen> {
  /** One of Pi's keybindings, which the user may have changed. */
  binding?: Keybinding;
  keys?: KeyId[];
  /** Its line under `?`. Of two opposite keys, one has it. */
  help?: Hint;
  /** The heading of that line. Without one, it is "Land". */
  group?: (typeof GROUPS)[number];
  /** What the footer says if the key fits the selection. It runs either way, and can then say why it does not apply. */
  hint?(screen: Screen): string | false | undefined;
  /** What it throws is shown in the footer. */
  run(screen: Screen): void;
}

export function keyFor<Screen>(frame: Frame, table: Key<Screen>[], data: string): Key<Screen> | undefined {
  // The user's own keybindings go before our keys.
  return (
    table.find(({ binding }) => binding && frame.keys.matches(data, binding)) ??
    table.find(({ keys }) => keys?.some((key) => matchesKey(data, key)))
  );
}

/** In the table's order, which has the most useful first. */
export const hintsFor = <Screen>(table: Key<Screen>[], screen: Screen): Hint[] =>
  table.flatMap(({ help, hint }): Hint[] => {
    const does = hint?.(screen);
    return help && does ? [[help[0], does]] : [];
  });
