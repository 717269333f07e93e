// Tests that need a program which no package of ours brings. Without it they are skipped by name, but never in CI.
import { spawnSync } from "node:child_process";
import { test } from "vitest";

/** A `test` that runs only where this shell command succeeds. */
export const testWith = (command) => test.skipIf(!process.env.CI && spawnSync("sh", ["-c", command]).status !== 0);
