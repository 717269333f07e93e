// The sandbox of docs/launchers.md.
import { readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { REPOSITORY } from "../../scripts/scratch-home.ts";
import { testWith } from "./needs.ts";

const RECIPE = /```sh\n(#!.*?)```/s.exec(readFileSync(join(REPOSITORY, "docs/launchers.md"), "utf8"))[1];
const NEEDED = [REPOSITORY, realpathSync(join(REPOSITORY, "node_modules")), dirname(process.execPath)];

/** Some systems have bubblewrap, and forbid it. */
export const inSandbox = testWith("bwrap --ro-bind / / --proc /proc --unshare-pid true");

/** The launcher. It hides /tmp, where the checkout, its packages or Node may be. */
export const sandbox = (world) => [
  world.write(join(world.root, "sandbox"), RECIPE, 0o755),
  ...NEEDED.flatMap((folder) => ["--ro-bind", folder, folder]),
];
