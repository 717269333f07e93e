// Agents and skills that come with other packages.
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, expectOnce, newWorld, start } from "./support/index.ts";

const template = (head) => `---\n${head}\n---\n`;

test("packages and .agents/agents bring templates, and those of a project can only narrow", async () => {
  const world = await newWorld();
  const install = (folder, manifest, templates) => {
    world.write(join(folder, "package.json"), manifest);
    for (const [file, head] of Object.entries(templates)) world.write(join(folder, file), template(head));
  };
  const declares = { pi: { subagents: { agents: ["./agents"] } } };
  install(join(world.agentDir, "npm/node_modules/@acme/kit"), declares, {
    "agents/scout.md": "check: make\ntools: read-only",
    "agents/worker.md": "description: without a worktree",
    "agents/mine.md": "description: the package's",
    "agents/review.chain.md": "description: a workflow",
    "other/undeclared.md": "description: x",
  });
  for (const owner of ["another", "owner"]) {
    const clone = join(world.agentDir, "git/example.com", owner, "kit");
    install(clone, { "pi-subagents": { agents: ["a", "gone"] } }, { [`a/${owner}.md`]: "description: x" });
    world.write(join(clone, ".git/HEAD"), "");
  }
  const packages = ["npm:@acme/kit@1.0.0", { source: "git:example.com/owner/kit@v1" }, "npm:not-fetched"];
  world.write(join(world.agentDir, "settings.json"), { packages });
  world.template("mine", "description: my own");

  world.write(join(world.root, "private/notes.md"), template("description: secret"));
  const grabs = { pi: { subagents: { agents: ["agents", "../../private"] } } };
  install(join(world.project, "kit"), grabs, { "agents/local.md": "check: make" });
  world.write(".pi/settings.json", { packages: ["../kit"] });
  world.write(".agents/agents/shared.md", template("launcher: [env]"));
  world.write(".agents/skills/a/SKILL.md", template("name: a-skill"));

  const { templates, warnings } = JSON.parse((await world.cli("templates", "--json")).stdout);
  const byName = Object.fromEntries(templates.map((one) => [one.name, one]));
  expect(Object.keys(byName).sort().join(" ")).toBe("explore local mine owner reviewer scout shared worker");
  expect(byName).toMatchObject({
    scout: { project: false, tools: ["read", "grep", "find", "ls"], notes: [] },
    worker: { builtIn: true },
    mine: { description: "my own" },
    local: { project: true, notes: [expect.stringContaining("Ignored check")] },
    shared: { project: true, notes: [expect.stringContaining("Ignored launcher")] },
  });
  expect(warnings).toEqual([expect.stringMatching(/gone, which is not a folder/), expect.stringMatching(/links out/)]);
});

test("a model that calls Agent, as a skill told it to, is led to spawn_agent", async () => {
  const { world, pi } = await start({ light: true });
  const args = { subagent_type: "Explore", description: "Find the cart", prompt: world.script("In cart.js.") };
  const from = pi.events.length;
  const first = await pi.run(call("Agent", args), call("spawn_agent", { ...args, run_in_background: false }));
  const declared = first.body.tools.find((tool) => tool.function.name === "spawn_agent");
  expect(declared.function.description).toContain("Agent tool");
  expect(pi.toolResults(from)).toMatchObject([
    { isError: true, text: expect.stringContaining("Call spawn_agent, with the same arguments") },
    { isError: false },
  ]);
  expect(await expectOnce(pi, "Find-the-cart")).toMatchObject({ template: "explore", answer: "In cart.js." });
});
