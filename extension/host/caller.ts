// What the supervisor needs to know of this Pi in order to start a child like it.
import { readFileSync, realpathSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import { getPackageDir } from "@earendil-works/pi-coding-agent";
import type { Caller, Installation, Runtime } from "../protocol.ts";
import { EXTENSION_FOLDER } from "./paths.ts";
import type { Session } from "./session.ts";

const isCompiled = (): boolean => /\$bunfs|~BUN/.test(process.argv[1] ?? "");

/** The script of this Pi, unless another program embeds Pi and is the one that runs. */
function ownScript(): string | undefined {
  try {
    const script = realpathSync(process.argv[1] ?? "");
    return script.startsWith(realpathSync(getPackageDir()) + sep) ? script : undefined;
  } catch {
    return undefined;
  }
}

/** Whether `process.argv` holds Pi's own arguments. */
export const isPiCommand = (): boolean => isCompiled() || ownScript() !== undefined;

function packagedScript(): string {
  const manifest = JSON.parse(readFileSync(join(getPackageDir(), "package.json"), "utf8")) as { bin: { pi: string } };
  return join(getPackageDir(), manifest.bin.pi);
}

export function installation(): Installation {
  const override = process.env.PI_SUBAGENT_PI_BIN?.trim();
  const node = (script: string) => ({ program: process.execPath, script, extensionFolder: EXTENSION_FOLDER });
  const binary = (program: string) => ({ program, script: null, extensionFolder: EXTENSION_FOLDER });
  if (override) {
    if (/\.[cm]?js$/.test(override) && !isCompiled()) return node(resolve(override));
    return binary(/[\\/]/.test(override) ? resolve(override) : override);
  }
  return isCompiled() ? binary(process.execPath) : node(ownScript() ?? packagedScript());
}

export const runtime = (): Runtime => ({ env: process.env as Record<string, string>, pi: installation() });

export function describeCaller({ pi, ctx, trust }: Session, tools: string[]): Caller {
  const { model, modelRegistry: registry, sessionManager: session } = ctx;
  if (!model) throw new Error("No model is selected. Choose one with /model.");
  const available = registry.getAvailable();
  const providers = [...new Set(available.map(({ provider }) => provider))];
  const skills = pi.getCommands().filter(({ source }) => source === "skill");
  const suppliesModels = (id: string) =>
    Boolean(registry.getRegisteredProviderConfig(id)?.models ?? registry.getRegisteredNativeProvider(id));
  return {
    runtime: runtime(),
    cwd: ctx.cwd,
    trust,
    sessionFile: session.getSessionFile() ?? null,
    anchor: session.getLeafId(),
    provider: model.provider,
    model: model.id,
    thinking: pi.getThinkingLevel(),
    tools,
    models: available.map(({ provider, id }) => `${provider}/${id}`),
    skills: Object.fromEntries(skills.map(({ name, sourceInfo }) => [name.replace(/^skill:/, ""), sourceInfo.path])),
    extensionProviders: Object.fromEntries(registry.getRegisteredProviderIds().map((id) => [id, suppliesModels(id)])),
    transientKeys: providers.filter((id) => registry.getProviderAuthStatus(id).source === "runtime"),
  };
}
