// Starting Pi is most of what a test costs. So a Pi that a passed test leaves running serves the file's next test,
// in a new session and an emptied world.
import { onTestFinished } from "vitest";
import { RpcPi } from "./rpc-pi.ts";
import { World } from "./world.ts";

/** By whether their agents are light, which is in their environment. */
const spares = new Map();

async function putAside(pi, light) {
  try {
    // Its session would start a new supervisor in place of the one that is about to be killed.
    await pi.send("new_session");
    await pi.world.empty(pi.process.pid);
    spares.set(light, pi);
  } catch (error) {
    await pi.world.close();
    throw error;
  }
}

/** `prepare` gets the world before the session starts. */
export async function borrowPi({ config, light = false, prepare }) {
  let pi = spares.get(light);
  spares.delete(light);
  const world = pi?.world ?? (await World.create({ light }));
  onTestFinished(({ task }) => {
    const isFit = task.result.state !== "fail" && pi.process.stdin.writable && !spares.has(light);
    return isFit ? putAside(pi, light) : world.close();
  });
  pi ??= await RpcPi.start(world);
  if (config) world.configure(config);
  prepare?.(world);
  // Also in a new Pi, so that a test meets the same alone as after others.
  await pi.settled();
  Object.assign(pi, { events: [], stderr: "" });
  await pi.send("new_session");
  await pi.state();
  return { world, pi };
}

export async function closeSpares() {
  for (const { world } of spares.values()) await world.close();
  spares.clear();
}
