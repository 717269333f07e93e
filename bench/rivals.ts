// Installs the rival packages from npm, into a folder that later runs reuse.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";

export const RIVALS = { "pi-subagents": "0.88.1", "@tintinweb/pi-subagents": "0.19.0" };

export function installedRival(name: keyof typeof RIVALS): string {
  const { uid } = userInfo();
  const cache = join(tmpdir(), `offshoot-bench-rivals-${uid}`);
  mkdirSync(cache, { recursive: true, mode: 0o700 });
  // The name is predictable and the code inside gets run.
  if (lstatSync(cache).uid !== uid) throw new Error(`${cache} belongs to another user`);

  const spec = `${name}@${RIVALS[name]}`;
  const folder = join(cache, spec.replace("/", "+"));
  const complete = join(folder, "complete");
  if (!existsSync(complete)) {
    console.error(`Installing ${spec}`);
    mkdirSync(folder, { recursive: true });
    // Pi supplies the peer dependencies, so `pi install` leaves them out too.
    const flags = ["--legacy-peer-deps", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
    execFileSync("npm", ["install", "--prefix", folder, ...flags, spec], { stdio: ["ignore", 2, 2], timeout: 300_000 });
    writeFileSync(complete, "");
  }
  return join(folder, "node_modules", name);
}
