// Sends the agent's requests the way that the parent's go. What the parent's extensions registered arrives as data
// where it is data. Functions cannot travel, so they are taken from the extension that has them.
import type { ExtensionAPI, ExtensionContext, ProviderConfig } from "@earendil-works/pi-coding-agent";
import { ROUTE_VARIABLE, type Route } from "../protocol.ts";
import { readVariable } from "./environment.ts";

export const VIRTUAL_API = "pi-virtual";

export function registerData(
  registry: { registerProvider(id: string, config: ProviderConfig): void },
  route: Route,
): void {
  for (const [id, { data }] of Object.entries(route.providers))
    if (Object.keys(data).length > 0) registry.registerProvider(id, data as ProviderConfig);
}

/** The first provider or model that this Pi would reach in another way than the parent. */
function firstLost({ providers, virtualModel }: Route, { model, modelRegistry }: ExtensionContext): string | undefined {
  if (virtualModel && model?.api !== VIRTUAL_API) return virtualModel;
  return Object.entries(providers).find(([id, { keys, isNative }]) => {
    if (isNative) return !modelRegistry.getRegisteredNativeProvider(id);
    const registered = modelRegistry.getRegisteredProviderConfig(id) ?? {};
    return keys.some((key) => !(key in registered));
  })?.[0];
}

/** It may hold keys, so the agent's commands do not inherit it. Only globalThis survives a reload. */
function takeRoute(): Route {
  const shared = globalThis as { offshootRoute?: Route };
  shared.offshootRoute ??= readVariable<Route>(ROUTE_VARIABLE);
  delete process.env[ROUTE_VARIABLE];
  return shared.offshootRoute;
}

export default async function followRoute(pi: ExtensionAPI): Promise<void> {
  const route = takeRoute();
  if (route.extensions.length > 0) await (await import("./route-code.ts")).borrowCode(pi, route);
  registerData(pi, route);
  pi.on("session_start", (_event, ctx) => {
    // An extension that loaded later has put back what it starts with, and the parent may have moved on from that.
    registerData(pi, route);
    const lost = firstLost(route, ctx);
    if (!lost) return;
    // Pi would report an exception and go on, straight to the provider.
    console.error(
      `The parent's route to ${lost} could not be followed, so nothing was sent. Give the agent the extension that supplies it, with \`inherit: [extensions]\`.`,
    );
    process.exit(1);
  });
}
