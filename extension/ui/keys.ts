// A screen's keys are one table. It says what each does, which the footer names, and what `?` lists.
import { type Keybinding, type KeyId, matchesKey } from "@earendil-works/pi-tui";
import type { Frame, Hint } from "./frame.ts";

/** The headings under `?`, in their order. */
export const GROUPS = ["Review", "Land", "Agent", "Move"] as const;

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
  /** For a key that does the work of another: that key's label under `?`, if any fits the selection. */
  standsFor?(screen: Screen): string | undefined;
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

const labelled = <Screen>(table: Key<Screen>[], label: string | undefined) =>
  table.find(({ help }) => help && help[0] === label);

/** The key for the obvious next step. `choose` gives the label of the key whose work that is. */
export function nextStepKey<Screen>(
  table: () => Key<Screen>[],
  choose: (screen: Screen) => string | undefined,
): Key<Screen> {
  return {
    keys: ["g"],
    group: "Review",
    help: ["g", "go on with the next step"],
    standsFor: choose,
    run(screen) {
      const next = labelled(table(), choose(screen));
      if (!next) throw new Error("Nothing here waits for you.");
      next.run(screen);
    },
  };
}

/** The next step first, and then in the table's order, which has the most useful first. */
export function hintsFor<Screen>(table: Key<Screen>[], screen: Screen): Hint[] {
  const standIn = table.find(({ standsFor }) => standsFor);
  const next = labelled(table, standIn?.standsFor?.(screen));
  return [...(next ? [next] : []), ...table.filter((key) => key !== next)].flatMap((key): Hint[] => {
    const does = key.hint?.(screen);
    if (!key.help || !does) return [];
    return [[key === next ? `${standIn?.help?.[0]}/${key.help[0]}` : key.help[0], does]];
  });
}
