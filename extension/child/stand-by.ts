// Runs first in a child that was started before the call for it was allowed. Pi starts its extensions one after the
// other, and MCP servers with them, so none starts while this one waits.
import { once } from "node:events";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { rehearse } from "./rehearse.ts";

async function rehearseRequest({ model, modelRegistry }: ExtensionContext): Promise<void> {
  // An extension's own code might send the rehearsal anywhere.
  if (!model || modelRegistry.getRegisteredProviderConfig(model.provider)?.streamSimple) return;
  const messages = [{ role: "user" as const, content: "-", timestamp: 0 }];
  await rehearse((stream) => stream(model, { messages }).result());
}

/** Pi does not read its commands yet, and they stay in the stream for it. */
async function firstCommand(): Promise<void> {
  await once(process.stdin, "readable");
  // The stream has ended: the supervisor is gone, or has no use for this child.
  if (process.stdin.readableLength === 0) process.exit(0);
}

export default function standBy(pi: ExtensionAPI): void {
  pi.on("session_start", async ({ reason }, ctx) => {
    if (reason !== "startup") return;
    await rehearseRequest(ctx);
    await firstCommand();
  });
}
