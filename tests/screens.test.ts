// The real Pi in tmux.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BINARY, bash, call, gate, newWorld, RpcPi, readLines, start, Terminal } from "./support/index.ts";
import { forever, open } from "./support/screens.ts";

const numbered = (count) => Array.from({ length: count }, (_, at) => `- line ${at + 1}.`).join("\n");

test("slow: the rail shows four rows and a count, and goes when nothing is active", async () => {
  const { world, terminal, spawn } = await open({ config: { limits: { concurrentAgents: 3 } } });
  world.template("reader", "tools: read");
  await spawn(
    { builder: [bash("sleep 600 # cargo test")], reviewer: forever(), c: forever(), d: [], e: [], f: [] },
    { reviewer: { agent_type: "reader" } },
  );
  await terminal.sees(
    /─\n● builder +\w{6} +\d+s can write \$0.02 {2}bash: sleep 600 # cargo test\n● reviewer \w{6} +\d+s read-only \$0.00 {2}thinking\n● c .*\n○ d .* queued\n {2}\+2 more \(2 queued\) · \/subagents lists them all/,
  );
  await world.cli("stop", "--all");
  await terminal.when((screen) => /─\n~\/project/.test(screen));
});

test.each([
  ["line", /● solo running · \/subagents\n─/],
  ["off", /─\n~\/project/],
])('"activity": "%s"', async (activity, look) => {
  const { terminal, spawn } = await open({ light: true, config: { activity } });
  await spawn({ solo: forever() });
  await terminal.sees(look, /─\n~\/project/);
  await spawn({ second: forever() });
  await terminal.sees(activity === "line" ? "2 agents running" : look);
});

test.each([
  ["interrupt", "Offshoot: Interrupted: solo."],
  ["keep", "Offshoot: Still working: solo."],
])('slow: quitting with "onQuit": "%s" says what became of the agents', async (onQuit, farewell) => {
  const { terminal, spawn } = await open({ light: true, config: { onQuit } });
  await spawn({ solo: forever() });
  terminal.press("C-d");
  await terminal.sees(farewell);
});

test("a result is a short card that expands, and never the raw envelope", async () => {
  const { world, terminal, spawn } = await open({ rows: 50 });
  world.template("t", "description: x");
  const hold = gate();
  await spawn(
    { a: [{ text: `# Report\n\n**Summary**\n\n**Bold** start\n${numbered(8)}`, hold }] },
    { a: { agent_type: "t" } },
  );
  hold.open();
  const card = await terminal.sees(/✓ a completed · \d+s · \$0.02 · ctrl\+o to expand/, "spawn_agent a t");
  expect(card).not.toMatch(/agent_result|line 8|task_name|Report|Summary/);
  terminal.press("C-o");
  await terminal.sees(" Bold start", "line 8.", "fresh agent · template t · scripted/main · 117B of output");
  await terminal.when((screen) => screen.replace(/\s/g, "").includes(join(world.record("a").folder, "session.jsonl")));
});

test("slow: a cause's advice on resuming goes to the model, and not on the card", async () => {
  const { world, terminal, spawn } = await open({ light: true, config: { limits: { wallClockSeconds: 0.5 } } });
  await spawn({ a: forever() });
  await world.parentSees("(limits.wallClockSeconds). send_message resumes the agent.");
  expect(await terminal.sees("■ a interrupted", "(limits.wallClockSeconds).")).not.toContain("resumes");
});

test("slow: a reopened session shows its cards, also one whose Markdown nests without end", async () => {
  const world = await newWorld();
  const pi = await RpcPi.start(world);
  await pi.finish("deep", {}, [`${">".repeat(20_000)} the bottom`]);
  await pi.quit();
  const terminal = await Terminal.start(world, { args: ["--session", pi.file], rows: 50 });
  expect(await terminal.sees("✓ deep completed", "spawn_agent deep")).not.toContain("agent_result");
  terminal.press("C-o");
  await terminal.sees("the bottom", "of output");
  expect(terminal.isRunning()).toBe(true);
});

describe.each([
  ["", "fullscreen", "overlay", "process"],
  ["slow: ", "regular", "overlay", "shared"],
  ["slow: ", "fullscreen", "inline", "shared"],
  ["slow: ", "regular", "inline", "process"],
])("%s%s mode, %s viewer, %s isolation", (_, mode, viewer, isolation) => {
  test("race: a transcript that opens mid-stream has no gap or repeat, and follows until scrolled", async () => {
    const { world, terminal, spawn } = await open({
      config: { viewer, isolation },
      args: ["--tui-mode", mode],
      rows: 40,
    });
    const [half, more] = [gate(), gate()];
    const tool = bash("echo TOOL-$((1+1)); until [ -e go ]; do sleep 0.05; done; echo TOOL-$((1+2))");
    const replies = [{ thinking: "MUSING", text: "HALF-", hold: half, calls: [] }];
    await spawn({ a: replies, b: [tool, () => more.then(() => numbered(100)), ...forever()] });
    await terminal.sees(/● a .*writing/, /● b .*bash/);

    terminal.enter("/subagent a");
    await terminal.sees("── a running", "MUSING", "HALF-", "esc back");
    terminal.press("C-t");
    await terminal.loses("MUSING");
    terminal.press("Right");
    await terminal.sees("── b running", "TOOL-2");
    terminal.press("Left");
    await terminal.sees("── a running");
    half.open("WHOLE");
    const viewed = (screen) => screen.slice(screen.search(/── \w (running|completed)/));
    expect(viewed(await terminal.sees("── a completed", "HALF-WHOLE")).match(/HALF/g)).toHaveLength(1);

    terminal.press("Right");
    await terminal.sees("── b running");
    world.write("go", "");
    expect(viewed(await terminal.sees("TOOL-3")).match(/TOOL-\d/g)).toEqual(["TOOL-2", "TOOL-3"]);
    const steer = world.script("FINAL WORDS");
    await world.cli("send", "b", "wait");
    more.open();
    await terminal.sees("line 100.");
    terminal.press("PageUp", "k");
    await terminal.when((screen) => !screen.includes("line 100.") && screen.includes("more below"));
    await world.cli("stop", "b");
    await world.cli("send", "b", steer);
    expect(viewed(await terminal.sees("── b completed"))).not.toContain("FINAL WORDS");
    terminal.press("Home");
    await terminal.when((screen) => viewed(screen).includes("$ echo TOOL"));
    terminal.press("End");
    await terminal.when((screen) => viewed(screen).includes("FINAL WORDS"));
    if (mode === "fullscreen") {
      terminal.type("\x1b[<64;20;20M");
      await terminal.sees("more below");
    }
    terminal.resize(50, 20);
    await terminal.sees("── b completed", "esc back");
    terminal.press("Escape");
    await terminal.loses("esc back");
  });
});

test("slow: a fork opens at its task with its history folded; a long transcript opens and scrolls", async () => {
  const { world, terminal } = await open();
  await terminal.run({ text: "INHERITED", ...call("write", { path: "f.txt", content: "old\n" }) });
  terminal.enter(
    `/subtask edit it ${world.script(call("edit", { path: "f.txt", edits: [{ oldText: "old", newText: "new" }] }), "edited")}`,
  );
  await terminal.sees("✓ edit-it-script-1 completed");
  await world.idle();
  const file = join(world.record("edit-it-script-1").folder, "session.jsonl");
  const last = readLines(file).at(-1);
  const entry = (_, at) => ({
    ...last,
    id: `x${at}`,
    parentId: at ? `x${at - 1}` : last.id,
    message: { ...last.message, timestamp: at, content: [{ type: "text", text: `Message ${at}.` }] },
  });
  appendFileSync(
    file,
    Array.from({ length: 5000 }, entry)
      .map((one) => `${JSON.stringify(one)}\n`)
      .join(""),
  );

  terminal.type("/subagent ed");
  await terminal.sees(/→ edit-it-script-1/);
  terminal.press("Tab", "Enter");
  expect(await terminal.sees("inherited messages, folded", "side worker", "-1 old", "+1 new")).not.toContain(
    "INHERITED",
  );
  terminal.press("i");
  await terminal.sees("INHERITED");
  terminal.press("End");
  await terminal.sees("Message 4999.");
  terminal.press(...Array(10).fill("PageUp"));
  await terminal.sees("Message 4895.");
});

test("/subtask stop completes ids", async () => {
  const { world, terminal } = await open();
  terminal.enter(`/subtask long job ${world.script(...forever())}`);
  await terminal.sees("● long-job");
  terminal.type("/subtask stop ");
  await terminal.sees("→ long-job");
  terminal.press("Tab");
  await terminal.sees(`/subtask stop ${world.records()[0].id.slice(0, 6)}`);
  terminal.press("Enter");
  await terminal.sees("was interrupted");
});

test.each(["fullscreen", "regular"])(
  "slow: %s: from 20 to 200 columns no line is too wide, and no escape gets through",
  async (mode) => {
    const world = await newWorld();
    const log = join(world.root, "terminal.log");
    const terminal = await Terminal.start(world, { args: ["--tui-mode", mode], env: { PI_TUI_WRITE_LOG: log } });
    const nasty = `漢字テスト👩‍👩‍👧🎉\ttab\t\x1b]0;OWNED\x07\x1b[38;5;201m\x1b[?1049l\x9b2J ${"/very/long/path".repeat(20)}\nsecond line`;
    const spawn = (task_name, ...replies) => ({
      name: "spawn_agent",
      args: { task_name, message: `${nasty} ${world.script(...replies)}` },
    });
    await terminal.run({
      calls: [
        spawn(
          `長い名前/${"x".repeat(80)}`,
          { text: nasty, thinking: nasty, ...call("read", { path: nasty }) },
          bash(`printf '%s' '${nasty}'; sleep 600`),
        ),
        spawn("failing", { error: { status: 400, message: `${nasty}\n${nasty}` } }),
        spawn("done", nasty),
      ],
    });
    for (const name of ["failing", "done"]) await world.acknowledged(name);
    await terminal.sees(/bash: printf/);
    const sweep = async (mark) => {
      for (const columns of [20, 21, 33, 40, 57, 200, 80]) {
        terminal.resize(columns, 24);
        await terminal.when(
          (screen) => mark.test(screen) && screen.split("\n").some((line) => line === "─".repeat(columns)),
          `${mark} at ${columns}`,
        );
      }
    };
    await sweep(/● 長/);
    terminal.press("C-o");
    await sweep(/● 長/);
    terminal.enter("/subagents");
    await terminal.sees("Agents ·");
    terminal.press("Enter");
    await sweep(/esc close/);
    terminal.press("o");
    await sweep(/esc back/);
    terminal.press("Escape");
    await terminal.sees("esc close");
    terminal.press("Escape");
    await terminal.loses("esc close");
    // Too small for an overlay, where Pi would cut a long line rather than crash on it.
    terminal.resize(20, 24);
    await terminal.sees(/^─{20}$/m);
    terminal.enter("/subagent done");
    await sweep(/esc back/);
    expect(terminal.isRunning()).toBe(true);
    expect(existsSync(log) && readFileSync(log, "utf8")).toContain("漢字");
    for (const sequence of ["\x1b]0;OWNED", "\x1b[38;5;201m", "\x9b"])
      expect(readFileSync(log, "utf8").includes(sequence)).toBe(false);
  },
);

test("slow: offshoot list fits 80 columns, with the sum, and for all projects with date and parent", async () => {
  const { world, pi } = await start({ light: true });
  for (const name of ["a-longer-name", "b"])
    await pi.tool("spawn_agent", { task_name: name, message: "Look at the files, and say what each of them is for." });
  await Promise.all(["a-longer-name", "b"].map((name) => world.ended(name)));
  const command = ["sh", "-c", `${BINARY} list; ${BINARY} list --all; echo END; sleep 600`];
  const screen = (await Terminal.start(world, { command, ready: "END" })).screen();
  expect(screen.trim().split("\n")).toHaveLength(9);
  expect(screen).toMatch(/b +completed .*\$0.02 {2}Look at the files,.*…\n +Total +\$0.04\n/);
  const parent = world.record("b").parent.slice(0, 8);
  expect(screen).toMatch(new RegExp(`b +completed +\\w{3} +\\d+ \\d\\d:\\d\\d +\\$0.02  ${parent}  …\\S*project\n`));
});
