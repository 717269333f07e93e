// Which models an agent may use, and what a name means, as `pi --model` would have it.
import { type ExtensionContext, type ModelRuntime, resolveCliModel } from "@earendil-works/pi-coding-agent";
import type { ModelMeaning } from "../protocol.ts";

/** The usable models. If the user has set a scope, only those in it. */
export function allowedModels({ scopedModels, modelRegistry }: ExtensionContext): string[] {
  const models = scopedModels.length > 0 ? scopedModels.map(({ model }) => model) : modelRegistry.getAvailable();
  return models.map(({ provider, id }) => `${provider}/${id}`);
}

export function resolveModel({ modelRegistry: registry }: ExtensionContext, name: string): ModelMeaning {
  const all = registry.getAll();
  // Pi's resolver wants the runtime behind the registry, which extensions do not get. It asks only these two things.
  const modelRuntime = {
    getModels: () => all,
    hasConfiguredAuth: (id: string) => all.some((model) => model.provider === id && registry.hasConfiguredAuth(model)),
  } as unknown as ModelRuntime;
  const { model, thinkingLevel, error } = resolveCliModel({ cliModel: name, modelRuntime });
  if (!model) return { kind: error?.includes("ambiguous") ? "ambiguous" : "unknown" };
  return {
    kind: "model",
    provider: model.provider,
    id: model.id,
    thinking: thinkingLevel ?? null,
    isListed: registry.find(model.provider, model.id) !== undefined,
    hasKey: registry.hasConfiguredAuth(model),
  };
}
