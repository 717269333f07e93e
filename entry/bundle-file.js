// Plain JavaScript, so that Pi need not compile it, and the build can use it too.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const SOURCES = join(import.meta.dirname, "../extension");

/** The bundle is named after its sources, so a stale one is never found, not even in Node's memory after /reload. */
export function bundleFile() {
  const hash = createHash("sha256");
  const names = readdirSync(SOURCES, { recursive: true, encoding: "utf8" }).map((name) => name.replaceAll("\\", "/"));
  for (const name of names.filter((name) => /(^|\/)[\w-]+\.[jt]s$/.test(name)).sort())
    hash.update(`${name}\0`).update(readFileSync(join(SOURCES, name)));
  return join(SOURCES, "../dist", `extension-${hash.digest("hex").slice(0, 16)}.mjs`);
}
