// The user's repository around a run: started from one of its hooks, or moved. src/workspace/tests has the rest.
import { readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BINARY, bash, newWorld } from "./support/index.ts";
import { commitFiles } from "./support/shell.ts";

test("a run from a git hook leaves the user's commit and files alone", async () => {
  const wipe = (name) => `echo ${name} > ${name}.tmp; git add -A; git reset -q --hard`;
  const world = await newWorld({ config: { setup: wipe("setup"), check: wipe("check") } });
  const git = commitFiles(world, { "a.txt": "old\n" });
  world.shareUnpackedCode();
  const task = world.script(bash(`${wipe("agent")}; echo own > own.txt; git add -A`));
  // Git sets GIT_INDEX_FILE here, and the other two in a submodule or a linked worktree.
  const hook = `#!/bin/sh\nGIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD" exec "${BINARY}" run -w -n a "${task}"`;
  world.write(".git/hooks/pre-commit", hook, 0o755);
  world.write("a.txt", "edited\n");
  world.write("untracked.txt", "user\n");
  const commit = await world.run("git", [
    "-c",
    "user.name=T",
    "-c",
    "user.email=t@example.com",
    "commit",
    "-am",
    "Mine",
  ]);
  expect(commit).toMatchObject({ code: 0, stderr: expect.stringContaining("own.txt") });
  expect(git("show", "--format=", "--name-only") + git("show", "HEAD:a.txt")).toBe("a.txt\nedited\n");
  expect((await world.cli("apply", "a")).code).toBe(0);
  expect(git("status", "--porcelain")).toBe("?? own.txt\n?? untracked.txt\n");
});

test("slow: waiting changes follow a store that moves, and one command has them follow a repository", async () => {
  const world = await newWorld({ light: true });
  commitFiles(world, { "a.txt": "old\n" });
  await world.cli("run", "-w", "-n", "a", world.script(bash("echo first >> a.txt")));
  await world.idle();
  const [store, project] = [join(world.root, "moved store"), join(world.root, "moved project")];
  renameSync(join(world.home, "runs"), store);
  world.configure({ storageDir: store });
  expect((await world.cli("diff", "a")).stdout).toContain("+first");

  renameSync(world.project, project);
  // A new clone takes the old place.
  await world.run("git", ["clone", "--quiet", project, world.project], { cwd: project });
  const cli = (...args) => world.run(BINARY, args, { cwd: project });
  expect(await cli("apply", "a")).toMatchObject({ code: 1, stderr: expect.stringContaining("`offshoot reconnect`") });
  expect(await cli("reconnect")).toMatchObject({ code: 0, stdout: `Now in ${project}: a.\n` });
  const more = world.script(bash("git log -1 && echo second >> a.txt"));
  expect(await cli("send", "a", more)).toMatchObject({ code: 0 });
  expect(await cli("wait", "a")).toMatchObject({ code: 0 });
  expect(await cli("apply", "a")).toMatchObject({ code: 0 });
  expect(readFileSync(join(project, "a.txt"), "utf8")).toBe("old\nfirst\nsecond\n");
});
