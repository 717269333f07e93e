// Where a tool's `path` argument really leads.
import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { access } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { createReadTool, createWriteTool } from "@earendil-works/pi-coding-agent";

/** With every link followed, also where the file does not exist yet. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT" || dirname(path) === path) throw error;
    const folder = realPath(dirname(path));
    const isDangling = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
    return isDangling ? realPath(resolve(folder, readlinkSync(path))) : join(folder, basename(path));
  }
}

/** Runs Pi's own `write` with operations that only note the file. */
async function fileToWrite(path: string, cwd: string): Promise<string> {
  let target = "";
  const operations = {
    mkdir: async () => {},
    async writeFile(file: string) {
      target = file;
    },
  };
  await createWriteTool(cwd, { operations }).execute("", { path, content: "" });
  return target;
}

/** The same with Pi's `read`, which also tries other spellings of the name. Undefined if none of them exists. */
async function existingFile(path: string, cwd: string): Promise<string | undefined> {
  let found: string | undefined;
  const operations = {
    access,
    async readFile(file: string) {
      found = file;
      return Buffer.alloc(0);
    },
  };
  const reading = createReadTool(cwd, { operations }).execute("", { path });
  // The agent's own call meets the same error, and reports it.
  await reading.catch(() => {});
  return found;
}

/** Pi is asked, since its rules for `@`, `~` and spaces differ between releases. */
export async function resolveToolPath(tool: string, path: string, cwd: string): Promise<string> {
  const existing = tool === "write" ? undefined : await existingFile(path, cwd);
  return realPath(existing ?? (await fileToWrite(path, cwd)));
}

/** `path` has been resolved. */
export function isInside(path: string, folder: string): boolean {
  const way = relative(realPath(folder), path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}
