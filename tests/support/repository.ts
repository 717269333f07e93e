// A project under git, and a Pi whose agents work in worktrees of it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { bash, start } from "./index.ts";
import { commitFiles } from "./shell.ts";

export async function inRepository(files, options = {}) {
  let git;
  const prepare = (world) => {
    git = commitFiles(world, files);
  };
  const { world, pi } = await start({ ...options, prepare });
  return {
    world,
    git,
    pi,
    read: (path) => readFileSync(join(world.project, path), "utf8"),
    worktreeOf: (name) => world.worktreeOf(name),
    changes: (target, action) => pi.tool("agent_changes", { target, action }),
    /** An agent runs this command in its worktree. Returns the notes of its result. */
    async work(name, command, extra = {}) {
      await pi.finish(name, { worktree: true, ...extra }, [bash(command)]);
      return pi.results(name)[0].notes.join("\n");
    },
  };
}
