// Tests that need a program which no package of ours brings. Without it they are skipped by name, but never in CI.
import { spawnSync } from "node:child_process";
import { TestRunner, test } from "vitest";

const known = new Map();

function lacks(command) {
  if (!known.has(command)) known.set(command, !process.env.CI && spawnSync("sh", ["-c", command]).status !== 0);
  return known.get(command);
}

/** A `test` that runs only where this shell command succeeds. */
export const testWith = (command) => test.skipIf(lacks(command));

/** Skips the rest of the running test where this program is missing. */
export function need(program) {
  if (lacks(`command -v ${program}`)) TestRunner.getCurrentTest().context.skip(`needs ${program}`);
}
