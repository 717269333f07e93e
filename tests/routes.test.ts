// An agent reaches its model as the parent does, and a model's name means what it means to Pi.
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PI_SCRIPT } from "../scripts/scratch-home.ts";
import { startModel } from "../scripts/scripted-model.ts";
import { BINARY, bash, gate, newWorld, RpcPi, start, textOf } from "./support/index.ts";

/** Another way to the same scripts. Its requests carry `via`. */
async function gateway(world, via) {
  const server = await startModel((request) => world.respond(Object.assign(request, { via })));
  onTestFinished(server.close);
  return `${server.url}/v1`;
}

function providerAt(world, baseUrl) {
  const { scripted } = world.model.modelsJson.providers;
  const models = scripted.models.map((model) => ({ ...model, name: model.id, input: ["text"], maxTokens: 1000 }));
  return { ...scripted, baseUrl, apiKey: "sk-of-acme", models };
}

test.each(["process", "shared"])(
  "slow: %s: a gateway, an extension's provider and a virtual model",
  async (isolation) => {
    const world = await newWorld({ config: { isolation } });
    const [first, second] = [await gateway(world, "first"), await gateway(world, "second")];
    const acme = providerAt(world, first);
    acme.models.push(...Array.from({ length: 1000 }, (_, at) => ({ ...acme.models[0], id: `filler-${at}` })));
    const routes = world.write(
      "routes.ts",
      `import { streamSimple } from "@earendil-works/pi-ai/compat";
    export default (pi) => {
      pi.registerProvider("scripted", { baseUrl: "${first}" });
      pi.registerProvider("acme", ${JSON.stringify(acme)});
      pi.registerProvider("coded", { ...${JSON.stringify(providerAt(world, first))}, api: "coded",
        streamSimple: (model, context, options) => streamSimple({ ...model, api: "openai-completions", baseUrl: "${second}" }, context, options) });
      pi.registerVirtualModel({ provider: "router", id: "auto", name: "Auto",
        route: (_, ctx) => ({ model: ctx.modelRegistry.find("scripted", "other"), thinkingLevel: "off" }) });
      pi.registerCommand("move", { handler: async () => pi.registerProvider("scripted", { baseUrl: "${second}" }) });
      pi.on("tool_call", ({ toolName }) => toolName === "bash" ? { block: true, reason: "not isolated" } : undefined);
    };`,
    );
    const pi = await RpcPi.start(world, { args: ["-e", routes] });
    const agents = [
      ["gateway", undefined, "first", "main"],
      ["acme", "acme/other", "first", "other"],
      ["coded", "coded/main", "second", "main"],
      ["virtual", "router/auto", "first", "other"],
    ];
    // A route that needs code gets a process whatever the isolation, which one of those shows.
    for (const [name, model, via, id] of isolation === "shared" ? agents.slice(0, 3) : agents) {
      const request = await pi.finish(name, { model }, [bash("env; echo listed")]);
      expect([name, request.via, request.body.model]).toEqual([name, via, id]);
      const output = (await world.request(request.script, 1)).messages.at(-1).text;
      expect([output.includes("listed"), output.includes("sk-of-acme")]).toEqual([true, false]);
      if (name === "acme") expect(request.headers.authorization).toBe("Bearer sk-of-acme");
    }
    expect(world.log().match(/shared=true/g) ?? []).toHaveLength(isolation === "shared" ? 2 : 0);

    await pi.say("/move");
    expect((await pi.finish("moved")).via).toBe("second");
    if (isolation === "process") {
      const forked = world.script();
      await pi.say(`/subtask ${forked}`);
      expect((await world.request(forked)).via).toBe("second");
    }
    await pi.quit();
    await world.idle();
    const fromShell = world.script();
    await world.cli("send", "acme", fromShell);
    expect(await world.request(fromShell)).toMatchObject({
      via: "first",
      headers: { authorization: "Bearer sk-of-acme" },
    });
    // Neither another model of its provider nor another provider leads round what the parent's -e set up.
    const resumes = [
      ["gateway", ["--model", "scripted/other"]],
      ["gateway", []],
      ["coded", ["--model", "scripted/main"]],
    ];
    for (const [name, args] of isolation === "process" ? resumes : []) {
      const message = world.script();
      await world.run(BINARY, ["send", name, ...args, message], { env: { PI_SUBAGENT_PI_BIN: PI_SCRIPT } });
      expect((await world.request(message)).via).toBe("first");
      await world.ended(name);
    }
    expect(world.requests.filter(({ via }) => !via)).toEqual([]);
    expect((await world.run("grep", ["-r", "sk-of-acme", world.home])).stdout).toBe("");
  },
);

test("a route that cannot be followed sends nothing", async () => {
  const world = await newWorld();
  const register = `pi.registerProvider("scripted", { baseUrl: "${await gateway(world, "gateway")}" })`;
  const late = world.extension("late.js", `pi.registerCommand("route", { handler: async () => ${register} });`);
  const pi = await RpcPi.start(world, { args: ["-e", late] });
  await pi.say("/route");
  expect((await pi.finish("a")).via).toBe("gateway");
  await pi.quit();
  await world.cli("send", "a", "again");
  expect(JSON.stringify(await world.ended("a", 1))).toContain("route to scripted could not be followed");
  expect(world.requests.filter(({ via }) => !via)).toEqual([]);
});

test("the shared worker follows a change to models.json", async () => {
  const { world, pi } = await start({ config: { isolation: "shared" } });
  await world.request(await pi.spawn("keeps-it-up", [{ hold: gate() }]));
  const { scripted } = world.model.modelsJson.providers;
  const baseUrl = await gateway(world, "new");
  world.write(join(world.agentDir, "models.json"), { providers: { scripted: { ...scripted, baseUrl } } });
  expect((await pi.finish("a")).via).toBe("new");
  expect((await pi.finish("b", { model: "scripted/unlisted" })).body.model).toBe("unlisted");
});

test("slow: names mean what they mean to Pi, within the user's scope, and a resume can change the model", async () => {
  const { world, pi } = await start({ config: { isolation: "shared" } });
  world.env.PI_SUBAGENT_PI_BIN = PI_SCRIPT;
  world.template("bare", "model: other");
  expect((await pi.finish("a", { agent_type: "bare" })).body.model).toBe("other");
  const low = await pi.finish("b", { model: "scripted/other:low" }, [{ error: { status: 402, message: "No credit" } }]);
  expect(low.body).toMatchObject({ model: "other", reasoning_effort: "low" });
  await expect(pi.spawn("c", [], { model: "sonnet" })).rejects.toThrow(/only resembles|several providers/);
  await expect(pi.spawn("c", [], { model: "main" })).rejects.toThrow(
    /several providers.*scripted\/main, claudish\/main/,
  );

  const more = world.script({ hold: gate() });
  await pi.tool("send_message", { target: "b", model: "claudish/main", message: more });
  const resumed = await world.request(more);
  expect([resumed.body.model, textOf(resumed).includes(low.script)]).toEqual(["main", true]);
  expect(resumed.headers).toHaveProperty("anthropic-version");
  expect((await pi.tool("send_message", { target: "b", model: "other", message: "x" })).text).toContain(
    "Stop it first",
  );

  expect((await world.cli("send", "a", "--model", "nowhere/zzz", "x")).stderr).toContain("no usable model");
  const fromShell = world.script();
  await world.cli("send", "a", "--model", "scripted/main:high", fromShell);
  expect((await world.request(fromShell)).body).toMatchObject({ model: "main", reasoning_effort: "high" });

  const scoped = await RpcPi.start(world, { args: ["--models", "scripted/main,claudish/*"] });
  const outside = /outside the user's model scope. Name no model, or use one of: scripted\/main, claudish\/main\.$/;
  await expect(scoped.spawn("d", [], { model: "other" })).rejects.toThrow(outside);
  expect((await scoped.finish("d", { agent_type: "bare" })).body.model).toBe("other");
  expect((await scoped.tool("send_message", { target: "d", model: "other", message: "x" })).text).toMatch(outside);
});
