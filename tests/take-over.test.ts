import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startModel } from "../scripts/scripted-model.ts";
import {
  BINARY,
  bash,
  call,
  gate,
  isAlive,
  kill,
  newWorld,
  resultsIn,
  start,
  Terminal,
  textOf,
  until,
} from "./support/index.ts";
import { inSandbox, sandbox } from "./support/sandbox.ts";
import { open } from "./support/screens.ts";
import { commitFiles } from "./support/shell.ts";

const YOURS = "a is yours. /quit hands it back.";
const opener = (world) => world.processes().find(({ args }) => args[1] === "open");
const statusOf = async (world) => (await world.cli("list")).stdout.split("\n")[1];
/** The shell outlives the command, and does not hang up on what that leaves. */
const openHere = (world, ready = YOURS) =>
  Terminal.start(world, { command: ["sh", "-c", `${BINARY} open --here a; echo "exit $?"; sleep 600`], ready });

test("slow: t opens a pane with the agent's model, tools, route and keys; afterwards it goes on, and lands", async () => {
  const world = await newWorld({ config: { setup: "echo ran >> $MARKERS/set-up" } });
  commitFiles(world, { "notes.txt": "one\n" });
  world.template("writer", "tools: read, bash\nworktree: true\nask: true\nmaxTurns: 1");
  const gateway = await startModel((request) => world.respond(Object.assign(request, { via: "gateway" })));
  onTestFinished(gateway.close);
  const route = world.extension(
    join(world.root, "route.js"),
    `pi.registerProvider("scripted", { baseUrl: "${gateway.url}/v1", headers: { "x-key": "sk-in-memory" } });`,
  );
  const terminal = await Terminal.start(world, { args: ["-e", route], env: { ONLY_HERE: "parent" }, columns: 200 });
  const task = world.script("Nothing to do.");
  await terminal.run(call("spawn_agent", { task_name: "a", agent_type: "writer", model: "other", message: task }));
  await world.acknowledged("a");
  const worktree = world.worktreeOf("a");
  expect(existsSync(worktree)).toBe(false);

  terminal.enter("/subagents");
  await terminal.sees("t take over");
  terminal.type("tt");
  const pane = terminal.pane("%1");
  await terminal.sees("Opened a in a new tmux pane", /◇ a .*taken over/);
  await pane.sees(YOURS, "Nothing to do.");
  expect(terminal.tmux("list-panes", "-F", "#{pane_id} #{pane_active}")).toBe("%0 0\n%1 1\n");
  expect(readFileSync(world.marker("set-up"), "utf8")).toBe("ran\nran\n");
  const requests = world.parentRequests.length;
  pane.enter(`FIRST WORDS ${world.script(call("ask_parent", { question: "Which file?" }))}`);
  await pane.sees("Asked.");
  await pane.loses("Working");
  const words = world.script(bash("echo two >> notes.txt; echo $PWD $ONLY_HERE $TMUX_PANE"), "ADDED A LINE");
  pane.enter(words);
  const [before, during] = [await world.request(task), await world.request(words, 1)];
  const launch = ({ via, headers, body, tools, messages }) => [via, headers["x-key"], body.model, tools, messages[0]];
  expect(launch(during)).toEqual(launch(before));
  expect(launch(during).slice(0, 3)).toEqual(["gateway", "sk-in-memory", "other"]);
  expect(during.messages.at(-1).text).toBe(`${worktree} parent %1\n`);
  expect((await world.run("grep", ["-rl", "sk-in-memory", world.agentDir])).stdout).toBe("");
  await pane.sees("ADDED A LINE");

  for (const args of [
    ["send", "a", "hello"],
    ["apply", "a"],
    ["discard", "a"],
    ["rm", "-f", "a"],
  ])
    expect(await world.cli(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining("a is taken over") });
  expect(await statusOf(world)).toContain("taken over");
  terminal.press("t");
  await terminal.sees("a is taken over");

  pane.enter("/quit");
  await terminal.sees(/✓ a .*\$0.08 {2}\+1 -0 to apply · ADDED A LINE/);
  await world.acknowledged("a", 1);
  const card = resultsIn(terminal.sessionFiles()[0]).at(-1);
  expect(card.notes[0]).toContain("The user took it over, and said: FIRST WORDS");
  expect(world.parentRequests.length).toBe(requests);
  terminal.press("a");
  await terminal.sees(/✓ a .*applied/);
  expect(readFileSync(join(world.project, "notes.txt"), "utf8")).toBe("one\ntwo\n");
  const next = world.script();
  await world.cli("send", "a", next);
  expect(textOf(await world.request(next))).toMatch(/Nothing to do[\s\S]*FIRST WORDS[\s\S]*ADDED A LINE/);
});

test.each(["fullscreen", "regular"])(
  "slow: %s, no host: t lends this terminal, and a look leaves no run",
  async (mode) => {
    const { world, terminal, spawn } = await open({
      light: true,
      config: { btw: { hosts: [] } },
      args: ["--tui-mode", mode],
    });
    const hold = gate();
    await spawn({ a: ["FIRST ANSWER"], b: [{ text: "MEANWHILE", hold }] });
    await world.acknowledged("a");
    terminal.enter("/subagents");
    await terminal.sees("→ ● b");
    terminal.press("t");
    await terminal.sees("b is still working");
    terminal.type("jt");
    await terminal.sees(YOURS);
    hold.open();
    await world.acknowledged("b");
    terminal.type("all my keys");
    expect(await terminal.sees("all my keys", YOURS)).not.toContain("MEANWHILE");
    terminal.press("C-u", "C-d");
    await terminal.sees("a is handed back", /✓ b .*MEANWHILE/, /✓ a .*FIRST ANSWER/);
    expect(world.record("a").runs).toHaveLength(1);

    world.configure({ btw: { hosts: [] }, launcher: ["sh", "-c", "echo NO SANDBOX >&2; exit 7"] });
    terminal.press("t");
    await terminal.sees("NO SANDBOX", "Its Pi ended with exit status: 7", "t take over");
  },
);

test("a crash of the parent, the supervisor or the command frees nothing; the end of its Pi does", async () => {
  const { world, pi } = await start({ light: true });
  const hold = gate();
  await pi.finish("a");
  await pi.spawn("b", [{ hold }]);
  const terminal = await openHere(world);
  terminal.enter(`MY WORDS ${world.script("ITS REPLY")}`);
  await terminal.sees("ITS REPLY");
  await pi.run(call("send_message", { target: "a", message: "hello" }));
  expect(world.parentRequests.at(-1).messages.at(-1).text).toContain("a is taken over");
  const second = await world.run("script", ["-qec", `${BINARY} open --here a`, "/dev/null"]);
  expect([second.code, second.stdout]).toEqual([1, expect.stringContaining("a is open in another Pi")]);

  const command = opener(world).pid;
  const own = Number(readFileSync(`/proc/${command}/task/${command}/children`, "utf8"));
  const crashed = [...world.supervisors().map(({ pid }) => pid), pi.process.pid, command];
  for (const pid of crashed) kill(pid);
  await until(() => !crashed.some(isAlive));
  expect((await world.cli("send", "a", "hello")).stderr).toContain("a is taken over");
  await world.noChildren();
  expect(isAlive(own)).toBe(true);

  kill(own);
  await until(async () => (await statusOf(world)).includes("completed"));
  const next = world.script();
  expect((await world.cli("send", "a", next)).stdout).toContain("Resumed a");
  expect(textOf(await world.request(next))).toMatch(/MY WORDS[\s\S]*ITS REPLY/);
  expect(world.record("a").runs[1]).toMatchObject({ end: { outcome: "completed", preview: "ITS REPLY", wake: false } });
});

inSandbox(
  "slow: offshoot open uses a pane and the sandbox, and a pane that is closed hands the agent back",
  async () => {
    const { world, pi } = await start({ light: true });
    world.configure({ launcher: sandbox(world) });
    await pi.finish("a");
    expect(await world.cli("open", "a")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("needs a terminal"),
    });
    const terminal = await Terminal.start(world, {
      command: ["sh", "-c", `${BINARY} open a; sleep 600`],
      columns: 160,
      ready: "Opened a in a new tmux pane",
    });
    const pane = terminal.pane("%1");
    await pane.sees(YOURS);
    const script = world.script(bash("echo $OFFSHOOT_INTERACTIVE; test -w /var/tmp || echo confined"), {
      hold: gate(),
    });
    pane.enter(script);
    expect((await world.request(script, 1)).messages.at(-1).text).toBe("1\nconfined\n");
    terminal.tmux("kill-pane", "-t", "%1");
    expect(await world.ended("a", 1)).toMatchObject({ outcome: "interrupted" });
    await until(() => !opener(world));
    expect(world.record("a").takenOverAt).toBeUndefined();
  },
);

test("a read-only fork stays read-only, and its inherited messages are not taken for the user's", async () => {
  const { world, pi } = await start();
  await pi.run(call("subtask", { task: "a" }));
  await world.acknowledged("a");
  const terminal = await openHere(world);
  const script = world.script(bash("touch written"), "Could not.");
  terminal.enter(script);
  await terminal.sees("Could not.");
  terminal.enter("/quit");
  await terminal.sees("a is handed back.", "exit 0");
  expect(existsSync(join(world.project, "written"))).toBe(false);
  expect(world.record("a").runs[1]).toMatchObject({ task: script, usage: { input: 2000 } });

  rmSync(join(world.record("a").folder, "session.jsonl"));
  const refused = await world.run("script", ["-qec", `${BINARY} open --here a`, "/dev/null"]);
  expect([refused.code, refused.stdout]).toEqual([1, expect.stringContaining("session.jsonl")]);
});
