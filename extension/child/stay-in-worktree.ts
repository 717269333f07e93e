// Keeps a worktree agent's `edit` and `write` out of the user's checkout. A shell command is not seen.
import { join, relative } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { WorktreeBounds } from "../protocol.ts";
import { isInside, realPath, resolveToolPath } from "./paths.ts";

export function stayInWorktree(pi: ExtensionAPI, { checkout, worktree }: WorktreeBounds): void {
  pi.on("tool_call", async ({ toolName, input }, { cwd }) => {
    const { path } = input as { path?: unknown };
    if ((toolName !== "edit" && toolName !== "write") || typeof path !== "string") return undefined;
    const file = await resolveToolPath(toolName, path, cwd);
    // The worktree may itself lie in the checkout.
    if (isInside(file, worktree) || !isInside(file, checkout)) return undefined;
    const own = join(worktree, relative(realPath(checkout), file));
    const advice = isInside(realPath(own), worktree)
      ? `Use ${own}, in your worktree.`
      : "A link in your worktree leads there: replace it with a copy.";
    return { block: true, reason: `${file} is in the user's checkout, which you must not change. ${advice}` };
  });
}

/** A fork's conversation and system prompt are full of the checkout's path, so its commands are apt to use that. */
export function keepCommandsInWorktree(pi: ExtensionAPI, { checkout, worktree }: WorktreeBounds): void {
  pi.on("tool_call", ({ input }) => {
    const { command } = input as { command?: unknown };
    if (typeof command !== "string") return undefined;
    const [, ...afterEachMention] = command.replaceAll(worktree, "").split(checkout);
    if (afterEachMention.every((rest) => /^[\w.-]/.test(rest))) return undefined;
    return { block: true, reason: `${checkout} is the user's checkout. Use ${worktree}, your worktree, in its place.` };
  });
}
