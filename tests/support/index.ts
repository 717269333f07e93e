import { expect, onTestFinished } from "vitest";
import { RpcPi } from "./rpc-pi.ts";
import { borrowPi } from "./spare-pi.ts";
import { textOf, World } from "./world.ts";

export { RpcPi } from "./rpc-pi.ts";
export { Terminal } from "./terminal.ts";
export * from "./world.ts";

/** A world that goes with the test. */
export async function newWorld(options) {
  const world = await World.create(options);
  onTestFinished(() => world.close());
  return world;
}

/** A Pi in a new session. It is a process of the test's own if `ownPi` or any option of Pi's is given. */
export async function start({ config, light, prepare, ...options } = {}) {
  if (Object.keys(options).length === 0) return borrowPi({ config, prepare, agents: light ? "light" : "real" });
  const world = await newWorld({ config, light, settings: options.settings });
  prepare?.(world);
  return { world, pi: await RpcPi.start(world, options) };
}

export const envelopes = (request, name) => textOf(request).split(`<agent_result name="${name}"`).length - 1;

/** The promise: recorded once in the parent's session, and present once in its model's next request. */
export async function expectOnce(pi, name) {
  await pi.world.acknowledged(name);
  expect(envelopes(await pi.run("next"), name)).toBe(1);
  expect(pi.results(name)).toHaveLength(1);
  return pi.results(name)[0];
}
