import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Args } from "@earendil-works/pi-coding-agent";
import { piArguments } from "./pi-command.ts";

/** The flags that extensions have added to Pi's own. */
export function extensionFlags({ unknownFlags }: Args): string[] {
  const flags = [...unknownFlags].filter(([name]) => name !== "agent-dir");
  return flags.map(([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`));
}

/** Pi's own flags with which it chose what to load. Its model, session, prompts and --api-key are not among them. */
export function loadingFlags(withTools: boolean): string[] {
  const args = piArguments();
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
  return [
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
