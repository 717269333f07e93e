// Starting Pi is most of what a test costs. So a Pi that a passed test leaves running serves the file's next test,
// in a new session and an emptied world.
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { RpcPi } from "./rpc-pi.ts";
import { World } from "./world.ts";

/** By what plays their agents, which is in their environment: real, light or stand-in. */
const spares = new Map();

async function putAside(pi, agents) {
  try {
    // Its session would start a new supervisor in place of the one that is about to be killed.
    await pi.send("new_session");
    await pi.world.empty(pi.process.pid);
    spares.set(agents, pi);
  } catch (error) {
    await pi.world.close();
    throw error;
  }
}

/** `prepare` gets the world before the session starts. */
export async function borrowPi({ config, agents, prepare }) {
  let pi = spares.get(agents);
  spares.delete(agents);
  const world = pi?.world ?? (await World.create({ light: agents === "light" }));
  onTestFinished(({ task }) => {
    const isFit = task.result.state !== "fail" && pi.process.stdin.writable && !spares.has(agents);
    return isFit ? putAside(pi, agents) : world.close();
  });
  const env = agents === "stand-in" ? { PI_SUBAGENT_PI_BIN: join(world.root, "stand-in.mjs") } : {};
  pi ??= await RpcPi.start(world, { env });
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
