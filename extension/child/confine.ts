// Has a worktree agent's shell and file tools follow its confinement. The policy is Rust's: see `src/confine/`.
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import {
  type BashSpawnContext,
  type BashToolOptions,
  createBashToolDefinition,
  type ExtensionAPI,
  getShellConfig,
} from "@earendil-works/pi-coding-agent";
import { type Confined, SCOPE_VARIABLE, SCRIPT_VARIABLE } from "../protocol.ts";
import { isInside, resolveToolPath } from "./paths.ts";

/** Only spares a process for output that cannot be about a denial. */
const MAY_BE_DENIAL = /denied|not permitted|EACCES|EPERM/i;

const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** A line for any `sh` that hands the script in `SCRIPT_VARIABLE` to the user's shell, confined. */
function entrance({ program }: Confined, shellPath: string | undefined): string {
  const { shell, args } = getShellConfig(shellPath);
  return `exec ${[program, "confined", "run", shell, ...args].map(quoted).join(" ")}`;
}

/** The options for a bash tool that does the same, confined. */
export function confinedBash(confined: Confined, options: BashToolOptions): BashToolOptions {
  const spawnHook = (given: BashSpawnContext): BashSpawnContext => {
    const { command, cwd, env } = options.spawnHook?.(given) ?? given;
    const variables = { [SCOPE_VARIABLE]: confined.scope, [SCRIPT_VARIABLE]: command };
    return { command: entrance(confined, options.shellPath), cwd, env: { ...env, ...variables } };
  };
  return { ...options, shellPath: "/bin/sh", spawnHook };
}

/** For a Pi of the agent's own. The shared worker makes each session's bash tool itself. */
export function confineBash(pi: ExtensionAPI, confined: Confined): void {
  let isOurs = false;
  // Not while loading, when Pi would count it as a clash with an extension that brings its own bash.
  pi.on("session_start", (_event, { cwd }) => {
    if (pi.getAllTools().find(({ name }) => name === "bash")?.sourceInfo.source !== "builtin") return;
    const { shellPath, shellCommandPrefix } = pi.getSettings();
    const active = pi.getActiveTools();
    const options = { shellPath: shellPath && resolveHome(shellPath), commandPrefix: shellCommandPrefix };
    pi.registerTool(createBashToolDefinition(cwd, confinedBash(confined, options)));
    pi.setActiveTools(active);
    isOurs = true;
  });

  // Another extension's bash stays. It may run commands on another machine, where there is nothing to confine.
  pi.on("tool_call", ({ toolName, input }) => {
    const call = input as { command?: unknown };
    if (toolName !== "bash" || isOurs || typeof call.command !== "string") return undefined;
    const variables = `${SCOPE_VARIABLE}=${quoted(confined.scope)} ${SCRIPT_VARIABLE}=${quoted(call.command)}`;
    const confinedRun = `export ${variables}; ${entrance(confined, undefined)}`;
    call.command = `if [ -x ${quoted(confined.program)} ]; then ${confinedRun}; fi\n${call.command}`;
    return undefined;
  });
}

const resolveHome = (path: string): string => path.replace(/^~(?=\/)/, () => homedir());

/** Resolves with what the agent is to be told, which is often nothing. */
function ask({ program, scope }: Confined, args: string[], cwd: string, input = ""): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { cwd, env: { ...process.env, [SCOPE_VARIABLE]: scope } };
    const child = execFile(program, ["confined", ...args], options, (error, stdout) =>
      error ? reject(error) : resolve(stdout.trim()),
    );
    // A program that has gone is reported above.
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** Refuses the writes that the shell would be denied, and explains the shell's denials. */
export function followConfinement(pi: ExtensionAPI, confined: Confined): void {
  pi.on("tool_call", async ({ toolName, input }, { cwd }) => {
    const { path } = input as { path?: unknown };
    if ((toolName !== "edit" && toolName !== "write") || typeof path !== "string") return undefined;
    const file = await resolveToolPath(toolName, path, cwd);
    if (isInside(file, cwd)) return undefined;
    const reason = await ask(confined, ["judge-write", file], cwd);
    return reason ? { block: true, reason } : undefined;
  });

  pi.on("tool_result", async ({ toolName, content, structuredContent, isError }, { cwd }) => {
    if (toolName !== "bash") return undefined;
    const output = content.map((block) => (block.type === "text" ? block.text : "")).join("\n");
    if (!MAY_BE_DENIAL.test(output)) return undefined;
    const text = await ask(confined, isError ? ["explain", "--failed"] : ["explain"], cwd, output);
    return text ? { content: [...content, { type: "text" as const, text }], structuredContent } : undefined;
  });
}
