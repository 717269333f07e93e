// How a landing grows with ten times the new refs, the files that are left out, and the output of a hook.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { PI_SCRIPT, REPOSITORY, type ScratchHome } from "../scripts/scratch-home.ts";
import type { ModelRequest, Reply } from "../scripts/scripted-model.ts";
import { CHANGED_FILES, HOOK_MB, type Measure, NEW_REFS, type Readings } from "./figures.ts";
import { peakRss, supervisorIn } from "./processes.ts";
import { inHome } from "./trial.ts";

type Size = "few" | "many";

const OFFSHOOT = join(REPOSITORY, "target/release/offshoot");

/** The agent's task is a command. */
function replyTo({ messages }: ModelRequest): Reply {
  if (messages.some(({ role }) => role === "assistant")) return { text: "Done." };
  return { calls: [{ name: "bash", args: { command: messages.at(-1)?.text.match(/Run: (.*)/)?.[1] } }] };
}

/** Gives the time that the script took. */
async function shell({ project, env }: ScratchHome, script: string): Promise<number> {
  const began = performance.now();
  const options = { cwd: project, env: { ...env, OFFSHOOT, PI_SUBAGENT_PI_BIN: PI_SCRIPT } };
  await promisify(execFile)("sh", ["-ec", script], options);
  return performance.now() - began;
}

/** `prepare` makes the files of the first commit. */
async function haveAgentRun(home: ScratchHome, command: string, prepare = "echo 1 > a"): Promise<void> {
  await shell(
    home,
    `git config --global user.name B; git config --global user.email b@example.com
    git init -q; ${prepare}; git add .; git commit -qm first
    "$OFFSHOOT" run -t worker -n large 'Run: ${command}' < /dev/null; sync`,
  );
}

async function withNewRefs(home: ScratchHome, size: Size): Promise<Readings> {
  await haveAgentRun(home, "echo new > b");
  const tags = `seq -f "create refs/tags/t%g HEAD" ${NEW_REFS[size]}`;
  await shell(home, `${tags} | git update-ref --stdin; git pack-refs --all; sync`);
  const time = await shell(home, '"$OFFSHOOT" apply large');
  if (!existsSync(join(home.project, "b"))) throw new Error("the change was not applied");
  return { [`${size}RefsTime`]: time };
}

/** Deletions that go to a branch, since writing the files would hide what leaving some out costs. */
async function withHalfLeftOut(home: ScratchHome, size: Size): Promise<Readings> {
  const half = CHANGED_FILES[size] / 2;
  await haveAgentRun(home, "rm -r old", `mkdir old; seq -f old/%g ${2 * half} | xargs touch`);
  const time = await shell(home, `"$OFFSHOOT" apply --branch half large -- $(seq -f ':!old/%g' ${half})`);
  await shell(home, `test "$(git ls-tree -r half | wc -l)" = ${half}`);
  return { [`${size}LeftOutTime`]: time };
}

async function withLoudHook(home: ScratchHome, size: Size): Promise<Readings> {
  await haveAgentRun(home, "echo new > b");
  const hooks = join(home.project, ".git/hooks");
  mkdirSync(hooks, { recursive: true });
  const script = `#!/bin/sh\nyes "A line of output" | head -c ${HOOK_MB[size]}MB\nexit 1\n`;
  writeFileSync(join(hooks, "pre-commit"), script, { mode: 0o755 });
  await shell(home, '"$OFFSHOOT" apply --commit large 2>&1 | grep -q "A line of output"');
  return { [`${size}HookRss`]: peakRss(supervisorIn(home.root)) };
}

export const LARGE_LANDINGS: Measure = {
  name: "large-landings",
  appliesTo: ({ name }) => name === "offshoot",
  async take(contender) {
    const readings: Readings = {};
    for (const measure of [withNewRefs, withHalfLeftOut, withLoudHook])
      for (const size of ["few", "many"] as const)
        Object.assign(readings, await inHome(contender, replyTo, (home) => measure(home, size)));
    return readings;
  },
};
