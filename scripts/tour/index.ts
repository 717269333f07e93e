// The offline tour: a scripted model in a throw-away home. The agents, their tools, git and the check are real.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type ScratchHome, scratchHome } from "../scratch-home.ts";
import { startModel } from "../scripted-model.ts";
import { respond } from "./model.ts";
import { FILES } from "./project.ts";

export interface Tour {
  home: ScratchHome;
  /** For Pi. */
  args: string[];
  close(): Promise<void>;
}

function commitProject({ root, project, env }: ScratchHome): void {
  for (const [name, content] of Object.entries(FILES)) {
    mkdirSync(dirname(join(project, name)), { recursive: true });
    writeFileSync(join(project, name), content);
  }
  writeFileSync(join(root, ".gitconfig"), "[user]\nname = Offshoot tour\nemail = tour@example.invalid\n");
  for (const args of ["init --quiet --initial-branch main", "add --all", "commit --quiet --message Start"])
    execFileSync("git", args.split(" "), { cwd: project, env });
}

/** Pi opens with a warning for each search program that it lacks and may not fetch. The tour uses neither. */
function standInForSearchPrograms({ agentDir, env }: ScratchHome): void {
  mkdirSync(join(agentDir, "bin"));
  for (const program of ["rg", "fd"]) {
    if (!spawnSync(program, ["--version"], { env }).error) continue;
    const script = `#!/bin/sh\necho "${program} is not installed." >&2\nexit 127\n`;
    writeFileSync(join(agentDir, "bin", program), script, { mode: 0o755 });
  }
}

export async function startTour(): Promise<Tour> {
  const model = await startModel(respond);
  const home = scratchHome(model);
  const offshoot = join(home.agentDir, "offshoot");
  mkdirSync(join(offshoot, "live"), { recursive: true });
  // The check is `npm test`, and npm would look for its own updates.
  writeFileSync(join(home.root, ".npmrc"), "update-notifier=false\n");
  commitProject(home);
  standInForSearchPrograms(home);
  const guide = join(import.meta.dirname, "guide.ts");
  return {
    home,
    args: ["--extension", guide, "--name", "Offline tour: a scripted model, with made-up prices"],
    async close() {
      // A supervisor writes to the home until it leaves, a few seconds after its last run.
      for (let wait = 0; wait < 100 && readdirSync(join(offshoot, "live")).length > 0; wait++) await sleep(100);
      model.close();
      rmSync(home.root, { recursive: true, force: true });
    },
  };
}
