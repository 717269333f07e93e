// Starting Pi is most of what a test costs. So each world comes with a Pi that is already running, and if a test
// passes and leaves that Pi alive, it serves the next one, in an emptied world. OWN_PIS=1 turns this off.
import { rmSync, statSync } from "node:fs";
import { onTestFinished } from "vitest";
import { RpcPi } from "./rpc-pi.ts";
import { World } from "./world.ts";

let spare;
let isLent = false;

// This is how Vitest ends its worker.
process.once("SIGTERM", () => {
  spare?.process.kill("SIGKILL");
  if (spare) rmSync(spare.world.root, { recursive: true, force: true });
  process.kill(process.pid, "SIGTERM");
});

const identityOf = (folder) => statSync(folder, { throwIfNoEntry: false })?.ino;

async function takeBack(pi, isFit) {
  const { world } = pi;
  const isUsed = world.spare !== pi;
  if (!isFit || !pi.process.stdin.writable || (isUsed && world.needsNewPi())) return world.close();
  try {
    // Its session would start a new supervisor in place of the one that is about to be killed.
    if (isUsed) await pi.send("new_session");
    world.spare = pi;
    pi.world = await world.successor();
    spare = pi;
  } catch (error) {
    await world.close();
    throw error;
  }
}

/** A world that goes with the test. */
export async function newWorld(options) {
  if (isLent || process.env.OWN_PIS) {
    const world = await World.create(options);
    onTestFinished(() => world.close());
    return world;
  }
  // The first test meets a Pi that has had a session too, so a test is the same alone as after others.
  const pi = spare ?? (await RpcPi.start(await World.create()));
  const project = identityOf(pi.world.project);
  [spare, isLent, pi.world.spare] = [undefined, true, pi];
  onTestFinished(({ task }) => {
    isLent = false;
    return takeBack(pi, task.result.state !== "fail" && identityOf(pi.world.project) === project);
  });
  return pi.world.furnish(options);
}
