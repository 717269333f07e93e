// Keeps a worktree agent's `edit` and `write` out of the user's checkout. A shell command is not seen.
import { join, relative } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { WorktreeBounds } from "../protocol.ts";
import { isInside, resolveToolPath } from "./paths.ts";

export function stayInWorktree(pi: ExtensionAPI, { checkout, worktree }: WorktreeBounds): void {
  pi.on("tool_call", ({ toolName, input }, { cwd }) => {
    const { path } = input as { path?: unknown };
    if ((toolName !== "edit" && toolName !== "write") || typeof path !== "string") return undefined;
    const file = resolveToolPath(path, cwd);
    // The worktree may itself lie in the checkout.
    if (isInside(file, worktree) || !isInside(file, checkout)) return undefined;
    const own = join(worktree, relative(resolveToolPath(checkout, cwd), file));
    const advice = isInside(resolveToolPath(own, cwd), worktree)
      ? `Use ${own}, in your worktree.`
      : "A link in your worktree leads there: replace it with a copy.";
    return { block: true, reason: `${file} is in the user's checkout, which you must not change. ${advice}` };
  });
}
