// Where a tool's `path` argument really leads.
import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";

/** With every link followed, also where the file does not exist yet. */
function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT" || dirname(path) === path) throw error;
    const folder = realPath(dirname(path));
    const isDangling = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
    return isDangling ? realPath(resolve(folder, readlinkSync(path))) : join(folder, basename(path));
  }
}

/** Reads `path` as Pi's tools do. */
export function resolveToolPath(path: string, cwd: string): string {
  const plain = path.replace(/^@/, "").replace(/^~(?=$|[\\/])/, () => homedir());
  return realPath(resolve(cwd, plain.startsWith("file://") ? fileURLToPath(plain) : plain));
}

/** `path` has been resolved. */
export function isInside(path: string, folder: string): boolean {
  const way = relative(realPath(folder), path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}
