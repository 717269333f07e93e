// Calls in other programs' words, through a real Pi. `repair.test.ts` has the single rules.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, gate, isAlive, newWorld, RpcPi, until } from "./support/index.ts";
import { forever, open } from "./support/screens.ts";
import { commitFiles } from "./support/shell.ts";

async function repository() {
  const world = await newWorld();
  commitFiles(world, { "a.txt": "committed" });
  world.write("a.txt", "UNCOMMITTED");
  return world;
}

test("slow: calls with Claude Code's and Codex's keys do what they say, and no safeguard goes in silence", async () => {
  const world = await repository();
  const pi = await RpcPi.start(world);
  const [edit, search, review] = [
    world.script(bash("touch made")),
    world.script(),
    world.script(call("git_read", { command: "diff" })),
  ];
  const spawn = (args) => ({ name: "spawn_agent", args });
  await pi.run({
    calls: [
      spawn({ description: "Edit a.txt", prompt: edit, subagent_type: "general-purpose", isolation: "worktree" }),
      spawn({ name: "search", prompt: search, subagent_type: "Explorer", thinking: "High", run_in_background: true }),
      spawn({ task_name: "review", agent_type: "reviewer", worktree: true, model: "your_model", message: review }),
      spawn({ task_name: "here", agent_type: "worker", model: "", skills: [], worktree: false, message: "Edit" }),
      spawn({ task_name: "never", message: null }),
      { name: "wait_all_agents", args: { targets: ["all"] } },
    ],
  });
  const replies = pi.toolResults().map(({ text }) => text);
  const reply = (start) => replies.find((text) => text.startsWith(start));
  expect(reply("Started search")).toContain('Ignored "run_in_background"');
  expect(reply("Started here")).toMatch(/edits your files directly.\nIt has no check/);
  expect(reply("Nothing was done. message is missing")).toContain("A correct call: spawn_agent {");
  expect(replies.at(-1).match(/<agent_result /g)).toHaveLength(4);

  expect(world.record("Edit-a-txt").spec.template).toBe(null);
  expect(existsSync(join(world.project, "made"))).toBe(false);
  expect((await pi.tool("agent_changes", { target: "/root/Edit a.txt", action: "merge" })).isError).toBe(false);
  expect(existsSync(join(world.project, "made"))).toBe(true);
  expect(await world.request(search)).toMatchObject({
    tools: ["read", "grep", "find", "ls"],
    body: { reasoning_effort: "high" },
  });
  expect((await world.request(review, 1)).messages.at(-1).text).toContain("+UNCOMMITTED");
  expect((await pi.tool("list_agents", { path_prefix: "/root" })).text.match(/ \(id /g)).toHaveLength(4);
});

test("slow: the rail says which worker edits the user's files without a check", async () => {
  const { world, terminal, spawn } = await open();
  commitFiles(world, { "a.txt": "committed" });
  const worker = { agent_type: "worker" };
  await spawn({ apart: forever(), here: forever() }, { apart: worker, here: { ...worker, worktree: false } });
  await terminal.sees(/● apart .* \$0.00 {2}thinking\n/, /● here .* \$0.00 {2}edits your files, no check · thinking\n/);
});

test("a template or an agent that really has the name of a stand-in keeps it", async () => {
  const world = await newWorld();
  const agent = 'name = "default"\nsandbox_mode = "read-only"\ndeveloper_instructions = "FROM TOML"\n';
  world.write(join(world.home, "agents/mine.toml"), agent);
  const pi = await RpcPi.start(world);
  const { tools, messages } = await pi.finish("all", { agent_type: "default" });
  expect(tools).toEqual(["read", "grep", "find", "ls", "git_read"]);
  expect(messages[0].text).toContain("FROM TOML");
  expect((await pi.tool("wait_all_agents", { targets: ["all"] })).text).toContain("Already delivered: all");
});

test("with constrained sampling a model can leave every option out, within 3,800 bytes and Claude's limits", async () => {
  const world = await newWorld();
  const { scripted } = world.model.modelsJson.providers;
  const models = { providers: { scripted: { ...scripted, compat: { supportsStrictMode: true } } } };
  writeFileSync(join(world.agentDir, "models.json"), JSON.stringify(models));
  const [pi, bare] = await Promise.all([RpcPi.start(world), RpcPi.start(world, { offshoot: [] })]);
  const [ours, theirs] = [(await pi.run("hi")).body, (await bare.run("hi")).body];
  const spawn = ours.tools.find((tool) => tool.function.name === "spawn_agent").function;
  expect(spawn.strict).toBe(true);
  expect(spawn.parameters.properties.worktree.anyOf).toContainEqual({ type: "null" });
  expect(JSON.stringify(ours.tools).match(/"type":"null"/g).length).toBeLessThanOrEqual(16);
  const size = (body) => Buffer.byteLength(JSON.stringify(body));
  expect(size(ours) - size(theirs)).toBeLessThanOrEqual(3800);
});

test("a worker boots early although its kind comes after its task, once the model has shown that habit", async () => {
  const world = await repository();
  const pi = await RpcPi.start(world);
  await pi.tool("spawn_agent", { description: "first", prompt: "Edit", subagent_type: "worker" });
  await world.acknowledged("first");
  await world.noChildren();
  await pi.settled();

  const [hold, prompt] = [gate(), world.script({ hold: gate() })];
  await pi.say(
    world.script({ ...call("spawn_agent", { description: "next", prompt, subagent_type: "worker" }), hold }),
  );
  const { pid } = await until(() => world.children().find(({ args }) => args[0] === "pi"));
  hold.open();
  await world.request(prompt);
  expect([isAlive(pid), world.record("next").spec.template]).toEqual([true, "worker"]);
  expect(world.children().filter(({ args }) => args[0] === "pi")).toHaveLength(1);
});
