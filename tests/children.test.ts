// What a fresh agent is started with.
import { existsSync, globSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { PI_SCRIPT, REPOSITORY } from "../scripts/scratch-home.ts";
import { bash, call, gate, isAlive, newWorld, RpcPi, start, textOf, until } from "./support/index.ts";

const skill = (world, folder, name) =>
  world.write(join(folder, name, "SKILL.md"), `---\nname: ${name}\ndescription: About ${name}\n---\nBody`);
const TOOL = (name) =>
  `pi.registerTool({ name: "${name}", label: "x", description: "x", parameters: { type: "object", properties: {} }, execute: async () => ({ content: [{ type: "text", text: "${name} ran" }] }) });`;

describe.each(["process", "shared"])("%s", (isolation) => {
  test("it discovers nothing, and inherits the model, thinking level and tools", async () => {
    const world = await newWorld({ config: { isolation } });
    world.write("AGENTS.md", "PROJECT RULES");
    world.write(join(world.agentDir, "APPEND_SYSTEM.md"), "APPENDED");
    skill(world, join(world.agentDir, "skills"), "discovered");
    world.extension(join(world.agentDir, "extensions/extra.js"), TOOL("extra"));
    const pi = await RpcPi.start(world, {
      args: ["--model", "scripted/other", "--thinking", "high", "--exclude-tools", "edit"],
    });
    const request = await pi.finish("a");
    expect(request.tools).toEqual(["read", "bash", "write"]);
    expect(request.body).toMatchObject({ model: "other", reasoning_effort: "high" });
    expect(request.messages[0].text).toContain(readFileSync(join(world.home, "SYSTEM.md"), "utf8").trim());
    expect(textOf(request)).not.toMatch(/PROJECT RULES|APPENDED|discovered/);
    expect(textOf(world.parentRequests[0])).toMatch(/APPENDED[\s\S]*PROJECT RULES[\s\S]*discovered/);
  });

  test("a template's keys apply, the call's win, and its skills are added", async () => {
    const { world, pi } = await start({ config: { isolation, defaults: { skills: ["./by-default"] } } });
    world.write("AGENTS.md", "PROJECT RULES");
    world.write(join(world.home, "SYSTEM.md"), "MY OWN PROMPT");
    skill(world, world.home, "by-default");
    skill(world, join(world.home, "agents"), "by-template");
    skill(world, join(world.agentDir, "skills"), "by-call");
    world.template(
      "t",
      "provider: scripted\nmodel: other\nthinking: low\ntools: read, ls\nskills: ./by-template\ncontextFiles: true",
      "TEMPLATE BODY",
    );
    // Agents that stay keep the shared worker up for the next.
    const firstRequest = async (name, options) => world.request(await pi.spawn(name, [{ hold: gate() }], options));
    const plain = await firstRequest("a", { agent_type: "t" });
    expect(plain.body).toMatchObject({ model: "other", reasoning_effort: "low" });
    expect(plain.tools).toEqual(["read", "ls"]);
    expect(textOf(plain)).toMatch(/^MY OWN PROMPT\n[\s\S]*\nTEMPLATE BODY[\s\S]*PROJECT RULES[\s\S]*About by-template/);
    const overridden = await firstRequest("b", {
      agent_type: "t",
      model: "scripted/main",
      thinking: "high",
      skills: ["by-call"],
    });
    expect(overridden.body).toMatchObject({ model: "main", reasoning_effort: "high" });
    expect(textOf(overridden).match(/About by-\w+/g)).toEqual(["About by-template", "About by-call"]);
    expect(textOf(await firstRequest("c"))).toContain("About by-default");
  });

  test("its files are private, and its commands get none of its Node's options", async () => {
    const { world, pi } = await start({ config: { isolation } });
    const hold = gate();
    const task = await pi.spawn("a", [bash('echo "[$NODE_OPTIONS]"'), { text: "done", hold }]);
    expect((await world.request(task, 1)).messages.at(-1).text).toBe("[]\n");
    const { folder: sockets } = JSON.parse(readFileSync(join(world.home, "live", `${pi.sessionId}.json`), "utf8"));
    expect(statSync(sockets).mode & 0o077).toBe(0);
    hold.open();
    await world.acknowledged("a");
    const stored = globSync(join(world.home, "runs/**"));
    expect(stored.length).toBeGreaterThan(5);
    expect(stored.filter((path) => statSync(path).mode & 0o077)).toEqual([]);
  });

  test("it boots while the call is being written, and is adopted", async () => {
    const { world, pi } = await start({ config: { isolation } });
    const written = gate();
    const task = world.script({ hold: gate() });
    await pi.say(
      world.script({
        ...call("spawn_agent", { task_name: "a", model: "scripted/other", message: task }),
        hold: written,
      }),
    );
    const { pid } = await until(() => world.children().find(({ args }) => args[0] === "pi"));
    expect(world.requests).toHaveLength(1);
    written.open();
    expect((await world.request(task)).body.model).toBe("other");
    expect(isAlive(pid)).toBe(true);
  });

  test("an early start that is not used leaves no trace, and none passes the limit", async () => {
    const { world, pi } = await start({ light: "all", config: { isolation, limits: { concurrentAgents: 2 } } });
    const calls = ["a", "b", "c", "d"].map((task_name) => ({
      name: "spawn_agent",
      args: { task_name, message: "task" },
    }));
    await pi.say(world.script({ calls, hold: gate() }));
    await until(
      () => world.children().filter(({ args }) => args[0] === "pi").length === (isolation === "shared" ? 1 : 2),
    );
    expect(world.children().length).toBeLessThanOrEqual(2);
    await pi.send("abort");
    await world.idle();
    expect(world.requests).toHaveLength(1);
    expect(existsSync(join(world.home, "runs"))).toBe(false);
  });
});

test("a shared worker hosts many agents; one with an extension gets a process", async () => {
  const { world, pi } = await start({ light: "all", config: { isolation: "shared" } });
  for (const name of ["a", "b", "c"]) await world.request(await pi.spawn(name, [{ hold: gate() }]));
  expect(world.children()).toHaveLength(1);
  world.template("t", `extensions: ${world.extension("e.js", "")}`);
  await world.request(await pi.spawn("d", [{ hold: gate() }], { agent_type: "t" }));
  expect(world.children()).toHaveLength(2);
});

test("a task or a message is text, whatever it starts with, and a child cannot start agents", async () => {
  const { world, pi } = await start();
  const commands = world.extension("c.js", 'pi.registerCommand("wipe", { handler: async () => {} });');
  world.template("t", `extensions: ${commands}, ${REPOSITORY}`);
  let earlier;
  for (const prefix of ["/wipe", "@file", "--help", "!ls"]) {
    const hold = gate();
    const script = world.script({ text: "ok", hold });
    const message = `${prefix} ${script}`;
    if (prefix === "/wipe") await pi.tool("spawn_agent", { task_name: "a", agent_type: "t", message });
    else await pi.tool("send_message", { target: "a", message });
    earlier?.open();
    earlier = hold;
    const request = await world.request(script);
    expect(request.messages.at(-1).text.trim()).toBe(message);
    expect(request.tools).toEqual(["read", "bash", "edit", "write"]);
  }
});

test("extensions are paths or installed packages, project first, and their tools work", async () => {
  const world = await newWorld({ config: { defaults: { extensions: ["npm:@acme/tools@1.0.0"] } } });
  const install = (root, tool) => {
    world.write(join(root, "npm/node_modules/@acme/tools/package.json"), { pi: { extensions: ["./main.js"] } });
    world.extension(join(root, "npm/node_modules/@acme/tools/main.js"), TOOL(tool));
  };
  install(world.agentDir, "global_tool");
  install(".pi", "project_tool");
  const pi = await RpcPi.start(world, { args: ["--approve"] });
  // Without settings.json, Pi would never have asked whether to trust this project's packages.
  const request = await pi.finish("a", {}, [call("global_tool")]);
  expect(textOf(await world.request(request.script, 1))).toContain("global_tool ran");
  world.write(".pi/settings.json", {});
  expect((await pi.finish("b")).tools, "a file that appears later was not trusted").toContain("global_tool");
  const trusting = await RpcPi.start(world, { args: ["--approve"] });
  expect((await trusting.finish("b")).tools).toEqual(["read", "bash", "edit", "write", "project_tool"]);
  world.template("bare", "extensions: []");
  expect((await pi.finish("c", { agent_type: "bare" })).tools).toEqual(["read", "bash", "edit", "write"]);
});

test("a bad template, skill, model or level is refused with the valid choices", async () => {
  const prepare = (world) => skill(world, join(world.agentDir, "skills"), "known");
  const { world, pi } = await start({ prepare });
  world.template("real", "description: x");
  for (const [options, choices] of [
    [{ agent_type: "unreal" }, /no template "unreal".*\n- real/],
    [{ skills: ["unknown"] }, /no skill "unknown". Leave skills out.*known/],
    [
      { model: "nowhere/zzz" },
      /no usable model "nowhere\/zzz".* Name no model, or use one of: scripted\/main, scripted\/other/,
    ],
    [{ thinking: "hard" }, /off, minimal/],
  ])
    await expect(pi.spawn("a", [], options)).rejects.toThrow(choices);
  expect(world.records()).toEqual([]);
});

test("a key from --api-key is explained", async () => {
  const world = await newWorld();
  const { scripted } = world.model.modelsJson.providers;
  world.write(join(world.agentDir, "models.json"), { providers: { scripted: { ...scripted, apiKey: undefined } } });
  const keyed = await RpcPi.start(world, { args: ["--model", "scripted/main", "--api-key", "sk-transient"] });
  await keyed.say("/subtask keyless");
  expect((await keyed.result("keyless")).cause).toContain("came from --api-key");
  expect(JSON.stringify(world.records())).not.toContain("sk-transient");
});

test("a child runs the parent's own Pi, not the one on PATH, with no task or prompt in its arguments", async () => {
  // Pi overwrites its command line, so a launcher records it.
  const world = await newWorld({ config: { launcher: ["sh", "-c", 'echo "$@" > args.txt; exec "$@"', "sh"] } });
  world.write("bin/pi", "#!/bin/sh\nexit 1", 0o755);
  world.template("t", "description: x", "SECRET BODY");
  const pi = await RpcPi.start(world, { env: { PATH: `${world.project}/bin:${world.env.PATH}` } });
  expect(textOf(await pi.finish("a", { agent_type: "t" }))).toContain("SECRET BODY");
  const args = readFileSync(join(world.project, "args.txt"), "utf8");
  expect(args).toContain(realpathSync(PI_SCRIPT));
  expect(args).not.toMatch(/SECRET|\[script/);
});
