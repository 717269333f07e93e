// Runs inside a background fork.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { routeAsParent } from "./cache-routing.ts";
import { ParentPrefix } from "./parent-prefix.ts";
import { childRole } from "./role.ts";
import { keepCommandsInWorktree } from "./stay-in-worktree.ts";

export default function fork(pi: ExtensionAPI): void {
  const role = childRole();
  if (role?.kind !== "fork") return;
  const { tools, readOnly, cacheKey, worktree } = role;

  // The session records the tools of the parent's last request, and the parent may have changed them since.
  pi.on("before_agent_start", () => pi.setActiveTools(tools));

  // `--tools` does not bound the tools of an extension that brings its own MCP support.
  pi.on("tool_call", ({ toolName }) =>
    readOnly && !tools.includes(toolName) ? { block: true, reason: "This fork can only read." } : undefined,
  );

  if (worktree) keepCommandsInWorktree(pi, worktree);

  pi.on("session_start", (_event, ctx) => {
    routeAsParent(pi, ctx.sessionManager.getSessionId(), cacheKey);
    const prefix = new ParentPrefix(ctx);
    // Bedrock refuses a conversation with tool calls if the request declares no tools.
    const needsDeclarations = tools.length === 0 && prefix.hasToolCalls;
    // In a worktree, its own system prompt would name another working folder.
    if (worktree || needsDeclarations || (readOnly && prefix.isLong)) prefix.keepWhole(pi);
    else if (!readOnly) prefix.keepServerSections(pi);
  });
}
