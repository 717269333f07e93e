// How soon a key shows in the Control Tower's view of a short diff, and of a very long one.
import { execFileSync } from "node:child_process";
import type { ScratchHome } from "../scripts/scratch-home.ts";
import { type Dialogue, taskFor } from "./dialogue.ts";
import { DIFF_LINES, type Measure } from "./figures.ts";
import { inTerminal, KEYS, median, promptParent, type Tmux, timeUntil } from "./screens.ts";

/** Every line is replaced by one that differs in a word, which is the most work to draw. */
const write = (lines: number, word: string) => `seq -f 'const value%g = ${word}(input);' ${lines / 2} > code.js`;

async function keyTime(tmux: Tmux, { project, env }: ScratchHome, dialogue: Dialogue, lines: number): Promise<number> {
  const commit = "git init -q; git add .; git -c user.name=B -c user.email=b@example.com commit -qm first";
  execFileSync("sh", ["-ec", `${write(lines, "before")}; ${commit}`], { cwd: project, env });
  const spawn = { name: "spawn_agent", args: { task_name: "edit", message: taskFor("edit"), worktree: true } };
  const edit = { name: "bash", args: { command: write(lines, "after") } };
  dialogue.parentReplies.push({ calls: [spawn] });
  dialogue.childReply = (_, turn) => (turn === 0 ? { calls: [edit] } : { text: "Done." });
  await promptParent(tmux, dialogue);
  await timeUntil(tmux, [], "Changes wait");
  await timeUntil(tmux, ["\x1b[200~/subagents\x1b[201~", "Enter"], "v diff");
  // The file's name has a row too.
  const rows = lines + 1;
  await timeUntil(tmux, ["v"], ` 1 of ${rows} `);
  await timeUntil(tmux, ["End"], ` ${rows} of `);
  const times: number[] = [];
  for (let up = 1; up <= 2 * KEYS; up++) times.push(await timeUntil(tmux, ["Up"], ` ${rows - up} of `));
  return median(times);
}

const withDiffOf = (lines: number) => inTerminal({}, (tmux, dialogue, home) => keyTime(tmux, home, dialogue, lines));

export const DIFFS: Measure = {
  name: "diffs",
  appliesTo: ({ name }) => name === "offshoot",
  take: async () => ({ fewDiffKey: await withDiffOf(DIFF_LINES.few), manyDiffKey: await withDiffOf(DIFF_LINES.many) }),
};
