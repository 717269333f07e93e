// What this Pi's extensions have done to the way to each provider.
import { createHash } from "node:crypto";
import { VIRTUAL_API } from "../child/route.ts";
import { LLAMA, type ProviderRoute, type Routes } from "../protocol.ts";
import type { Session } from "./session.ts";

const hasFunction = (value: unknown): boolean =>
  typeof value === "function" ||
  (typeof value === "object" && value !== null && Object.values(value).some(hasFunction));

/** Undefined if they have done nothing. */
export function describeRoutes({ ctx: { modelRegistry: registry }, extensions }: Session): Routes | undefined {
  const providers: Record<string, ProviderRoute> = {};
  for (const id of registry.getRegisteredProviderIds()) {
    const isNative = registry.getRegisteredNativeProvider(id) !== undefined;
    // Every Pi has that one built in.
    if (isNative && id === LLAMA) continue;
    const entries = Object.entries(registry.getRegisteredProviderConfig(id) ?? {});
    const data = Object.fromEntries(entries.filter(([, value]) => !hasFunction(value)));
    providers[id] = { keys: entries.map(([key]) => key), data, isNative };
  }
  const virtualModels = registry.getAll().filter(({ api }) => api === VIRTUAL_API);
  if (virtualModels.length === 0 && Object.keys(providers).length === 0) return undefined;
  return { providers, virtualModels: virtualModels.map(({ provider, id }) => `${provider}/${id}`), extensions };
}

/** The same in two Pis that reach this session's provider in the same way. It gives no address or key away. */
export function routeDigest(session: Session): string | undefined {
  const route = describeRoutes(session)?.providers[session.ctx.model?.provider ?? ""];
  const outline = route && JSON.stringify([route.keys.toSorted(), route.isNative, route.data.baseUrl]);
  return outline && createHash("sha256").update(outline).digest("hex");
}
