// A throw-away home in which the development Pi talks to a scripted model and nothing else.
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { ScriptedModel } from "./scripted-model.ts";

export const REPOSITORY = join(import.meta.dirname, "..");
export const PI_SCRIPT = join(REPOSITORY, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js");

export interface ScratchHome {
  root: string;
  agentDir: string;
  project: string;
  /** A complete environment, without the caller's keys. Every process started in this home has `HOME` = `root`. */
  env: Record<string, string>;
}

export function scratchHome(model: ScriptedModel, settings: object = {}): ScratchHome {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "pi-home-")));
  const agentDir = join(root, ".pi", "agent");
  const project = join(root, "project");
  for (const folder of [agentDir, project]) mkdirSync(folder, { recursive: true });
  const defaults = { defaultProvider: "scripted", defaultModel: "main", quietStartup: true };
  writeFileSync(join(agentDir, "models.json"), JSON.stringify(model.modelsJson));
  writeFileSync(join(agentDir, "settings.json"), JSON.stringify({ ...defaults, ...settings }));
  const kept = /^(PATH|TERM|COLORTERM|TMPDIR|TEMP|SystemRoot)$/i;
  const inherited = Object.entries(process.env).filter(([name]) => kept.test(name)) as [string, string][];
  const env = { ...Object.fromEntries(inherited), HOME: root, USERPROFILE: root, LANG: "C.UTF-8", PI_OFFLINE: "1" };
  return { root, agentDir, project, env };
}
