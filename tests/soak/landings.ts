// Changes landed one by one, or from several shells at once while supervisors die. What is shown as passed must pass in
// a new clone.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { commitFiles, offshoot } from "../support/shell.ts";
import { bash, kill } from "../support/world.ts";
import { anyChange, CHECK, FILES, failureInClone, SETUP } from "./builds.ts";

const AGENTS_IN_ROUND = 8;

async function work(scene, name) {
  const { world } = scene;
  const { command, isSound } = anyChange(scene, name);
  // The first sentence becomes a commit's subject, which later agents are shown.
  const task = `Change it. ${world.script(bash(command))}`;
  const { stdout, stderr } = await world.cli("run", "-w", "--json", "--name", name, task);
  const { status, check } = JSON.parse(stdout || "{}");
  if (status !== "completed") scene.find("stuck", `${name}: ${stdout} ${stderr}`);
  else if (check.passed !== isSound) scene.find("untrue", `${name} ran ${command}, and got ${JSON.stringify(check)}`);
}

/** Without a commit, it is the user's present files that must pass. */
async function confirmPass(scene, name, commit) {
  scene.count("passes tried in a clone");
  const failure = await failureInClone(scene.world, commit);
  if (failure) scene.find("untrue", `the pass of ${name} in ${commit ?? "the files"}: ${failure}`);
}

/** A command that a fault has ended prints no landings. */
async function confirmLandings(scene, { stdout }) {
  for (const { name, result, check, commit } of JSON.parse(stdout || "[]"))
    if (result === "applied" && check?.passed) await confirmPass(scene, name, commit);
}

async function landOneByOne(scene, names, target) {
  const { world, random } = scene;
  for (const name of names) {
    const landing = await world.cli("apply", "--json", name, ...target);
    await confirmLandings(scene, landing);
    if (!random.percent(20) || landing.code !== 0) continue;
    scene.count("undo");
    const { code, stderr } = await world.cli("apply", "--undo", name);
    if (code !== 0) scene.find("stuck", `the undo of ${name}: ${stderr}`);
  }
}

async function landUnderFaults(scene, names, target) {
  const { world, random } = scene;
  const some = () => (random.percent(40) ? ["--all"] : [random.pick(names), random.pick(names), random.pick(names)]);
  const commands = Array.from({ length: 3 }, () => offshoot(world, ["apply", "--json", ...some(), ...target]));
  await sleep(random.below(1500));
  world.write("notes", String(random.below(1000)));
  const fault = random.pick(["supervisor killed", "apply interrupted", "apply killed", "no fault"]);
  scene.count(fault);
  if (fault === "supervisor killed") for (const { pid } of world.supervisors()) kill(pid);
  else if (fault !== "no fault") commands[0].process.kill(fault === "apply killed" ? "SIGKILL" : "SIGINT");
  const ended = await Promise.all(commands);
  await world.idle();
  for (const command of ended) await confirmLandings(scene, command);
}

async function inspect(scene, names) {
  const { world } = scene;
  const failure = await failureInClone(world);
  if (failure) scene.find("harmed", `the files fail after ${names.at(-1)}: ${failure}`);
  const agents = JSON.parse((await world.cli("list", "--json")).stdout).filter(({ name }) => names.includes(name));
  for (const { name, changes, check } of agents) {
    scene.count(`gate: ${changes.state}`);
    const isThere = (end) => existsSync(join(world.project, `${end}-${name}`));
    if (["a", "z"].some((end) => isThere(end) !== (changes.state === "applied")))
      scene.find("harmed", `the files do not agree that ${name} is ${changes.state}`);
    if (changes.commit && check?.passed) await confirmPass(scene, name, changes.commit);
    if (!(await world.cli("diff", name)).stdout.includes(`z-${name}`)) scene.find("lost", `the changes of ${name}`);
  }
}

export async function landings(scene) {
  const { world, random } = scene;
  world.configure({ setup: SETUP, check: CHECK, worktree: { from: "working" }, limits: { checkAttempts: 0 } });
  const git = commitFiles(world, FILES);
  for (const key of ["name", "email"]) git("config", `user.${key}`, "user@example.org");
  // The user's own build goes stale as changes land.
  await world.run("sh", ["-c", `${SETUP} && ${CHECK}`]);
  world.write("notes", "");
  const target = random.percent(50) ? ["--commit"] : [];
  for (let round = 0; round * AGENTS_IN_ROUND < scene.runs; round++) {
    const names = Array.from({ length: AGENTS_IN_ROUND }, (_, at) => `r${round}n${at}`);
    await Promise.all(names.map((name) => work(scene, name)));
    await (random.percent(30) ? landOneByOne : landUnderFaults)(scene, names, target);
    await confirmLandings(scene, await world.cli("apply", "--json", "--all", ...target));
    await inspect(scene, names);
    if (target.length > 0 && git("status", "--short") !== "?? notes\n") scene.find("harmed", git("status", "--short"));
    await world.cli("discard", "--all");
  }
}
