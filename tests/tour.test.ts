import { join } from "node:path";
import { expect, test } from "vitest";
import { newWorld, Terminal, until } from "./support/index.ts";

test("npm start without a model runs the labelled tour, and cleans up", async () => {
  const world = await newWorld();
  world.write(join(world.agentDir, "models.json"), { providers: {} });
  const command = [process.execPath, join(import.meta.dirname, "../scripts/start.ts")];
  const terminal = await Terminal.start(world, { command, env: { TMPDIR: world.project }, ready: "Offline tour" });
  await terminal.sees("The result of scout came back by itself");
  terminal.press("C-d");
  await until(() => !terminal.isRunning());
  expect((await world.run("find", [".", "-name", "pi-home-*", "-o", "-name", "offshoot-*"])).stdout).toBe("");

  world.write(join(world.agentDir, "models.json"), world.model.modelsJson);
  const own = await world.run(command[0], [command[1], "-p", world.script("my own model")]);
  expect([own.stdout, world.requests[0].isParent]).toEqual(["my own model\n", true]);
});
