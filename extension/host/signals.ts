// A signal to `pi -p` is a quit, but Offshoot would not hear of it: Ctrl+C ends Pi without `session_shutdown`, and
// after the other two Pi first waits for the run that Offshoot is holding.
import { isPiCommand } from "./pi-command.ts";
import type { Session } from "./session.ts";
import { messageOf } from "./text.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const INTERRUPTED = 130;

export function quitOnSignals(session: Session): void {
  // The signals of a program that embeds Pi are its own.
  if (session.ctx.hasUI || !isPiCommand()) return;
  async function quit(signal: NodeJS.Signals): Promise<void> {
    await session.close("quit").catch((error: unknown) => console.error(messageOf(error)));
    if (signal === "SIGINT") process.exit(INTERRUPTED);
  }
  for (const signal of SIGNALS) process.on(signal, quit);
  // Not at once: a library that listens after us ends the process if it finds itself alone.
  session.onClose(() => setImmediate(() => SIGNALS.map((signal) => process.off(signal, quit))));
}
