import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, envelopes, expectOnce, gate, start, textOf, until } from "./support/index.ts";

test("a result joins a running parent before its next request", async () => {
  const { world, pi } = await start({ light: true });
  const hold = gate();
  await pi.spawn("a", [{ text: "answer", hold }]);
  const busy = async () => {
    hold.open();
    await world.ended("a");
    return bash("true");
  };
  const { script } = await pi.run(busy, "seen");
  expect(envelopes(await world.request(script, 1), "a")).toBe(1);
  expect(world.requests.filter((request) => request.script === script)).toHaveLength(2);
  await expectOnce(pi, "a");
});

test("race: a result that a wait or a read returned is not announced again", async () => {
  const { world, pi } = await start({ light: true });
  const spawn = (name, ...replies) => ({
    name: "spawn_agent",
    args: { task_name: name, message: world.script(...replies) },
  });
  const waits = [
    { name: "wait_agent", args: {} },
    { name: "wait_agent", args: { targets: null } },
  ];
  await pi.run({ calls: [spawn("a", "from a"), spawn("b", "from b"), ...waits] });
  expect(
    pi
      .toolResults()
      .slice(2)
      .map(({ text }) => text.match(/from \w/g))
      .sort(),
  ).toEqual([["from a"], ["from b"]]);

  const hold = gate();
  await pi.spawn("c", [{ text: "from c", hold }]);
  expect((await pi.tool("read_agent_response", { target: "c" })).text).toContain("no answer yet");
  await pi.run(async () => {
    hold.open();
    await world.ended("c");
    return call("read_agent_response", { target: "/c" });
  });
  expect(pi.toolResults().at(-1).text).toContain("from c");
  for (const name of ["a", "b", "c"]) await expectOnce(pi, name);
});

test("wait_all_agents returns every result, and a wait for nothing returns at once", async () => {
  const { world, pi } = await start({ light: true });
  expect((await pi.tool("wait_agent", { targets: [""] })).text).toBe("Nothing to wait for.");
  const hold = gate();
  await pi.spawn("a", [{ text: "from a", hold }]);
  await pi.spawn("b", [() => hold.then(() => ({ error: { status: 400, message: "bad request" } }))]);
  const waiting = pi.tool("wait_all_agents", {});
  await pi.event((event) => event.toolName === "wait_all_agents");
  hold.open();
  const { text } = await waiting;
  expect(text).toContain("from a");
  expect(text).toMatch(/status="failed">\nCause: The model failed: .*bad request/);
  await world.acknowledged("b");
  expect((await pi.tool("wait_all_agents", { targets: "a" })).text).toContain("Already delivered: a");
  expect(await pi.tool("wait_agent", { targets: ["nobody"] })).toMatchObject({
    isError: true,
    text: expect.stringMatching(/Its agents: [ab], [ab]/),
  });
});

test.each(["abort", "message"])("%s ends a wait and spares the agent", async (how) => {
  const { world, pi } = await start({ light: true });
  const hold = gate();
  await pi.spawn("a", [{ text: "survived", hold }]);
  await pi.say(world.script(call("wait_agent")));
  await pi.event((event) => event.toolName === "wait_agent");
  await (how === "abort" ? pi.send("abort") : pi.say("something else"));
  await pi.settled();
  expect(pi.toolResults().at(-1).text).toContain("ended early");
  hold.open();
  expect(await expectOnce(pi, "a")).toMatchObject({ outcome: "completed", answer: "survived" });
});

test("send_message steers a running agent, and resumes a settled one after a restart", async () => {
  const { world, pi } = await start();
  const hold = gate();
  await world.request(await pi.spawn("a", [{ text: "first thought", hold }]));
  const steer = world.script("steered answer");
  expect((await pi.tool("send_message", { target: "a", message: `/${steer}` })).text).toMatch(/^Sent to a/);
  hold.open();
  expect((await expectOnce(pi, "a")).answer).toBe("first thought\n\n[After a further message]\nsteered answer");
  await pi.quit();

  const again = await pi.reopen();
  const more = world.script("second answer");
  expect((await again.tool("send_message", { target: "a", message: more })).text).toMatch(/^Resumed a/);
  expect(textOf(await world.request(more))).toMatch(/first thought[\s\S]*steered answer/);
  expect((await again.result("a", 1)).answer).toBe("second answer");
});

test("interrupt_agent ends the run with its partial answer, and keeps the conversation", async () => {
  const { world, pi } = await start();
  await pi.spawn("a", [{ text: "so far", ...bash("touch started; sleep 600") }]);
  await until(() => existsSync(join(world.project, "started")));
  expect((await pi.tool("interrupt_agent", { target: "a" })).text).toMatch(
    /status="interrupted"[\s\S]*Partial answer:\nso far/,
  );
  expect(world.children()).toEqual([]);
  await expectOnce(pi, "a");
  expect((await pi.tool("interrupt_agent", { target: "a" })).text).toContain("not running");
  const more = world.script();
  await pi.tool("send_message", { target: "a", message: more });
  expect(textOf(await world.request(more))).toContain("so far");
});

test("a failed run never reports an earlier run's text", async () => {
  const { world, pi } = await start({ light: true });
  await pi.finish("a", {}, ["old text"]);
  await pi.tool("send_message", {
    target: "a",
    message: world.script({ error: { status: 401, message: "no such key" } }),
  });
  expect(await pi.result("a", 1)).toMatchObject({
    outcome: "failed",
    answer: "",
    cause: expect.stringContaining("no such key"),
  });
  expect((await pi.tool("read_agent_response", { target: "a" })).text).not.toContain("old text");
});

test("a run with no model turn is a failure", async () => {
  const { world, pi } = await start({ light: true });
  world.template("mute", `extensions: ${world.extension("mute.js", 'pi.on("input", () => ({ action: "handled" }));')}`);
  await pi.spawn("a", [], { agent_type: "mute" });
  expect(await pi.result("a")).toMatchObject({
    outcome: "failed",
    cause: expect.stringContaining("without a response"),
  });
});

test("slow: a retry or a compaction inside the child is not an end", async () => {
  const { pi } = await start({ settings: { retry: { baseDelayMs: 1 }, compaction: { keepRecentTokens: 1 } } });
  await pi.spawn("retry", [{ error: { status: 503, message: "overloaded" } }, "after the retry"]);
  expect(await pi.result("retry")).toMatchObject({ outcome: "completed", answer: "after the retry" });
  const overflow = { error: { status: 400, message: "context_length_exceeded" } };
  await pi.spawn("compact", [bash("true"), bash("true"), overflow]);
  const { outcome, sessionFile } = await pi.result("compact");
  expect(outcome).toBe("completed");
  expect(readFileSync(sessionFile, "utf8")).toContain('"type":"compaction"');
});

test("race: names are checked, unique in a parent even for parallel calls, and private to it", async () => {
  const { pi } = await start({ light: true });
  await pi.run({ calls: Array(3).fill({ name: "spawn_agent", args: { task_name: "same", message: "task" } }) });
  expect(pi.toolResults().filter(({ isError }) => !isError)).toHaveLength(1);
  await expectOnce(pi, "same");
  const refusal = async (args) => {
    const { isError, text } = await pi.tool("spawn_agent", { task_name: "x", message: "task", ...args });
    return isError && text;
  };
  expect(await refusal({ task_name: "same" })).toContain("already has an agent");
  expect(await refusal({ task_name: "?!" })).toContain("letters, digits");
  expect(await refusal({ message: " " })).toContain("empty");
  expect(await refusal({ message: "x".repeat(1_100_000) })).toContain("1 MiB");

  const { sessionId } = pi;
  await pi.send("new_session");
  for (const tool of ["read_agent_response", "interrupt_agent", "send_message"])
    expect((await pi.tool(tool, { target: "same", message: "hi" })).text).toContain("has no agent");
  await pi.finish("same", { agent_type: "", model: null, skills: null, thinking: " " });
  await pi.finish("different");
  expect((await pi.tool("list_agents", { path_prefix: "/sa" })).text).toMatch(
    /^same \(id \w+\): completed, \$0.02[^\n]*$/,
  );
  expect((await pi.tool("list_agents", { include_all: true })).text).toContain(
    `same: completed, in the session ${sessionId}`,
  );
});

test("calls of one response keep their order, also behind a spawn with a template", async () => {
  const { world, pi } = await start({ light: true });
  world.template("reader", "tools: read");
  await pi.run({
    calls: [
      { name: "spawn_agent", args: { task_name: "a", agent_type: "reader", message: world.script("FROM A") } },
      { name: "wait_agent", args: { targets: ["a"] } },
    ],
  });
  expect(world.parentRequests[1].messages.at(-1).text).toContain("FROM A");
});
