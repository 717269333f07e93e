// Whose keys they are. A dialog that nobody asked for may open only while the user is not using the keyboard,
// and has to give way as soon as a key turns out to be meant for the editor.
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { type Component, getKeybindings, isKeyRelease, parseKey, type TUI } from "@earendil-works/pi-tui";

/** A pause shorter than this is part of typing. */
export const QUIET_MS = 1500;
/** A key that comes sooner after a dialog has appeared was already on its way. */
const REACTION_MS = 700;
const PASTE_START = "\x1b[200~";

/** False for what the terminal reports by itself, such as focus and the mouse. */
export const isKeystroke = (data: string): boolean =>
  !isKeyRelease(data) && (!data.startsWith("\x1b") || data.startsWith(PASTE_START) || parseKey(data) !== undefined);

/** Pi hands its screen only to those who draw on it. */
function focusedComponent(ui: ExtensionUIContext): Component | null | undefined {
  let screen: (TUI & { getFocusedComponent?(): Component | null }) | undefined;
  ui.setWidget("offshoot-focus", (tui) => {
    screen = tui;
    return { render: () => [], invalidate() {} };
  });
  ui.setWidget("offshoot-focus", undefined);
  return screen?.getFocusedComponent?.();
}

/** False while there is a draft, and while a menu, a dialog or a screen has the keys. */
export const isAtEmptyEditor = (ui: ExtensionUIContext): boolean =>
  ui.getEditorText() === "" && "getText" in (focusedComponent(ui) ?? {});

/** For the first key after a list of choices has opened by itself. */
export function isMeantForChoices(data: string, shownForMs: number): boolean {
  const keys = getKeybindings();
  // This one answers nothing, and does nothing in an empty editor.
  if (keys.matches(data, "tui.select.down")) return true;
  const others = ["tui.select.confirm", "tui.select.up", "tui.select.cancel"] as const;
  return shownForMs >= REACTION_MS && others.some((key) => keys.matches(data, key));
}
