// What Pi loads. Pi compiles each file that imports its packages, which takes seconds when its cache is empty, so this
// is the only such file: the rest comes from a bundle that Node loads by itself, and gets Pi's packages from here.
import { existsSync } from "node:fs";
import type { ExtensionAPI, ExtensionFactory } from "@earendil-works/pi-coding-agent";
import { bundleFile } from "./bundle-file.js";

type Extension = { default: ExtensionFactory };
type Bundle = { link(importThroughPi: (name: string) => Promise<unknown>): Promise<Extension> };

async function load(): Promise<Extension> {
  const file = bundleFile();
  // The sources were edited since the last build, or never built. They work as well, after a slower start.
  if (!existsSync(file)) return import("../extension/index.ts");
  return ((await import(file)) as Bundle).link((name) => import(name));
}

export default async function offshoot(pi: ExtensionAPI): Promise<void> {
  await (await load()).default(pi);
}
