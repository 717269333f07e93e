// The extensions that this Pi has loaded. Pi does not list them, so they are looked up as it did, with its own code.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import { type Args, DefaultPackageManager, getAgentDir, SettingsManager } from "@earendil-works/pi-coding-agent";
import { EXTENSION_FOLDER } from "./paths.ts";

/** Looking one of these up would update it over the network. A child's Pi takes it as it is written. */
const REMOTE = /^(npm:|git:|https?:|ssh:)/;

/** This copy of Offshoot, or another that the user has installed too. */
function isOffshoot(source: string): boolean {
  if (REMOTE.test(source)) return /[:/]pi-offshoot(@|\.git|$)/.test(source);
  // Pi follows links before it loads a file, and many keep their home folder behind one.
  if (existsSync(source) && realpathSync(source).startsWith(EXTENSION_FOLDER + sep)) return true;
  const manifest = join(source, "../../package.json");
  const isEntry = /[\\/](entry|extension)[\\/]index\.ts$/.test(source) && existsSync(manifest);
  return isEntry && /"name":\s*"pi-offshoot"/.test(readFileSync(manifest, "utf8"));
}

/** To be called as the session starts: a file that appears later is neither loaded nor trusted. */
export async function findLoadedExtensions(cwd: string, projectTrusted: boolean, args: Args): Promise<string[]> {
  const agentDir = getAgentDir();
  const settingsManager = SettingsManager.create(cwd, agentDir, { projectTrusted });
  const packages = new DefaultPackageManager({ cwd, agentDir, settingsManager });
  const given = args.extensions ?? [];
  const local = given
    .filter((source) => !REMOTE.test(source))
    .map((source) => (existsSync(source) ? resolve(source) : source));
  const found = [await packages.resolveExtensionSources(local, { temporary: true })];
  if (!args.noExtensions) found.push(await packages.resolve(async () => "skip"));
  const files = found.flatMap(({ extensions }) => extensions.filter(({ enabled }) => enabled).map(({ path }) => path));
  const sources = new Set([...given.filter((source) => REMOTE.test(source)), ...files]);
  return [...sources].filter((source) => !source.startsWith("builtin:") && !isOffshoot(source));
}
