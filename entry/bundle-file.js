// Plain JavaScript, so that Pi need not compile it, and the build can use it too.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const SOURCES = join(import.meta.dirname, "../extension");

/**
 * Pi's start waits for this. Node's own recursive listing, `join` and reading into buffers are each slower.
 * @param {string} folder Relative to the sources, and ending in a slash.
 * @returns {string} The name and the text of every source in it.
 */
function sourcesIn(folder) {
  let sources = "";
  const entries = readdirSync(SOURCES + folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  for (const entry of entries) {
    const name = folder + entry.name;
    if (entry.isDirectory()) sources += sourcesIn(`${name}/`);
    else if (/^[\w-]+\.[jt]s$/.test(entry.name)) sources += `${name}\0${readFileSync(SOURCES + name, "utf8")}`;
  }
  return sources;
}

/** The bundle is named after its sources, so a stale one is never found, not even in Node's memory after /reload. */
export function bundleFile() {
  const hash = createHash("sha256").update(sourcesIn("/")).digest("hex");
  return join(SOURCES, "../dist", `extension-${hash.slice(0, 16)}.mjs`);
}
