// A repository's diff and history for an agent without a shell. The model supplies no option, so nothing is written.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { type ExtensionAPI, truncateHead, truncateLine } from "@earendil-works/pi-coding-agent";
import { type Static, Type } from "typebox";
import { GIT_TOOL } from "../protocol.ts";

const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;
const MAX_LINE_CHARACTERS = 2000;
const LOG_LENGTH = 200;
/** These would otherwise write the index, or run a program that the repository's settings name. */
const QUIET = ["core.fsmonitor=false", "diff.autoRefreshIndex=false", "log.showSignature=false"];
const READABLE = ["core.quotePath=false", "color.ui=never", "color.diff=never", "color.status=never"];
const NO_DRIVERS = ["--no-ext-diff", "--no-textconv"];

type Command = "status" | "diff" | "log" | "show" | "blame";
const OPTIONS: Record<Command, string[]> = {
  status: ["--short", "--branch", "--untracked-files=all"],
  diff: [...NO_DRIVERS, "--patch-with-stat"],
  log: [`--max-count=${LOG_LENGTH}`, "--date=short", "--format=%h %ad %an%d %s"],
  show: [...NO_DRIVERS, "--patch-with-stat"],
  blame: ["--no-textconv", "--date=short"],
};

const parameters = Type.Object({
  command: Type.Unsafe<Command>({ type: "string", enum: Object.keys(OPTIONS) }),
  revision: Type.Optional(
    Type.String({ description: "A commit or range, such as main...HEAD, or HEAD~1:file for show" }),
  ),
  path: Type.Optional(Type.String({ description: "Only this file or folder; blame needs one" })),
  offset: Type.Optional(Type.Number({ description: "The first line to return, from 1" })),
});

async function git(args: string[], cwd: string, signal: AbortSignal | undefined): Promise<string> {
  const settings = [...QUIET, ...READABLE].flatMap((setting) => ["-c", setting]);
  // Inside a git hook these name the hook's repository, whatever the folder.
  const env = { ...process.env, GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };
  const options = { cwd, env, signal, maxBuffer: MAX_OUTPUT_BYTES };
  try {
    return (await promisify(execFile)("git", ["--no-optional-locks", ...settings, ...args], options)).stdout;
  } catch (error) {
    const { code, stderr, message } = error as NodeJS.ErrnoException & { stderr?: string };
    if (code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") throw new Error("The output is too large. Give a path.");
    throw new Error(stderr?.trim().slice(0, MAX_LINE_CHARACTERS) || message);
  }
}

async function read(args: Static<typeof parameters>, cwd: string, signal: AbortSignal | undefined): Promise<string> {
  const { command, path } = args;
  const revisions = command === "status" ? [] : (args.revision?.match(/\S+/g) ?? []);
  if (revisions.some((word) => word.startsWith("-"))) throw new Error("revision takes a commit or range, not options.");
  if (command === "blame" && !path) throw new Error("blame needs a path.");
  const paths = ["--", ...(path ? [path] : [])];
  if (command !== "diff" || revisions.length > 0)
    return git([command, ...OPTIONS[command], ...revisions, ...paths], cwd, signal);
  const untracked = await git(["ls-files", "--others", "--exclude-standard", ...paths], cwd, signal);
  const diff = await git([command, ...OPTIONS[command], "HEAD", ...paths], cwd, signal);
  return untracked ? `New files, which the diff leaves out:\n${untracked}\n${diff}` : diff;
}

function page(output: string, offset: number): string {
  const lines = output.trimEnd().split("\n");
  const first = Math.max(1, Math.floor(offset));
  const rest = lines.slice(first - 1).map((line) => truncateLine(line, MAX_LINE_CHARACTERS).text);
  const { content, truncated, outputLines } = truncateHead(rest.join("\n"));
  if (!truncated) return content || "Nothing.";
  return `${content}\n[${lines.length} lines in all. Go on with offset ${first + outputLines}, or give a path.]`;
}

export function registerGitRead(pi: ExtensionAPI): void {
  pi.registerTool({
    name: GIT_TOOL,
    label: GIT_TOOL,
    description: "Read the git repository's state and history. Without a revision, diff shows all uncommitted work.",
    parameters,
    async execute(_id, args, signal, _onUpdate, ctx) {
      const text = page(await read(args, ctx.cwd, signal), args.offset ?? 1);
      return { content: [{ type: "text", text }], details: undefined };
    },
  });
}
