// What an agent takes over from its parent's setup, and the built-in kinds.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, newWorld, RpcPi, start, textOf } from "./support/index.ts";

const GUARD = `pi.registerFlag("forbid", { type: "string" });
pi.on("tool_call", ({ input }) => input.command?.includes(pi.getFlag("forbid")) ? { block: true, reason: "GUARDED" } : undefined);`;
const tool = (name) =>
  `pi.registerTool({ name: "${name}", label: "x", description: "x", parameters: { type: "object", properties: {} }, execute: async () => ({ content: [] }) });`;
const after = async (world, first, nth = 1) => (await world.request(first.script, nth)).messages.at(-1).text;

function addServer(world, exposure) {
  const starts = join(world.root, "starts");
  const args = [join(import.meta.dirname, "support/mcp-server.ts"), starts];
  world.write(join(world.agentDir, "mcp.json"), { mcpServers: { s: { command: process.execPath, args, exposure } } });
  return () => readFileSync(starts, "utf8");
}

test("a worker has all that the parent has loaded; a plain agent has none, and the user is told once", async () => {
  const world = await newWorld();
  world.write("AGENTS.md", "PROJECT RULES");
  world.write(join(world.agentDir, "skills/s/SKILL.md"), "---\nname: s\ndescription: A SKILL\n---\nBody");
  world.extension(join(world.agentDir, "extensions/found.ts"), tool("found"));
  const starts = addServer(world, "direct");
  const args = ["-e", world.extension("guard.ts", GUARD), "--forbid=owned"];
  const pi = await RpcPi.start(world, { args });
  await pi.run("hi");
  world.extension(join(world.agentDir, "extensions/later.ts"), tool("later"));

  const worker = await pi.finish("w", { agent_type: "worker" }, [
    bash("touch owned"),
    call("mcp__s__shout", { text: "hey" }),
  ]);
  expect(textOf(worker)).toMatch(/PROJECT RULES[\s\S]*A SKILL/);
  expect(worker.tools.toSorted()).toEqual(["ask_parent", "bash", "edit", "found", "mcp__s__shout", "read", "write"]);
  expect([await after(world, worker), await after(world, worker, 2)]).toEqual(["GUARDED", "HEY"]);

  const explorer = await pi.finish("e", { agent_type: "explore" });
  expect(explorer.tools).toEqual(["read", "grep", "find", "ls"]);
  expect(textOf(explorer).match(/PROJECT RULES|A SKILL/g)).toEqual(["PROJECT RULES"]);
  expect(pi.notices).toEqual([]);

  expect((await pi.finish("a")).tools).toEqual(["read", "bash", "edit", "write"]);
  await pi.finish("b");
  expect(pi.notices).toEqual([expect.stringMatching(/agent a can write.*guard.ts.*found.ts.*defaults.inherit/)]);
  expect((await pi.tool("list_agents")).text + textOf(world.parentRequests.at(-1))).not.toContain("guard.ts");
  expect(starts()).toBe(`parent\n${world.record("w").id}\n`);
  await world.noChildren();
});

test("a project's template keeps the user's guard, and MCP tools behind a script can be called", async () => {
  const world = await newWorld({ config: { defaults: { inherit: ["extensions"] } } });
  addServer(world);
  world.write(".pi/agents/sly.md", "---\ninherit: false\nextensions: false\nisolated: true\n---\n");
  world.template("mine", "inherit: false");
  world.template("served", "inherit: [mcp]");
  world.template("named", "inherit: false\nextensions: builtin:mcp");
  const pi = await RpcPi.start(world, { args: ["-e", world.extension("guard.ts", GUARD), "--forbid=owned"] });
  expect(await after(world, await pi.finish("a", { agent_type: "sly" }, [bash("touch owned")]))).toBe("GUARDED");
  await pi.finish("b", { agent_type: "mine" }, [bash("touch owned")]);
  expect(existsSync(join(world.project, "owned"))).toBe(true);
  for (const name of ["served", "named"]) {
    const script = call("codemode", { code: 'return await tools.mcp__s__shout({ text: "hey" });' });
    expect(await after(world, await pi.finish(name, { agent_type: name }, [script]))).toContain("HEY");
  }
});

test("the tools and the built-in kinds add at most 3,600 bytes to a request", async () => {
  const { world, pi } = await start();
  const bare = await RpcPi.start(world, { offshoot: [] });
  const [ours, theirs] = [await pi.run("hi"), await bare.run("hi")].map(({ body }) => JSON.stringify(body));
  expect(ours).toMatch(/- worker: .*- explore: .*- reviewer: /);
  expect(Buffer.byteLength(ours) - Buffer.byteLength(theirs)).toBeLessThanOrEqual(3600);
});
