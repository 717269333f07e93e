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

async function putAside(pi) {
  const { world } = pi;
  try {
    // Its session would start a new supervisor in place of the one that is about to be killed.
    if (world.spare !== pi) await pi.send("new_session");
    world.spare = pi;
    pi.world = await world.successor();
    spare = pi;
  } catch (error) {
    await world.close();
    throw error;
  }
}

async function borrowWorld(options) {
  if (isLent || process.env.OWN_PIS) {
    const world = await World.create(options);
    onTestFinished(() => world.close());
    return world;
  }
  // A new Pi takes the same way, so that a test meets the same alone as after others.
  if (!spare) await putAside(await RpcPi.start(await World.create()));
  const pi = spare;
  const { world } = pi;
  [spare, isLent, world.spare] = [undefined, true, pi];
  const project = identityOf(world.project);
  onTestFinished(({ task }) => {
    isLent = false;
    const isIntact = pi.process.stdin.writable && identityOf(world.project) === project;
    const isFit = task.result.state !== "fail" && isIntact && (world.spare === pi || !world.needsNewPi());
    return isFit ? putAside(pi) : world.close();
  });
  return world.furnish(options);
}

/** A world that goes with the test, and fails it if a command failed unnoticed. */
export async function newWorld(options) {
  const world = await borrowWorld(options);
  world.closers.push(() => world.faults.push(...world.unseenFailures.values()));
  return world;
}
