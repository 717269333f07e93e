// In an agent that the user has opened: says whose conversation this is, and how to leave it.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export function showTakenOver(pi: ExtensionAPI, name: string): void {
  pi.on("session_start", (_event, { ui }) =>
    ui.setStatus("offshoot", ui.theme.fg("accent", `${name} is yours. /quit hands it back.`)),
  );
}
