// The shared worker's models, kept as a Pi that started now would have them.
import { statSync } from "node:fs";
import { join } from "node:path";
import { getAgentDir, ModelRuntime, resolveCliModel } from "@earendil-works/pi-coding-agent";
import type { SessionSpec } from "../protocol.ts";
import { registerData } from "./route.ts";

function settingsVersion(): string {
  const versionOf = (file: string) => statSync(join(getAgentDir(), file), { throwIfNoEntry: false })?.ctimeMs;
  return ["models.json", "auth.json"].map(versionOf).join();
}

/** Running sessions keep their runtime, as a process would. */
export class HostedModels {
  private readonly byRoute = new Map<string, Promise<ModelRuntime>>();
  private version = "";

  runtime(route: SessionSpec["route"] = null): Promise<ModelRuntime> {
    const [version, key] = [settingsVersion(), JSON.stringify(route)];
    if (version !== this.version) this.byRoute.clear();
    this.version = version;
    const runtime = this.byRoute.get(key) ?? create(route);
    this.byRoute.set(key, runtime);
    return runtime;
  }
}

async function create(route: SessionSpec["route"]): Promise<ModelRuntime> {
  const runtime = await ModelRuntime.create();
  if (!route) return runtime;
  registerData(runtime, route);
  await runtime.refresh({ allowNetwork: false });
  return runtime;
}

/** Pi also accepts an id that is not in its catalogue. */
export function modelOf({ provider, model: id }: SessionSpec, modelRuntime: ModelRuntime) {
  const named = { cliProvider: provider, cliModel: `${provider}/${id}`, modelRuntime };
  const model = modelRuntime.getModel(provider, id) ?? resolveCliModel(named).model;
  if (!model) throw new Error(`Model not found: ${provider}/${id}`);
  return model;
}
