import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newWorld, Terminal, until } from "./support/index.ts";

const command = [process.execPath, join(import.meta.dirname, "../scripts/start.ts")];

test("npm start without a model runs the tour, whose own hints lead to three landed changes", async () => {
  const world = await newWorld();
  world.write(join(world.agentDir, "models.json"), { providers: {} });
  const terminal = await Terminal.start(world, { command, env: { TMPDIR: world.project }, ready: "Offline tour" });
  const project = globSync(join(world.project, "pi-home-*/project"))[0];
  const changed = async () => (await world.run("git", ["status", "--short"], { cwd: project })).stdout;
  await terminal.sees("Type /subagents and press Enter", /● commas/);
  terminal.enter("/subagents");
  await terminal.sees("Tour 2/5", "Select it with ↑, press m, type down", /\? discount .*asks: Round/);
  terminal.press("Up", "Up", "m");
  terminal.type("down\r");
  const done = await terminal.sees("Tour 3/5", "Press v", "0 active · 3 to apply");
  expect([done.match(/to apply · check passed/g).length, await changed()]).toEqual([3, ""]);
  terminal.press("v");
  await terminal.sees("  return Math.floor(", "a apply");
  terminal.press("a");
  await terminal.sees("Applied the changes of discount", "c comment", "a apply");
  terminal.press("Escape");
  await terminal.sees("Tour 4/5", "Select one with ↑ or ↓, and press a", "· 2 to apply", "esc close");
  for (const left of ["· 1 to apply", "Tour 5/5"]) {
    const rows = terminal.screen().match(/^[→ ] ✓ \w+ +\w{6} .*/gm);
    const by = rows.findIndex((row) => row.includes("to apply")) - rows.findIndex((row) => row.startsWith("→"));
    terminal.press(...Array(Math.abs(by)).fill(by > 0 ? "Down" : "Up"), "a");
    await terminal.sees(left, "esc close");
  }
  terminal.press("Escape");
  expect(await terminal.sees("Type test and press Enter", "Its changes were applied")).not.toContain("Changes wait");
  terminal.enter("test");
  await terminal.sees("3 of 3 tests pass", "Ctrl+D quits");
  expect(await changed()).toBe(" M cart.js\n M price.js\n?? cart.test.js\n?? discount.js\n?? discount.test.js\n");
  const records = globSync(join(project, "../.pi/agent/offshoot/runs/*/*/agent.json"));
  const commas = records.map((file) => JSON.parse(readFileSync(file, "utf8"))).find(({ name }) => name === "commas");
  expect(commas.runs[0].check).toMatchObject({ passed: true, attempts: 2 });

  terminal.press("C-d");
  await until(() => !terminal.isRunning());
  expect((await world.run("find", [".", "-name", "pi-home-*", "-o", "-name", "offshoot-*"])).stdout).toBe("");
});

test("npm start with a model uses that", async () => {
  const world = await newWorld();
  const own = await world.run(command[0], [command[1], "-p", world.script("my own model")]);
  expect([own.stdout, world.requests[0].isParent]).toEqual(["my own model\n", true]);
});
