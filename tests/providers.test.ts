// Results and forks through each of Pi's adapters, against providers that hold requests to their rules.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withRepliesToTools } from "../extension/child/message-order.ts";
import { REPOSITORY } from "../scripts/scratch-home.ts";
import { newWorld, RpcPi, until } from "./support/index.ts";
import { PROVIDER_ENV, PROVIDERS, startProviders } from "./support/providers/index.ts";

const said = ({ turns }) => turns.map(({ text }) => text).join("\n");
const toolTurns = ({ turns }) => turns.filter(({ role }) => role === "tool").length;
const RUN_TRUE = { name: "bash", args: { command: "true" } };

async function start(respond, args) {
  const world = await newWorld({ settings: { defaultProvider: "chat", transport: "sse" } });
  const requests = [];
  const providers = await startProviders((request) => respond(request, world, requests.push(request)));
  world.closers.push(providers.close);
  world.write(join(world.agentDir, "models.json"), providers.modelsJson);
  const pi = await RpcPi.start(world, { args, env: PROVIDER_ENV });
  /** The first such request, or else a failure that shows what a provider refused. */
  async function request(matches) {
    await until(() => providers.refusals.length > 0 || requests.some(matches));
    expect(providers.refusals).toEqual([]);
    return requests.find(matches);
  }
  return { world, pi, request };
}

test("there is a provider here for each of Pi's adapters", () => {
  const types = readFileSync(join(REPOSITORY, "node_modules/@earendil-works/pi-ai/dist/types.d.ts"), "utf8");
  const known = /type KnownApi = (.*);/.exec(types)[1].match(/[\w-]+/g);
  expect(new Set(Object.values(PROVIDERS).map(({ api }) => api))).toEqual(new Set(known));
});

test("slow: on each adapter, a fork with no tools starts after a tool's result, and its answer joins the running parent", async () => {
  const isFork = (request) => said(request).includes("side worker");
  async function respond(request, world) {
    if (isFork(request)) return { text: `ANSWER OF ${request.provider}` };
    if (toolTurns(request) === 1) return { name: "subtask", args: { task: request.provider } };
    if (toolTurns(request) === 2) await world.ended(request.provider);
    return toolTurns(request) < 3 ? RUN_TRUE : { text: "done" };
  }
  const { world, pi, request } = await start(respond, ["--tools", "bash,subtask"]);
  for (const [provider, { model = "main" }] of Object.entries(PROVIDERS)) {
    await pi.send("new_session");
    await pi.send("set_model", { provider, modelId: model });
    await pi.say("Begin");
    const fork = await request((one) => one.provider === provider && isFork(one));
    expect([fork.model, toolTurns(fork), world.record(provider).spec.tools], provider).toEqual([model, 1, []]);
    const parent = await request((one) => one.provider === provider && toolTurns(one) === 3);
    expect(said(parent).split(`ANSWER OF ${provider}`), provider).toHaveLength(2);
    await pi.settled();
    await pi.say("Later");
    const later = await request((one) => one.provider === provider && said(one).endsWith("Later"));
    expect(later.turns.slice(0, parent.turns.length), provider).toEqual(parent.turns);
    await pi.settled();
  }
});

test("slow: a Mistral agent whose id begins with its provider's name gets the answer to its question, in either kind of child", async () => {
  function respond(request) {
    const [, isolation] = /Start (\w+)$/.exec(said(request)) ?? [];
    if (isolation)
      return { name: "spawn_agent", args: { task_name: isolation, agent_type: isolation, message: "Ask" } };
    const asks = request.tools.includes("ask_parent") && toolTurns(request) === 0;
    return asks ? { name: "ask_parent", args: { question: "Which?" } } : { text: "done" };
  }
  const { world, pi, request } = await start(respond, []);
  await pi.send("set_model", { provider: "gateway", modelId: "gateway/devstral" });
  for (const isolation of ["process", "shared"]) {
    world.template(isolation, `ask: true\nisolation: ${isolation}`);
    await pi.say(`Start ${isolation}`);
    await world.acknowledged(isolation);
    await world.cli("send", isolation, `Take ${isolation}`);
    expect((await request((one) => said(one).endsWith(`Take ${isolation}`))).model).toBe("gateway/devstral");
    await world.acknowledged(isolation, 1);
    await pi.settled();
  }
});

test("a reply goes in wherever Pi would send a user message after a tool's result, and nowhere else", () => {
  const assistant = (block, stopReason = "stop") => ({ role: "assistant", content: [block], stopReason });
  const messages = {
    u: { role: "user" },
    c: { role: "custom" },
    t: { role: "toolResult" },
    a: assistant({ type: "text", text: "a" }),
    C: assistant({ type: "toolCall" }),
    x: assistant({ type: "text", text: "cut off" }, "aborted"),
    _: assistant({ type: "text", text: " " }),
  };
  const letterOf = (message) => Object.keys(messages).find((letter) => messages[letter] === message) ?? "+";
  for (const expected of ["uCtCtau", "uCtt+cua", "uCtx+u", "uCt_+u", "uC+u", "uCt+cCt+u"]) {
    const session = [...expected.replaceAll("+", "")].map((letter) => messages[letter]);
    expect(withRepliesToTools(session).map(letterOf).join("")).toBe(expected);
  }
});
