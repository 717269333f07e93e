// Publishes what release.ts has laid out: node scripts/publish.ts FOLDER
// It skips what the registry already has, so a release that broke off can be run again.
import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

/** If the registry cannot be asked, publishing is tried, and npm reports what is wrong. */
function isPublished(name: string, version: string): boolean {
  const { stdout } = spawnSync("npm", ["view", `${name}@${version}`, "version"], { encoding: "utf8" });
  return stdout?.trim() === version;
}

const [release] = process.argv.slice(2);
if (!release) throw new Error("Usage: node scripts/publish.ts FOLDER");
// The main package's name is the start of all the others, so it comes last. Nobody then gets it without its binary.
for (const name of readdirSync(release).sort().reverse()) {
  const folder = resolve(release, name);
  const { version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8")) as { version: string };
  if (isPublished(name, version)) console.log(`${name}@${version} is published already.`);
  else execFileSync("npm", ["publish", folder], { stdio: "inherit" });
}
