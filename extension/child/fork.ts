// Runs inside a background fork.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { childRole } from "./role.ts";

export default function fork(pi: ExtensionAPI): void {
  const role = childRole();
  if (role?.kind !== "fork") return;
  const { tools, readOnly, cacheKey } = role;

  // The session records the tools of the parent's last request, and the parent may have changed them since.
  pi.on("before_agent_start", () => pi.setActiveTools(tools));

  // `--tools` does not bound the tools of an extension that brings its own MCP support.
  pi.on("tool_call", ({ toolName }) =>
    readOnly && !tools.includes(toolName) ? { block: true, reason: "This fork can only read." } : undefined,
  );

  pi.on("before_provider_request", ({ payload }) => {
    const body = payload as Record<string, unknown> | undefined;
    const key = ["prompt_cache_key", "promptCacheKey"].find((name) => body?.[name]);
    return key && { ...body, [key]: cacheKey.slice(0, 64) };
  });

  pi.on("before_provider_headers", ({ headers }, ctx) => {
    const ownId = ctx.sessionManager.getSessionId();
    for (const name of Object.keys(headers)) if (headers[name] === ownId) headers[name] = cacheKey;
  });
}
