// The one dialog that a session in the shared worker can open, as Pi's RPC has it.
import { randomUUID } from "node:crypto";
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";

export class Confirmations {
  private readonly open = new Map<string, (isConfirmed: boolean) => void>();
  private readonly send: (record: object) => void;

  constructor(send: (record: object) => void) {
    this.send = send;
  }

  readonly confirm: ExtensionUIContext["confirm"] = (title, message, { signal } = {}) =>
    new Promise((resolve) => {
      if (signal?.aborted) return resolve(false);
      const id = randomUUID();
      this.open.set(id, resolve);
      signal?.addEventListener("abort", () => this.answer(id, false), { once: true });
      this.send({ type: "extension_ui_request", id, method: "confirm", title, message });
    });

  answer(id: string, isConfirmed: boolean): void {
    this.open.get(id)?.(isConfirmed);
    this.open.delete(id);
  }
}
