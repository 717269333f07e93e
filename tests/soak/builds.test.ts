// The soak relies on its clones to find what a stale build hides.
import { expect, test } from "vitest";
import { newWorld } from "../support/index.ts";
import { commitFiles } from "../support/shell.ts";
import { CHECK, FILES, failureInClone, SETUP } from "./builds.ts";

test("a clone fails for files or a commit that pass only on an earlier build", async () => {
  const world = await newWorld();
  const git = commitFiles(world, FILES);
  expect((await world.run("sh", ["-c", `${SETUP} && ${CHECK} && rm helpers/one && ${CHECK}`])).code).toBe(0);
  expect(await failureInClone(world)).toContain("helper.ok");
  expect(await failureInClone(world, "HEAD")).toBeUndefined();

  git("commit", "--quiet", "--all", "--message", "Break it");
  git("checkout", "HEAD~", "--", "helpers");
  expect(await failureInClone(world)).toBeUndefined();
  expect(await failureInClone(world, "HEAD")).toContain("helper.ok");
});
