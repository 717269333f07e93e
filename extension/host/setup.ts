// What this Pi has loaded, for an agent to inherit.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Args, getAgentDir } from "@earendil-works/pi-coding-agent";
import type { ParentSetup } from "../protocol.ts";
import { extensionFlags } from "./loading-flags.ts";
import { piArguments } from "./pi-command.ts";
import type { Session } from "./session.ts";

const MCP_RESOURCE_TOOLS = ["list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"];

/** Whether Pi's own MCP support is on, and has servers to connect. */
function hasMcp({ pi, ctx, trust }: Session): boolean {
  if (!pi.getCommands().some(({ sourceInfo }) => sourceInfo.path === "builtin:mcp")) return false;
  const folders = trust === "given" ? [getAgentDir(), join(ctx.cwd, ".pi")] : [getAgentDir()];
  return folders.some((folder) => existsSync(join(folder, "mcp.json"))) || pi.getMcpServers().length > 0;
}

/** Patterns, since a server may still be connecting. */
function mcpTools({ tools = [], noTools }: Args): string[] {
  if (noTools) return [];
  const isAllowlist = tools.some((entry) => !/^[+-]/.test(entry));
  return isAllowlist ? tools.filter((entry) => entry.startsWith("mcp__")) : ["mcp__*", ...MCP_RESOURCE_TOOLS];
}

export function describeSetup(session: Session): ParentSetup {
  const args = piArguments();
  const isMcpOn = hasMcp(session);
  const undeclared = session.pi
    .getAllTools()
    .filter(({ name, exposure }) => ["codemode", "deferred"].includes(exposure) && !name.startsWith("mcp__"));
  return {
    extensions: session.extensions,
    extensionFlags: extensionFlags(args).map((flag) => flag.replace(/=.*/s, "=")),
    hasContextFiles: !args.noContextFiles,
    hasMcp: isMcpOn,
    indirectTools: [...undeclared.map(({ name }) => name), ...(isMcpOn ? mcpTools(args) : [])],
    excludedTools: args.excludeTools ?? [],
  };
}
