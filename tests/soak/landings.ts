// Changes that each pass alone, landed from several shells at once while supervisors die. The files must keep passing.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { commitFiles, offshoot } from "../support/shell.ts";
import { bash, kill } from "../support/world.ts";

/** Each file in `uses` names a helper that must exist. */
const CHECK = "for use in uses/*; do test -e helpers/$(cat $use) || exit; done";
const AGENTS_IN_ROUND = 8;

function anyChange({ world, random }, name) {
  const helper = random.pick(readdirSync(join(world.project, "helpers")));
  const rename = `mv helpers/${helper} helpers/${name}; sed -i s/^${helper}$/${name}/ uses/*`;
  const change = random.pick([rename, `echo ${helper} > uses/${name}`, `echo ${name} > helpers/${name}`]);
  return `${change}; echo ${name} > a-${name}; echo ${name} > z-${name}`;
}

async function landUnderFaults(scene, names, target) {
  const { world, random } = scene;
  const some = () => (random.percent(40) ? ["--all"] : [random.pick(names), random.pick(names), random.pick(names)]);
  const commands = Array.from({ length: 3 }, () => offshoot(world, ["apply", ...some(), ...target]));
  await sleep(random.below(1500));
  world.write("notes", String(random.below(1000)));
  const fault = random.pick(["supervisor killed", "apply interrupted", "apply killed", "no fault"]);
  scene.count(fault);
  if (fault === "supervisor killed") for (const { pid } of world.supervisors()) kill(pid);
  else if (fault !== "no fault") commands[0].process.kill(fault === "apply killed" ? "SIGKILL" : "SIGINT");
  await Promise.all(commands);
}

export async function landings(scene) {
  const { world, random } = scene;
  world.configure({ check: CHECK, worktree: { from: "working" } });
  const git = commitFiles(world, { "helpers/one": "1\n", "helpers/two": "2\n", "uses/first": "one\n" });
  for (const key of ["name", "email"]) git("config", `user.${key}`, "user@example.org");
  const target = random.percent(50) ? ["--commit"] : [];
  for (let round = 0; round * AGENTS_IN_ROUND < scene.runs; round++) {
    const names = Array.from({ length: AGENTS_IN_ROUND }, (_, at) => `r${round}n${at}`);
    // The first sentence becomes a commit's subject, which later agents are shown.
    const task = (name) => `Change it. ${world.script(bash(anyChange(scene, name)))}`;
    const run = (name) => world.cli("run", "-w", "--name", name, task(name));
    for (const { code, stderr } of await Promise.all(names.map(run))) if (code !== 0) scene.find("stuck", stderr);
    await landUnderFaults(scene, names, target);
    await world.idle();
    await world.cli("apply", "--all", ...target);

    if ((await world.run("sh", ["-c", CHECK])).code !== 0) scene.find("harmed", `the files fail after round ${round}`);
    const agents = JSON.parse((await world.cli("list", "--json")).stdout).filter(({ name }) => names.includes(name));
    for (const { name, changes } of agents) {
      scene.count(`gate: ${changes.state}`);
      const isThere = (end) => existsSync(join(world.project, `${end}-${name}`));
      if (["a", "z"].some((end) => isThere(end) !== (changes.state === "applied")))
        scene.find("harmed", `the files do not agree that ${name} is ${changes.state}`);
      if (!(await world.cli("diff", name)).stdout.includes(`z-${name}`)) scene.find("lost", `the changes of ${name}`);
    }
    if (target.length > 0 && git("status", "--short") !== "?? notes\n") scene.find("harmed", git("status", "--short"));
    await world.cli("discard", "--all");
  }
}
