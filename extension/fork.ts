// Starts a background fork, loaded as this Pi was.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs, type SessionEntry } from "@earendil-works/pi-coding-agent";
import { describeCaller, isPiCommand } from "./caller.ts";
import type { Parent } from "./parent.ts";
import type { Actor, ForkKind, Reply } from "./protocol.ts";
import { answeredPart, newHeader, withSnapshot } from "./snapshot.ts";

/** The flags with which this Pi chose what to load. Its model, session, prompts and --api-key are not among them. */
export function loadingFlags(withTools: boolean): string[] {
  if (!isPiCommand()) return [];
  const args = parseArgs(process.argv.slice(2));
  // The fork may run in another folder than the one in which Pi was started.
  const located = (value: string) => (existsSync(value) ? resolve(value) : value);
  const each = (flag: string, values: (string | undefined)[] = []) =>
    values.flatMap((value) => (value === undefined ? [] : [flag, located(value)]));
  const on = (flag: string, isOn: boolean | undefined) => (isOn ? [flag] : []);
  const list = (flag: string, names: string[] | undefined) => (names ? [flag, names.join(",")] : []);
  const tools = [
    ...list("--tools", args.tools),
    ...list("--exclude-tools", args.excludeTools),
    ...on("--no-tools", args.noTools),
    ...on("--no-builtin-tools", args.noBuiltinTools),
  ];
  const ofExtensions = [...args.unknownFlags].filter(([name]) => name !== "agent-dir");
  return [
    ...ofExtensions.map(([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`)),
    ...each("--extension", args.extensions),
    ...each("--skill", args.skills),
    ...each("--prompt-template", args.promptTemplates),
    ...each("--system-prompt", [args.systemPrompt]),
    ...each("--append-system-prompt", args.appendSystemPrompt),
    ...on("--no-extensions", args.noExtensions),
    ...on("--no-mcp", args.noMcp),
    ...on("--no-skills", args.noSkills),
    ...on("--no-prompt-templates", args.noPromptTemplates),
    ...on("--no-context-files", args.noContextFiles),
    ...(withTools ? tools : []),
  ];
}

export async function startFork(
  parent: Parent,
  branch: SessionEntry[],
  { task, kind, by }: { task: string; kind: ForkKind; by: Actor },
): Promise<Reply> {
  await parent.ready;
  const { pi, ctx } = parent;
  const entries = answeredPart(branch);
  const caller = describeCaller(parent, pi.getActiveTools());
  const { templateList } = parent.settings;
  const fork = { kind, piArgs: loadingFlags(kind === "full"), templateList, inherited: entries.length };
  return withSnapshot(newHeader(ctx.cwd, ctx.sessionManager.getSessionFile()), entries, (snapshot) =>
    parent.client.request({ op: "fork", run: randomUUID(), task, by, snapshot, fork, caller }),
  );
}
