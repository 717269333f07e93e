// A session in the shared worker, made as `pi --mode rpc` would make a fresh agent's.
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import {
  type AgentSession,
  type BashSpawnContext,
  type CreateAgentSessionOptions,
  createAgentSession,
  createBashToolDefinition,
  createExtensionRuntime,
  createPowerShellToolDefinition,
  DefaultResourceLoader,
  type ExtensionContext,
  getAgentDir,
  type LoadExtensionsResult,
  loadProjectContextFiles,
  loadSkills,
  type ModelRuntime,
  type ResourceLoader,
  SessionManager,
  SettingsManager,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import type { Equipment, SessionSpec } from "../protocol.ts";
import { confinedBash } from "./confine.ts";
import { equip } from "./equip.ts";
import { modelOf } from "./hosted-models.ts";
import { rehearse } from "./rehearse.ts";

const noExtensions = (): LoadExtensionsResult => ({ extensions: [], errors: [], runtime: createExtensionRuntime() });

/** Only Pi's own loader can make an extension of a function. */
async function loadEquipment(equipment: Equipment, cwd: string): Promise<LoadExtensionsResult> {
  const loader = new DefaultResourceLoader({
    cwd,
    agentDir: getAgentDir(),
    settingsManager: SettingsManager.inMemory(),
    extensionFactories: [(pi) => equip(pi, equipment)],
    noExtensions: true,
    noSkills: true,
    noPromptTemplates: true,
    noThemes: true,
    noContextFiles: true,
  });
  await loader.reload();
  const loaded = loader.getExtensions();
  if (loaded.errors[0]) throw new Error(loaded.errors[0].error);
  return loaded;
}

/** Discovers nothing, which is also what makes a session cheap to open. */
function resourcesOf(
  prompt: string,
  cwd: string,
  skillPaths: string[],
  contextFiles: boolean,
  extensions = noExtensions(),
): ResourceLoader {
  const agentDir = getAgentDir();
  const skills = loadSkills({ cwd, agentDir, skillPaths, includeDefaults: false });
  const agentsFiles = contextFiles ? loadProjectContextFiles({ cwd, agentDir }) : [];
  return {
    getExtensions: () => extensions,
    getSkills: () => skills,
    getPrompts: () => ({ prompts: [], diagnostics: [] }),
    getThemes: () => ({ themes: [], diagnostics: [] }),
    getAgentsFiles: () => ({ agentsFiles }),
    getSystemPrompt: () => prompt,
    getSystemPromptSource: () => undefined,
    getAppendSystemPrompt: () => [],
    getAppendSystemPromptSources: () => [],
    extendResources: () => {},
    reload: async () => {},
  };
}

/** Pi's delays are fixed, so agents that met a rate limit together would come back together, and meet it again. */
function staggerRetries(settings: SettingsManager): void {
  const baseDelayMs = Math.round(settings.getRetrySettings().baseDelayMs * (1 + Math.random()));
  settings.applyOverrides({ retry: { baseDelayMs } });
}

/** Pi puts a folder of its own before the worker's `PATH`, which stays. */
function withChanges(env: NodeJS.ProcessEnv, changes: SessionSpec["variables"]): NodeJS.ProcessEnv {
  const changed = Object.entries(changes).map(([name, value]) => {
    const [given, original] = [env[name], process.env[name]];
    const added = original && given?.endsWith(original) ? given.slice(0, -original.length) : "";
    return [name, typeof value === "string" ? added + value : undefined];
  });
  return { ...env, ...Object.fromEntries(changed) };
}

export async function openSession(spec: SessionSpec, modelRuntime: ModelRuntime): Promise<AgentSession> {
  const { cwd } = spec;
  const model = modelOf(spec, modelRuntime);
  const settingsManager = SettingsManager.create(cwd, getAgentDir(), { projectTrusted: spec.trusted });
  staggerRetries(settingsManager);
  const spawnHook = (spawn: BashSpawnContext): BashSpawnContext => ({
    ...spawn,
    env: { ...withChanges(spawn.env, spec.variables), ...spec.marker },
  });
  const shell = { commandPrefix: settingsManager.getShellCommandPrefix(), shellPath: settingsManager.getShellPath() };
  const bashHook = (spawn: BashSpawnContext) => spawnHook({ ...spawn, command: spec.bashPrefix + spawn.command });
  const bash = { ...shell, spawnHook: bashHook };
  const confined = spec.equipment?.confined;
  const shells = [
    createBashToolDefinition(cwd, confined ? confinedBash(confined, bash) : bash),
    createPowerShellToolDefinition(cwd, { spawnHook }),
  ];
  const extensions = spec.equipment ? await loadEquipment(spec.equipment, cwd) : undefined;
  const { session } = await createAgentSession({
    cwd,
    model,
    modelRuntime,
    settingsManager,
    thinkingLevel: spec.thinking as CreateAgentSessionOptions["thinkingLevel"],
    tools: spec.tools ?? undefined,
    excludeTools: spec.deniedTools,
    customTools: shells as unknown as ToolDefinition[],
    resourceLoader: resourcesOf(readFileSync(spec.promptFile, "utf8"), cwd, spec.skills, spec.contextFiles, extensions),
    sessionManager: SessionManager.open(spec.sessionFile, dirname(spec.promptFile), cwd),
  });
  return session;
}

/** Takes a session in memory through one turn, so that the first agent does not pay for compiling Pi. */
export function rehearseSession({ cwd, model }: ExtensionContext, modelRuntime: ModelRuntime): Promise<void> {
  return rehearse(async (stream) => {
    const { session } = await createAgentSession({
      cwd,
      model,
      modelRuntime,
      settingsManager: SettingsManager.inMemory({ retry: { enabled: false }, compaction: { enabled: false } }),
      resourceLoader: resourcesOf("-", cwd, [], false),
      sessionManager: SessionManager.inMemory(cwd),
    });
    session.agent.streamFunction = stream;
    await session.prompt("-").finally(() => session.dispose());
  });
}
