// Plain JavaScript, because the npm `offshoot` command uses it too, and Node strips no types under node_modules.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";

/**
 * The binary that was built in the package at `root`, or else the one in this platform's own package.
 * @param {string} root
 * @returns {string}
 */
export function findBinary(root) {
  const file = process.platform === "win32" ? "offshoot.exe" : "offshoot";
  const built = join(root, "target", "release", file);
  if (existsSync(built)) return built;
  const platformPackage = `pi-offshoot-${process.platform}-${process.arch}`;
  const folders = createRequire(join(root, "package.json")).resolve.paths(platformPackage) ?? [];
  const packaged = folders.map((folder) => join(folder, platformPackage, file)).find(existsSync);
  if (packaged) return packaged;
  const remedy = existsSync(join(root, "Cargo.toml"))
    ? `Run \`npm run build\` in ${resolve(root)} (it needs cargo)`
    : `Run \`npm install --include=optional --omit=dev\` in ${resolve(root)}, which fetches ${platformPackage}`;
  throw new Error(`Offshoot's binary is missing. ${remedy}, then try again.`);
}
