import { execFile } from "node:child_process";
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { REPOSITORY } from "../../scripts/scratch-home.ts";

/** The folder of that release of an npm package, which is fetched on first use, without its peers. */
export async function fetched(name, version) {
  const folder = join(REPOSITORY, "target/packages", `${name.replace("/", "-")}-${version}`);
  if (!existsSync(folder)) {
    const partial = `${folder}.partial`;
    rmSync(partial, { recursive: true, force: true });
    mkdirSync(partial, { recursive: true });
    const flags = ["--prefix", partial, "--ignore-scripts", "--legacy-peer-deps"];
    await promisify(execFile)("npm", ["install", ...flags, `${name}@${version}`]);
    renameSync(partial, folder);
  }
  return join(folder, "node_modules", name);
}
