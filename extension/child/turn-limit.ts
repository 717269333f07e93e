// From outside, a stop would come only after the request that passes the limit had been made, and paid for.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export function enforceTurnLimit(pi: ExtensionAPI, limit: number): void {
  let turns = 0;
  pi.on("message_end", ({ message }) => {
    if (message.role === "assistant" && message.stopReason !== "error" && message.stopReason !== "aborted") turns++;
  });
  pi.on("turn_start", (_event, ctx) => {
    if (turns >= limit) ctx.abort();
  });
}
