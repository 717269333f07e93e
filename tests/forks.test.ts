import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PI_SCRIPT, REPOSITORY } from "../scripts/scratch-home.ts";
import { bash, call, expectOnce, gate, newWorld, start, textOf, until } from "./support/index.ts";

test("a fork is an ordinary agent, but gets no images and cannot start another", async () => {
  const { world, pi } = await start();
  await pi.run("context");
  const task = world.script(
    call("subtask", { task: "deeper" }),
    call("spawn_agent", { task_name: "x", message: "y" }),
    call("write", { path: "f.txt", content: "x" }),
    "fork done",
  );
  const images = [{ type: "image", data: "AAAA", mimeType: "image/png" }];
  await pi.send("prompt", { message: `/subtask Check the docs, please ${task}`, images });
  await pi.notice(/Images .* do not reach the fork/);
  const id = (await pi.notice("Started check-the-docs-please")).match(/id (\w+)/)[1];
  const card = await expectOnce(pi, "check-the-docs-please");
  expect(textOf(await world.request(task, 3)).match(/A fork cannot start or control agents/g)).toHaveLength(2);
  expect(textOf(world.parentRequests.at(-1))).toContain(`Session: ${card.sessionFile}\nAnswer:\nfork done`);
  expect([world.records().length, existsSync(join(world.project, "f.txt"))]).toEqual([1, true]);
  await pi.tool("send_message", { target: id, message: world.script("resumed") });
  expect((await pi.result("check-the-docs-please", 1)).answer).toBe("resumed");
});

test("slow: a snapshot has the active branch only, after /tree and after compaction", async () => {
  const { world, pi } = await start({ settings: { compaction: { keepRecentTokens: 1 } } });
  await pi.run("TRUNK");
  const trunk = await pi.leaf();
  await pi.run("ABANDONED");
  await pi.say(`/test-tree ${trunk}`);
  const forkOf = async () => {
    const task = world.script({ hold: gate() });
    await pi.say(`/subtask ${task}`);
    return textOf(await world.request(task));
  };
  expect((await forkOf()).match(/TRUNK|ABANDONED/g)).toEqual(["TRUNK"]);
  await pi.run("RECENT");
  await pi.send("compact");
  expect((await forkOf()).match(/TRUNK|compacted|RECENT/g)).toEqual(["compacted", "RECENT"]);
});

test("a snapshot keeps what was recorded after Esc broke off a tool call", async () => {
  const { world, pi } = await start();
  await pi.say(world.script({ ...bash("echo never"), hold: gate() }));
  await pi.event((event) => event.assistantMessageEvent?.type === "toolcall_delta");
  await pi.send("abort");
  await pi.send("bash", { command: "echo AFTER ESC" });
  const task = world.script();
  await pi.say(`/subtask ${task}`);
  const request = await world.request(task);
  expect(textOf(request)).toContain("AFTER ESC");
  expect(JSON.stringify(request.body.messages)).not.toContain("echo never");
});

test("race: a fork during a tool call or a response is taken when asked, with no call unanswered", async () => {
  const { world, pi } = await start({ config: { limits: { concurrentForks: 1 } } });
  const [slot, rest] = [gate(), gate()];
  await pi.say(`/subtask ${world.script({ text: "x", hold: slot })}`);
  const busy = world.script(bash("echo EARLIER"), bash("touch waiting; until [ -e go ]; do sleep 0.05; done"), {
    text: "HALF",
    hold: rest,
  });
  await pi.say(busy);
  await until(() => existsSync(join(world.project, "waiting")));
  const [duringCall, duringResponse] = [world.script(), world.script()];
  await pi.say(`/subtask ${duringCall}`);
  await pi.notice("^Queued");
  world.write("go", "");
  await pi.event((event) => event.assistantMessageEvent?.delta === "HALF");
  await pi.say(`/subtask ${duringResponse}`);
  rest.open();
  await pi.run("LATER");
  slot.open();
  const roles = (request) => request.messages.slice(1).map(({ role }) => role);
  expect(roles(await world.request(duringCall))).toEqual(["user", "assistant", "tool", "user"]);
  expect(roles(await world.request(duringResponse))).toEqual([
    "user",
    "assistant",
    "tool",
    "assistant",
    "tool",
    "user",
  ]);
});

test.each([{}, { args: ["--no-session"] }])("slow: a parent with no file can fork: %j", async (options) => {
  const { world, pi } = await start(options);
  await pi.say(`/subtask first ${world.script("from the fork")}`);
  await world.parentSees("from the fork");
  await until(() => world.records()[0].runs[0].end.acknowledged);
});

test("pi -p waits for a /subtask", async () => {
  const world = await newWorld();
  const { stdout } = await world.run(process.execPath, [
    PI_SCRIPT,
    "-e",
    REPOSITORY,
    "-p",
    `/subtask ${world.script("forked")}`,
  ]);
  expect(stdout).toBe("ok\n");
  expect(textOf(world.parentRequests[0])).toContain("forked");
});

test("slow: /subtask stop ends a run and all that it started; other words are a task", async () => {
  const { world, pi } = await start();
  await pi.run("context");
  await pi.say(`/subtask build ${world.script(bash("setsid sleep 600 & touch started; sleep 600"))}`);
  await until(() => existsSync(join(world.project, "started")));
  const [{ id, name }] = world.records();
  await pi.say("/subtask stop 12ab34");
  await pi.notice('no agent "12ab34"');
  await pi.say("/subtask stop buildd");
  await pi.notice('no agent "buildd"');
  await pi.say("/subtask stop all");
  await pi.notice("press S");
  await pi.say(`/subtask stop ${id.slice(0, 6)}`);
  expect(world.children()).toEqual([]);
  expect((await expectOnce(pi, name)).cause).toBe("The user stopped it.");
  expect(world.parentRequests).toHaveLength(2);
  await pi.say("/subtask stop worrying");
  await pi.say("/subtask stop the dev server");
  for (const started of ["stop-worrying", "stop-the-dev-server"])
    expect((await pi.result(started)).outcome).toBe("completed");
});

test("outside the terminal the commands answer in plain text", async () => {
  const { world, pi } = await start();
  await pi.say("/btw why?");
  await pi.notice("needs an interactive Pi");
  await pi.say("/agents");
  await pi.notice("No agents in this session");
  await pi.finish("scout", {}, ["\x1b[31mall clear"]);
  await pi.say("/subagent scout");
  expect(await pi.notice("^scout \\(")).toMatch(/completed\nTask: [\s\S]*Output: .*all clear/);
  expect(pi.notices.join()).not.toContain("\x1b");
  const { stdout } = await world.run(process.execPath, [
    PI_SCRIPT,
    "-e",
    REPOSITORY,
    "--session",
    pi.file,
    "-p",
    "/subtasks",
  ]);
  expect(stdout).toMatch(/^scout {2}\w{6} {2}completed {2}\$0.02/);
});
