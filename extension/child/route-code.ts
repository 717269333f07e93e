// Loads, of the parent's extensions, only the providers and virtual models. Their tools, commands and other hooks stay
// out, so that a plain agent remains isolated.
import { readFileSync, statSync } from "node:fs";
import type { ExtensionAPI, ExtensionFactory } from "@earendil-works/pi-coding-agent";
import type { Route } from "../protocol.ts";

const ROUTING = ["registerProvider", "unregisterProvider", "registerVirtualModel", "unregisterVirtualModel"];
/** The events with which an extension keeps its provider working. */
const ROUTING_EVENTS = /^(session_start|session_shutdown|model_select|(before|after)_provider_\w+)$/;

type Call = { method: string; args: unknown[] };
type Methods = Record<string, (...args: unknown[]) => unknown>;

/** A part of a route is named `provider key`, `provider` if it is native, or `provider/model`. */
function missingParts({ providers, virtualModel }: Route): Set<string> {
  const parts = Object.entries(providers).flatMap(([id, { keys, data, isNative }]) =>
    isNative ? [id] : keys.filter((key) => !(key in data)).map((key) => `${id} ${key}`),
  );
  return new Set(virtualModel ? [...parts, virtualModel] : parts);
}

function suppliedParts({ method, args: [subject, config] }: Call): string[] {
  const { id, provider } = subject as { id: string; provider: string };
  if (method === "registerVirtualModel") return [`${provider}/${id}`];
  if (method !== "registerProvider") return [];
  return typeof subject === "string" ? Object.keys(config ?? {}).map((key) => `${subject} ${key}`) : [id];
}

/** Pi's API, with the calls for routing handed to `onRouting`, and every other registration dropped. */
function routingOnly(pi: ExtensionAPI, onRouting: (call: Call) => void): ExtensionAPI {
  return new Proxy(pi, {
    get(_pi, method: string) {
      const isRegistration = method === "on" || /^(un)?register(?!Flag)/.test(method);
      if (!isRegistration) return Reflect.get(pi, method);
      return (...args: unknown[]) => {
        if (ROUTING.includes(method) || (method === "on" && ROUTING_EVENTS.test(String(args[0]))))
          onRouting({ method, args });
        return () => {};
      };
    },
  });
}

/** Pi does not say which extension registered what, and trying one runs its code, so the likely ones go first. */
function likeliestFirst(files: string[], names: string[]): string[] {
  const likelihood = (file: string) => {
    const source = readFileSync(file, "utf8");
    return (
      Number(/register(Provider|VirtualModel)/.test(source)) * 2 + Number(names.some((name) => source.includes(name)))
    );
  };
  const readable = files.filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile());
  const ranked = readable.map((file) => ({ file, rank: likelihood(file) }));
  return ranked.sort((a, b) => b.rank - a.rank).map(({ file }) => file);
}

export async function borrowCode(pi: ExtensionAPI, route: Route): Promise<void> {
  const missing = missingParts(route);
  const names = [...missing].map((part) => part.split(/[ /]/)[0] ?? part);
  const perform = ({ method, args }: Call) => void (pi as unknown as Methods)[method]?.(...args);
  for (const file of likeliestFirst(route.extensions, names)) {
    if (missing.size === 0) return;
    const calls: Call[] = [];
    let onRouting = (call: Call) => void calls.push(call);
    try {
      const factory = ((await import(file)) as { default: ExtensionFactory }).default;
      await factory(routingOnly(pi, (call) => onRouting(call)));
    } catch (error) {
      // It matters only if the route stays incomplete, and then the end of stderr is reported.
      console.error(`${file} did not load: ${String(error)}`);
      continue;
    }
    const supplied = calls.flatMap(suppliedParts).filter((part) => missing.delete(part));
    if (supplied.length === 0) continue;
    calls.forEach(perform);
    onRouting = perform;
  }
}
