import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newWorld, Terminal, until } from "./support/index.ts";

const command = [process.execPath, join(import.meta.dirname, "../scripts/start.ts")];

test("slow: npm start without a model runs the tour, whose own hints lead from init to three commits", async () => {
  const world = await newWorld();
  world.write(join(world.agentDir, "models.json"), { providers: {} });
  const terminal = await Terminal.start(world, { command, env: { TMPDIR: world.project }, ready: "Offline tour" });
  const project = globSync(join(world.project, "pi-home-*/project"))[0];
  const git = async (...args) => (await world.run("git", args, { cwd: project })).stdout;
  await terminal.sees("1/4 Init", "Press Enter.", "/offshoot init");
  terminal.enter("");
  await terminal.sees("Press Enter to accept it", "Check: npm test");
  terminal.press("Enter");
  await terminal.sees("2/4 Ask", "Have three workers");
  terminal.press("Enter");
  await terminal.sees("Type /subagents and press Enter", /● prices/);
  terminal.enter("/subagents");
  await terminal.sees("Select it with ↑, press m, type down", /\? discount .*asks: Round/);
  terminal.press("Up", "Up", "m");
  terminal.type("down\r");
  await terminal.sees("3/4 Review", "g shows a diff", "0 active · 3 to apply");
  await terminal.sees(/would fail with (discount|prices)/);
  expect(await git("status", "--short")).toBe("");
  terminal.press("v");
  await terminal.sees("format(Math.floor(", "esc back");
  terminal.press("Escape");
  await terminal.sees("mark all three with Space, and press C and y", "esc close");
  terminal.press("Up", "Up", "Space", "Space", "Space", "C", "y");
  // Of the two that break each other, the later one to have started is held.
  const caught = await terminal.sees("4/4 Commit · Caught", "Press f", "f fix and commit", "1 marked");
  const [, held, other] = caught.match(/ (\w+) +They pass alone, but fail together with the changes of (\w+)/);
  expect([held, other].sort()).toEqual(["discount", "prices"]);
  terminal.press("f");
  await terminal.sees("Nothing is left", `Sent back for repair: ${held}`, "esc close");
  const changelog = await git("show", "HEAD:docs/changelog.md");
  expect(changelog).toMatch(/^# Changes\n\n(- .*\n){4}$/);
  const [session] = globSync(join(project, "../.pi/agent/sessions/*/*.jsonl"));
  expect(readFileSync(session, "utf8").match(/"role":"assistant"/g).length).toBeLessThanOrEqual(6);
  terminal.press("Escape");
  expect(await terminal.sees("Type test and press Enter")).not.toContain("Changes wait");
  terminal.enter("test");
  await terminal.sees("3 of 3 tests pass", "Ctrl+D quits");
  expect([await git("status", "--short"), (await git("log", "--format=%s")).trim().split("\n").sort()]).toEqual([
    "",
    ["Add percentage discounts", "Let an empty cart cost nothing", "Put commas in prices", "Start"],
  ]);
  const records = globSync(join(project, "../.pi/agent/offshoot/runs/*/*/agent.json"));
  const prices = records.map((file) => JSON.parse(readFileSync(file, "utf8"))).find(({ name }) => name === "prices");
  expect(prices.runs[0].check).toMatchObject({ passed: true, attempts: 2 });

  terminal.press("C-d");
  await until(() => !terminal.isRunning());
  expect((await world.run("find", [".", "-name", "pi-home-*", "-o", "-name", "offshoot-*"])).stdout).toBe("");
});

test("npm start with a model uses that", async () => {
  const world = await newWorld();
  const own = await world.run(command[0], [command[1], "-p", world.script("my own model")]);
  expect([own.stdout, world.requests[0].isParent]).toEqual(["my own model\n", true]);
});
