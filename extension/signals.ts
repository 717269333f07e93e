// A signal to `pi -p` is a quit, but Offshoot would not hear of it: Ctrl+C ends Pi without `session_shutdown`, and
// after the other two Pi first waits for the run that Offshoot is holding.
import { messageOf } from "./binary.ts";
import type { Parent } from "./parent.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const INTERRUPTED = 130;

export function quitOnSignals(parent: Parent): void {
  async function quit(signal: NodeJS.Signals): Promise<void> {
    await parent.close("quit").catch((error: unknown) => console.error(messageOf(error)));
    if (signal === "SIGINT") process.exit(INTERRUPTED);
  }
  for (const signal of SIGNALS) process.on(signal, quit);
  parent.observers.add(() => {
    // Not at once: a library that listens after us ends the process if it finds itself alone.
    if (parent.closed) setImmediate(() => SIGNALS.map((signal) => process.off(signal, quit)));
  });
}
