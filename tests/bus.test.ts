// Other extensions, which start and follow agents over `pi.events`.
import { join } from "node:path";
import { expect, test } from "vitest";
import { readSpawn } from "../extension/bus/options.ts";
import { PI_SCRIPT, REPOSITORY } from "../scripts/scratch-home.ts";
import { bash, call, envelopes, expectOnce, gate, newWorld, RpcPi, readLines, start, until } from "./support/index.ts";
import { commitFiles } from "./support/shell.ts";

const CLIENT = ["-e", join(import.meta.dirname, "support/bus-client.js")];
let lastRequest = 0;

const logOf = (world) => readLines(join(world.root, "bus.jsonl"));
const heard = (world, event, id) => until(() => logOf(world).find((line) => line.event === event && line.id === id));
const eventsOf = (world, id) => logOf(world).flatMap((line) => (line.id === id ? line.event : []));

async function ask(pi, verb, fields = {}) {
  const requestId = `q${++lastRequest}`;
  await pi.say(`/bus ${JSON.stringify([verb, requestId, fields])}`);
  return (await until(() => logOf(pi.world).find((line) => line.requestId === requestId))).reply;
}

async function spawn(pi, replies, options = {}, type = "general-purpose") {
  const script = pi.world.script(...replies);
  const reply = await ask(pi, "spawn", { type, prompt: script, options });
  expect(reply).toEqual({ success: true, data: { id: expect.any(String) } });
  return { id: reply.data.id, script };
}

test("a result is announced, and reaches the model once unless it is consumed", async () => {
  const { world, pi } = await start({ light: true, args: CLIENT });
  await pi.run("Hello.");
  expect(logOf(world)).toEqual([{ event: "ready" }]);
  expect(await ask(pi, "ping")).toEqual({ success: true, data: { version: 2 } });

  const long = "A line of the report.\n".repeat(5000).trim();
  const { id } = await spawn(pi, [long], { description: "Fix the cart", isBackground: true, model: null });
  const payload = { type: "general-purpose", description: "Fix the cart", status: "completed", result: long };
  expect(await heard(world, "completed", id)).toMatchObject({ ...payload, usage: { cost: {} }, tokens: {} });
  await expectOnce(pi, "fix-the-cart");
  expect(eventsOf(world, id)).toEqual(["started", "completed"]);

  const requests = world.parentRequests.length;
  await spawn(pi, ["Taken."], { description: "mine" });
  await world.acknowledged("mine");
  expect(logOf(world)).toContainEqual({ requestId: "own", reply: { success: true } });
  expect(world.parentRequests).toHaveLength(requests);
  expect(envelopes(await pi.run("next"), "mine")).toBe(0);
  expect(pi.results("mine").map(({ answer }) => answer)).toEqual(["Taken."]);

  await pi.finish("models", {}, ["Of the model."]);
  expect(await heard(world, "completed", world.record("models").id)).toMatchObject({ result: "Of the model." });
});

test("slow: a stop, an abort, a limit and a failed check are each told as what they are; a question is not told", async () => {
  const { world, pi } = await start({ args: CLIENT, config: { limits: { checkAttempts: 0 } } });
  await pi.run("Hello.");
  const stopped = await spawn(pi, [{ hold: gate() }]);
  const aborted = await spawn(pi, [{ hold: gate() }], { signal: true });
  const [agentId, refusal] = [stopped.id, (error) => ({ success: false, error })];
  expect(await ask(pi, "consume", { agentId })).toEqual(refusal("Agent not found or still running"));
  expect(await ask(pi, "stop", { agentId })).toEqual({ success: true });
  expect(await ask(pi, "stop", { agentId })).toEqual(refusal("Agent is not running"));
  expect(await ask(pi, "stop", {})).toEqual(refusal("Agent not found"));
  expect(eventsOf(world, aborted.id)).not.toContain("failed");
  await pi.say("/bus-abort");
  for (const { id } of [stopped, aborted])
    expect(await heard(world, "failed", id)).toMatchObject({ status: "stopped" });

  const limited = await spawn(pi, [bash("true"), bash("true"), "Too late."], { maxTurns: 1 });
  expect(await heard(world, "failed", limited.id)).toMatchObject({
    status: "aborted",
    error: expect.stringContaining("turn"),
  });

  commitFiles(world, { "a.txt": "a\n" });
  world.template("checked", "check: test ! -e b.txt\nask: true");
  const replies = [call("ask_parent", { question: "Which file?" }), bash("echo b > b.txt"), "All green."];
  const { id } = await spawn(pi, replies, { isolation: "worktree", name: "asker" }, "checked");
  await world.parentSees("Which file?");
  expect(await ask(pi, "consume", { agentId: id })).toMatchObject({ success: false });
  await pi.tool("send_message", { target: "asker", message: "b.txt" });
  expect(await heard(world, "failed", id)).toMatchObject({ status: "error", error: expect.stringContaining("b.txt") });
  expect(eventsOf(world, id)).toEqual(["started", "started", "failed"]);
});

test("less power is given, or the agent is refused", async () => {
  const { world, pi } = await start({ light: true, args: CLIENT, config: { limits: { turns: 5 } } });
  commitFiles(world, { "a.txt": "a\n" });
  world.template("heir", "inherit: true");
  world.template("grounded", "isolation: off");
  await spawn(pi, [], { name: "free", maxTurns: 50 }, "heir");
  await spawn(pi, [], { name: "bare", maxTurns: 2, isolated: true }, "heir");
  expect(world.record("free").spec).toMatchObject({ limits: { turns: 5 }, contextFiles: true });
  expect(world.record("free").spec.extensions).toContain(CLIENT[1]);
  expect(world.record("bare").spec).toMatchObject({ limits: { turns: 2 }, extensions: [], contextFiles: false });

  const error = async (type, options) => (await ask(pi, "spawn", { type, prompt: "Go.", options })).error;
  expect(await error("grounded", { isolation: "worktree" })).toContain("allows no worktree");
  expect(await error("nobody", {})).toContain('no template "nobody"');
  world.configure({ defaults: { inherit: true } });
  expect(await error("worker", { isolated: true })).toContain("cannot be isolated");
  expect(world.records()).toHaveLength(2);
});

test.each([
  [{ tools: ["read"] }, "cannot honour tools"],
  [{ max_turns: 3, structuredOutput: {} }, "cannot honour max_turns, structuredOutput"],
  [{ cwd: "/elsewhere" }, "cannot honour cwd"],
  [{ inheritContext: true }, "cannot honour inheritContext"],
  [{ isolated: "yes" }, "isolated must be"],
  [{ isolation: "container" }, "isolation must be"],
  [{ maxTurns: -1 }, "maxTurns must be"],
  [[], "options must be"],
])("the options %j are refused", (options, error) => {
  expect(() => readSpawn({ prompt: "Go.", options }, "/project")).toThrow(error);
});

test("options that ask for nothing are taken, and a model may be an object", () => {
  const options = {
    cwd: "/project",
    model: { provider: "p", id: "m" },
    maxTurns: undefined,
    onQueued() {},
    tools: null,
  };
  expect(readSpawn({ prompt: "Fix the cart.", options }, "/project")).toMatchObject({
    name: "fix-the-cart",
    options: { template: "general-purpose", model: "p/m", restrictions: { turns: null } },
  });
});

test("a run that ends while Pi is away is told to the next Pi, once its extensions listen", async () => {
  const { world, pi } = await start({ light: true, args: CLIENT, config: { onQuit: "keep" } });
  await pi.run("Hello.");
  const hold = gate();
  const { id, script } = await spawn(pi, [{ text: "Late.", hold }], { description: "mine" });
  await world.request(script);
  await pi.quit();
  hold.open();
  await world.ended("mine");
  const next = await pi.reopen({ args: CLIENT, env: { BUS_SLOW_START: "1000" } });
  expect(await heard(world, "completed", id)).toMatchObject({ description: "mine", result: "Late." });
  await world.acknowledged("mine");
  expect(envelopes(await next.run("next"), "mine")).toBe(0);
});

test("while @tintinweb/pi-subagents is loaded too, it alone answers", async () => {
  const world = await newWorld({ light: true });
  const other = world.extension(
    "other.js",
    `globalThis[Symbol.for("pi-subagents:manager")] = {};
    pi.events.on("subagents:rpc:spawn", ({ requestId }) => pi.events.emit("subagents:rpc:spawn:reply:" + requestId, {}));`,
  );
  const pi = await RpcPi.start(world, { args: [...CLIENT, "-e", other] });
  await ask(pi, "spawn", { prompt: "Go." });
  await pi.finish("later");
  expect(world.records().map(({ name }) => name)).toEqual(["later"]);
});

test("pi -p stays for the result of an agent that an extension has started", async () => {
  const world = await newWorld({ light: true });
  const prompt = world.script(call("launch", { prompt: world.script("Found it.") }), "Waiting.", "It has come.");
  const { stdout } = await world.run(process.execPath, [PI_SCRIPT, "-e", REPOSITORY, ...CLIENT, "-p", prompt]);
  await world.parentSees("Found it.");
  expect(stdout).toMatch(/Waiting|It has come/);
});

test.each(["before", "after"])(
  "slow: a task list that loads %s Offshoot finds it, and chains its tasks",
  async (order) => {
    const world = await newWorld({ light: true });
    const list = world.extension(
      "list.js",
      `let isThere = false;
    let count = 0;
    const ask = (verb, fields) => new Promise((resolve) => {
      const requestId = String(++count);
      pi.events.on("subagents:rpc:" + verb + ":reply:" + requestId, resolve);
      pi.events.emit("subagents:rpc:" + verb, { requestId, ...fields });
    });
    const look = async () => { isThere = (await ask("ping")).data.version === 2; };
    look();
    pi.events.on("subagents:ready", look);
    async function work(prompt) {
      const options = { description: "Überprüfe: cart.js", isBackground: true, maxTurns: undefined };
      const { data } = await ask("spawn", { type: "Explore", prompt, options });
      return new Promise((resolve) => pi.events.on("subagents:completed", (end) => end.id === data.id && resolve(end.result)));
    }
    const execute = async (_, { first, second }) => {
      const text = isThere ? await work(second + (await work(first))) : "Nobody answers.";
      return { content: [{ type: "text", text }] };
    };
    pi.registerTool({ name: "chain", label: "chain", description: "Runs two tasks.", parameters: { type: "object" }, execute });`,
    );
    const both = order === "before" ? [list, REPOSITORY] : [REPOSITORY, list];
    const pi = await RpcPi.start(world, { offshoot: both.flatMap((path) => ["-e", path]) });
    const [first, second] = [world.script("One."), world.script("Two.")];
    expect(await pi.tool("chain", { first, second })).toEqual({ text: "Two.", isError: false });
    expect((await world.request(second)).messages.at(-1).text).toContain("One.");
    for (const name of ["überprüfe-cart-js", "überprüfe-cart-js-2"]) await expectOnce(pi, name);
  },
);
