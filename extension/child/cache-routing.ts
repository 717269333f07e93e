// Pi names the session in its requests, and providers and gateways choose a cache by that name. A fork has an id of
// its own, since extensions keep their state under it, so its requests have to name the parent instead.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

const MAX_KEY_CHARACTERS = 64;

export function routeAsParent(pi: ExtensionAPI, ownId: string, parentId: string): void {
  pi.on("before_provider_request", ({ payload }) => {
    const body = payload as Record<string, unknown> | undefined;
    const key = ["prompt_cache_key", "promptCacheKey"].find((name) => body?.[name]);
    return key && { ...body, [key]: parentId.slice(0, MAX_KEY_CHARACTERS) };
  });

  // Each of Pi's APIs adds its affinity headers after `before_provider_headers`, under names of its own.
  const send = globalThis.fetch;
  globalThis.fetch = (resource, options) => {
    const headers = new Headers(options?.headers);
    const naming = [...headers].filter(([, value]) => value === ownId);
    for (const [name] of naming) headers.set(name, parentId);
    return send(resource, naming.length > 0 ? { ...options, headers } : options);
  };
}
