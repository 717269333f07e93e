// Landing many one-file changes at once, beside a shell loop that merges each branch and removes its worktree.
import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { PI_SCRIPT, REPOSITORY, type ScratchHome } from "../scripts/scratch-home.ts";
import type { ModelRequest, Reply } from "../scripts/scripted-model.ts";
import { CHANGES, type Measure, type Readings } from "./figures.ts";
import { inHome } from "./trial.ts";

const OFFSHOOT = join(REPOSITORY, "target/release/offshoot");
const FILES = 200;

function replyTo({ messages }: ModelRequest): Reply {
  if (messages.some(({ role }) => role === "assistant")) return { text: "Done." };
  const item = messages.at(-1)?.text.match(/Change (\d+)/)?.[1];
  return { calls: [{ name: "write", args: { path: `new/${item}`, content: "A line.\n" } }] };
}

async function measure({ agentDir, project, env }: ScratchHome, size: "few" | "many"): Promise<Readings> {
  const count = CHANGES[size];
  const time = async (script: string): Promise<number> => {
    const began = performance.now();
    const options = { cwd: project, env: { ...env, OFFSHOOT, PI_SUBAGENT_PI_BIN: PI_SCRIPT } };
    await promisify(execFile)("sh", ["-ec", script], options);
    return performance.now() - began;
  };
  mkdirSync(join(agentDir, "offshoot"), { recursive: true });
  writeFileSync(join(agentDir, "offshoot/config.json"), JSON.stringify({ check: "true" }));
  await time(`git config --global user.name B; git config --global user.email b@example.com
    git init -q; for n in $(seq ${FILES}); do seq $n > $n.txt; done; git add .; git commit -qm first
    seq ${count} | "$OFFSHOOT" run --each -w "Change {}" > /dev/null
    git clone -q . ../plain; cd ../plain
    for n in $(seq ${count}); do
      git worktree add -q ../w$n; (cd ../w$n; mkdir new; echo A line. > new/$n; git add .; git commit -qm $n)
    done; sync`);
  const loop = await time(`cd ../plain
    for n in $(seq ${count}); do git merge -q --no-edit w$n; git worktree remove ../w$n; git branch -qd w$n; done`);
  await time("sync");
  const landing = await time('"$OFFSHOOT" apply --all');
  if (readdirSync(join(project, "new")).length !== count) throw new Error("not all were applied");
  return { [`${size}ChangesLoop`]: loop, [`${size}ChangesTime`]: landing };
}

export const LANDINGS: Measure = {
  name: "landings",
  appliesTo: ({ name }) => name === "offshoot",
  take: async (contender) => ({
    ...(await inHome(contender, replyTo, (home) => measure(home, "few"))),
    ...(await inHome(contender, replyTo, (home) => measure(home, "many"))),
  }),
};
