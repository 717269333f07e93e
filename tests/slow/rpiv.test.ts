// A real package whose skills and agents were written for @tintinweb/pi-subagents.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { fetched } from "../support/fetched.ts";
import { call, expectOnce, start, textOf } from "../support/index.ts";

let rpiv;
beforeAll(async () => {
  rpiv = await fetched("@juicesharp/rpiv-pi", "2.11.0");
}, 600_000);

test("its skill asks for Agent, and gets its own kind of agent through spawn_agent", async () => {
  const { world, pi } = await start({ args: ["-e", rpiv] });
  const task = world.script("The cart is in cart.js.");
  const args = { subagent_type: "scope-tracer", description: "trace scope", prompt: task };
  const script = world.script(call("Agent", args), call("spawn_agent", args));
  await pi.say(`/skill:research ${script}`);
  expect(textOf(await world.request(script))).toContain('subagent_type: "scope-tracer"');
  expect((await world.request(task)).tools.sort()).toEqual(["find", "grep", "ls", "read"]);
  expect(await expectOnce(pi, "trace-scope")).toMatchObject({ template: "scope-tracer", outcome: "completed" });
  expect(pi.toolResults()[0].text).toContain("Call spawn_agent, with the same arguments");

  const { templates, warnings } = JSON.parse((await world.cli("templates", "--json")).stdout);
  const loaded = templates.filter(({ builtIn }) => !builtIn).map(({ name }) => `${name}.md`);
  expect([loaded.sort(), warnings]).toEqual([readdirSync(join(rpiv, "agents")).sort(), []]);
});
