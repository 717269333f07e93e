// How this Pi was started.
import { readFileSync, realpathSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import { type Args, getPackageDir, parseArgs } from "@earendil-works/pi-coding-agent";
import type { Installation } from "../protocol.ts";
import { EXTENSION_FOLDER } from "./paths.ts";

const isCompiled = (): boolean => /\$bunfs|~BUN/.test(process.argv[1] ?? "");

/** The script of this Pi, unless another program embeds Pi and is the one that runs. */
function ownScript(): string | undefined {
  try {
    const script = realpathSync(process.argv[1] ?? "");
    return script.startsWith(realpathSync(getPackageDir()) + sep) ? script : undefined;
  } catch {
    return undefined;
  }
}

/** Whether `process.argv` holds Pi's own arguments. */
export const isPiCommand = (): boolean => isCompiled() || ownScript() !== undefined;

export const piArguments = (): Args => parseArgs(isPiCommand() ? process.argv.slice(2) : []);

function packagedScript(): string {
  const manifest = JSON.parse(readFileSync(join(getPackageDir(), "package.json"), "utf8")) as { bin: { pi: string } };
  return join(getPackageDir(), manifest.bin.pi);
}

export function installation(): Installation {
  const override = process.env.PI_SUBAGENT_PI_BIN?.trim();
  const node = (script: string) => ({ program: process.execPath, script, extensionFolder: EXTENSION_FOLDER });
  const binary = (program: string) => ({ program, script: null, extensionFolder: EXTENSION_FOLDER });
  if (override) {
    if (/\.[cm]?js$/.test(override) && !isCompiled()) return node(resolve(override));
    return binary(/[\\/]/.test(override) ? resolve(override) : override);
  }
  return isCompiled() ? binary(process.execPath) : node(ownScript() ?? packagedScript());
}
