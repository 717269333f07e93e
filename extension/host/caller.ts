// What the supervisor needs to know of this Pi in order to start a child like it.
import { type Caller, FLAGS_VARIABLE, ROUTES_VARIABLE, type Runtime } from "../protocol.ts";
import { extensionFlags } from "./loading-flags.ts";
import { allowedModels, resolveModel } from "./models.ts";
import { installation, piArguments } from "./pi-command.ts";
import { describeRoutes } from "./routes.ts";
import type { Session } from "./session.ts";
import { describeSetup } from "./setup.ts";

export function runtime(session: Session): Runtime {
  const env = {
    ...process.env,
    [ROUTES_VARIABLE]: JSON.stringify(describeRoutes(session)),
    [FLAGS_VARIABLE]: JSON.stringify(extensionFlags(piArguments())),
  };
  return { env, pi: installation() };
}

/** `modelNames`: those that the request involves, as they were written. */
export function describeCaller(session: Session, tools: string[], modelNames: string[] = []): Caller {
  const { pi, ctx, trust } = session;
  const { model, modelRegistry: registry, sessionManager } = ctx;
  if (!model) throw new Error("No model is selected. Choose one with /model.");
  const providers = [...new Set(registry.getAvailable().map(({ provider }) => provider))];
  const skills = pi.getCommands().filter(({ source }) => source === "skill");
  return {
    runtime: runtime(session),
    cwd: ctx.cwd,
    trust,
    sessionFile: sessionManager.getSessionFile() ?? null,
    anchor: sessionManager.getLeafId(),
    provider: model.provider,
    model: model.id,
    thinking: pi.getThinkingLevel(),
    tools,
    models: allowedModels(ctx),
    hasModelScope: ctx.scopedModels.length > 0,
    modelMeanings: Object.fromEntries(modelNames.map((name) => [name, resolveModel(ctx, name)])),
    skills: Object.fromEntries(skills.map(({ name, sourceInfo }) => [name.replace(/^skill:/, ""), sourceInfo.path])),
    setup: describeSetup(session),
    transientKeys: providers.filter((id) => registry.getProviderAuthStatus(id).source === "runtime"),
  };
}
