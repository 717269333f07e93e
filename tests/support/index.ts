import { expect } from "vitest";
import { RpcPi } from "./rpc-pi.ts";
import { newWorld } from "./spare-pi.ts";
import { textOf } from "./world.ts";

export { RpcPi } from "./rpc-pi.ts";
export { newWorld } from "./spare-pi.ts";
export { Terminal } from "./terminal.ts";
export * from "./world.ts";

/** The titles and cases of a test that `npm test` runs with a process for each agent, and `npm run test:slow` again. */
export const ISOLATIONS = [
  ["process", "process"],
  ["slow: shared", "shared"],
];

/** A Pi in a new session. `prepare` gets the world first. */
export async function start({ config, light, settings, prepare, ...options } = {}) {
  const world = await newWorld({ config, light, settings });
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
