import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PI_SCRIPT, REPOSITORY } from "../scripts/scratch-home.ts";
import { BINARY, bash, call, gate, newWorld, readLines, start, Terminal, textOf, until } from "./support/index.ts";
import { testWith } from "./support/needs.ts";

const AWKWARD = `/compact !rm "it's" $HOME;\nsecond line ${"long ".repeat(5000)};`;

async function afterOneResponse({ config, ...options } = {}, world = undefined) {
  world ??= await newWorld({ config });
  const terminal = await Terminal.start(world, options);
  await terminal.run({ text: "MAIN CONTEXT", ...bash("true") });
  return { world, terminal };
}

test("tmux, inside Herdr: a pane on the right asks once, as text, from before the busy run; and nests", async () => {
  const env = { PI_INTERCOM_SCOPE_ID: " team ", OPENAI_API_KEY: "sk-private", HERDR_ENV: "1", HERDR_BIN_PATH: "false" };
  const { world, terminal } = await afterOneResponse({ env, columns: 200 });
  const [main, busy] = [terminal.sessionFiles()[0], world.script({ text: "BUSY RUN", hold: gate() })];
  terminal.enter(busy);
  await terminal.sees("BUSY RUN");
  const before = readFileSync(main, "utf8");
  const script = world.script(bash('echo "[$PI_INTERCOM_SCOPE_ID|$OPENAI_API_KEY|$PWD]"'), "SIDE ANSWER");
  terminal.enter(`/btw ${AWKWARD} ${script}`);
  await until(() => terminal.tmux("list-panes").includes("%1") && terminal.screen("%1").includes("SIDE ANSWER"));

  const request = await world.request(script, 1);
  expect(request.messages.filter(({ text }) => text === `${AWKWARD} ${script}`)).toHaveLength(1);
  expect(request.messages.at(-1).text).toBe(`[team||${world.project}]\n`);
  expect([textOf(request).includes("MAIN CONTEXT"), textOf(request).includes(busy)]).toEqual([true, false]);
  expect(terminal.tmux("list-panes", "-F", "#{pane_id} #{pane_active} #{pane_at_right}")).toBe("%0 1 0\n%1 0 1\n");
  expect(terminal.tmux("list-panes", "-F", "#{pane_start_command}")).not.toContain("second line");
  expect([readFileSync(main, "utf8"), terminal.sessionFiles().length, world.records()]).toEqual([before, 2, []]);

  expect(terminal.screen("%1")).toContain("• btw: /compact");

  const nested = world.script();
  await until(() => !terminal.screen("%1").includes("Working"));
  terminal.tmux("send-keys", "-t", "%1", "-l", `\x1b[200~/btw ${nested}\x1b[201~\r`);
  expect(textOf(await world.request(nested))).toContain("SIDE ANSWER");
});

test("slow: tmux: after a failed start the pane stays", async () => {
  const world = await newWorld();
  const broken = world.write("broken-pi", "#!/bin/sh\necho cannot start; exit 7", 0o755);
  const { terminal } = await afterOneResponse({ env: { PI_SUBAGENT_PI_BIN: broken }, columns: 200 }, world);
  terminal.tmux("set", "-g", "remain-on-exit", "off");
  terminal.enter("/btw why?");
  await terminal.sees("Open it by hand: pi --session");
  expect(terminal.screen("%1")).toMatch(/cannot start\nPi ended with status 7/);
});

test("slow: tmux: a pane that lacks this shell's key keeps the question in its editor", async () => {
  const world = await newWorld();
  const scripted = { ...world.model.modelsJson.providers.scripted, apiKey: "$ONLY_IN_THIS_SHELL" };
  world.write(join(world.agentDir, "models.json"), { providers: { scripted } });
  const { terminal } = await afterOneResponse({ env: { ONLY_IN_THIS_SHELL: "key" }, columns: 200 }, world);
  terminal.enter("/btw why is that?");
  await terminal.sees("Asked in a new tmux pane");
  await until(
    () => /no credentials[\s\S]*─\nwhy is that\?/.test(terminal.screen("%1")),
    () => terminal.screen("%1"),
  );
  expect(world.requests.filter((request) => textOf(request).includes("why is that?"))).toEqual([]);
});

test("slow: tmux: a pane that lacks the parent's gateway sends nothing", async () => {
  const world = await newWorld();
  const register = 'if (process.env.GATEWAY) pi.registerProvider("scripted", { baseUrl: process.env.GATEWAY });';
  world.extension(join(world.agentDir, "extensions/gateway.js"), register);
  const { terminal } = await afterOneResponse({ env: { GATEWAY: `${world.model.url}/v1` }, columns: 200 }, world);
  terminal.enter("/btw why is that?");
  await terminal.sees("Asked in a new tmux pane");
  await until(() => /lacks the parent's route[\s\S]*─\nwhy is that\?/.test(terminal.screen("%1")));
  expect(world.requests.filter((request) => textOf(request).includes("why is that?"))).toEqual([]);
});

testWith("command -v zellij")("slow: Zellij: the pane opens on the right, and the focus returns", async () => {
  const world = await newWorld({ config: { btw: { hosts: ["zellij"] } } });
  const layout = world.write(
    "layout.kdl",
    `layout {\n pane command="${process.execPath}" {\n args "${PI_SCRIPT}" "-e" "${REPOSITORY}"\n }\n}\n`,
  );
  const config = world.write(
    "config.kdl",
    "show_startup_tips false\nshow_release_notes false\nsession_serialization false\n",
  );
  const command = ["zellij", "--config", config, "--new-session-with-layout", layout];
  const { terminal } = await afterOneResponse(
    { command, columns: 200, env: { ZELLIJ_SOCKET_DIR: join(world.root, "z") }, ready: "(auto)" },
    world,
  );
  const script = world.script("SIDE ANSWER");
  terminal.enter(`/btw /not-a-command ${script}`);
  await terminal.sees(/^.{100,}SIDE ANSWER/m, "Asked in a new Zellij pane");
  expect((await world.request(script)).messages.at(-1).text).toBe(`/not-a-command ${script}`);
  terminal.type("still here");
  await terminal.sees(/^.{0,5}still here/m);
});

/** A host's program that records its calls, and holds to what the host is documented to accept. */
function standInHost(world, name, body) {
  // The tests' own tmux would otherwise be the innermost host.
  world.configure({ btw: { hosts: ["herdr", "rex"] } });
  const log = join(world.root, `${name}.jsonl`);
  const source = `#!${process.execPath}
    const { appendFileSync, readFileSync } = require("node:fs");
    const args = process.argv.slice(2);
    appendFileSync("${log}", JSON.stringify(args) + "\\n");
    const calls = readFileSync("${log}", "utf8").trim().split("\\n").map(JSON.parse);
    const fail = (code) => { console.error(JSON.stringify({ id: "1", error: { code, message: "it failed" } })); process.exit(1); };
    const pane = (command) => require("node:child_process").execFileSync("tmux", ["split-window", "-d", "--", ...command]);
    ${body}`;
  return { path: world.write(`bin/${name}`, source, 0o755), calls: () => readLines(log) };
}

test("slow: Herdr (stand-in): splits, waits for the shell, and starts Pi", async () => {
  const world = await newWorld();
  const herdr = standInHost(
    world,
    "herdr",
    `if (args[1] === "split") console.log(JSON.stringify({ id: "1", result: { type: "pane_info", pane: { pane_id: "w1:p2" } } }));
     else if (!/^[a-z][a-z0-9_-]{0,31}$/.test(args[2])) fail("invalid_agent_name");
     else if (args.some((arg) => /[\\x00-\\x1f]/.test(arg))) fail("invalid_agent_argument");
     else if (calls.length === 2) fail("agent_pane_busy");
     else if (calls.length > 3) fail("agent_start_failed");
     else pane(["${process.execPath}", "${PI_SCRIPT}", ...args.slice(args.indexOf("--") + 1)]);`,
  );
  const options = {
    env: { HERDR_ENV: "1", HERDR_BIN_PATH: herdr.path },
    args: ["--append-system-prompt", "two\nlines"],
    rows: 60,
  };
  const { terminal } = await afterOneResponse(options, world);
  const script = world.script();
  terminal.enter(`/btw ${AWKWARD} ${script}`);
  expect(textOf(await world.request(script))).toMatch(/two\nlines[\s\S]*MAIN CONTEXT[\s\S]*second line/);
  const [split, , started] = herdr.calls();
  const settings = [
    "PI_OFFLINE=1",
    "PI_SKIP_VERSION_CHECK=1",
    `PI_CODING_AGENT_DIR=${world.agentDir}`,
    "PI_INTERCOM_SCOPE_ID=",
  ].flatMap((one) => ["--env", one]);
  expect(split).toEqual([
    "pane",
    "split",
    "--current",
    "--direction",
    "right",
    "--cwd",
    world.project,
    ...settings,
    "--no-focus",
  ]);
  expect(started.join(" ")).toMatch(
    /^agent start btw-\w+ --kind pi --pane w1:p2 --timeout 30000 -- --session \S+jsonl /,
  );
  await terminal.sees("Asked in a new Herdr pane");

  terminal.enter("/btw again");
  await terminal.sees("agent_start_failed", "Open it by hand");
});

test("Herdr and Rex (stand-ins): an agent to take over gets a pane with the focus", async () => {
  const { world, pi } = await start({ light: true });
  await pi.finish("a");
  const herdr = standInHost(world, "herdr", `console.log('{"result":{"pane":{"pane_id":"w1:p2"}}}');`);
  const rex = standInHost(world, "rex", "");
  const command = `${realpathSync(BINARY)} open --here ${world.record("a").id} --agent-dir ${world.agentDir}`;
  await world.run(BINARY, ["open", "a"], { env: { HERDR_ENV: "1", HERDR_BIN_PATH: herdr.path } });
  const [split, typed] = herdr.calls();
  expect([split.at(-1), typed]).toEqual(["--focus", ["pane", "run", "w1:p2", command]]);
  const env = { REX_SESSION: "s1", REX_BLOCK: "b1", REX_BIN_DIR: join(world.project, "bin") };
  await world.run(BINARY, ["open", "a"], { env });
  expect(rex.calls()[0].join(" ")).toMatch(new RegExp(`--focus=true .* ${command}$`));
});

test("28: the parent stays usable while Herdr takes its time, and hears of a late failure", async () => {
  const world = await newWorld();
  const mayEnd = join(world.root, "may-end");
  const herdr = standInHost(
    world,
    "herdr",
    `if (args[1] === "split") console.log(JSON.stringify({ result: { pane: { pane_id: "w1:p2" } } }));
     else setInterval(() => process.getBuiltinModule("node:fs").existsSync("${mayEnd}") && fail("agent_not_ready"), 20);`,
  );
  const { terminal } = await afterOneResponse({ env: { HERDR_ENV: "1", HERDR_BIN_PATH: herdr.path }, rows: 60 }, world);
  terminal.enter("/btw slow");
  await until(() => herdr.calls().length === 2);
  terminal.enter(world.script("STILL USABLE"));
  await terminal.sees("Asked in a new Herdr pane", "STILL USABLE");
  world.write(mayEnd, "");
  await terminal.sees("agent_not_ready", "Open it by hand");
});

test("slow: Rex (stand-in): runs Pi in a block on the right, with no scope", async () => {
  const world = await newWorld();
  const rex = standInHost(
    world,
    "rex",
    `pane(["env", "PI_INTERCOM_SCOPE_ID=stale", ...args.slice(args.indexOf("--") + 1)]); console.log('{"block_ids":["b2"]}');`,
  );
  const env = { REX_SESSION: "s1", REX_BLOCK: "b1", PATH: `${world.project}/bin:${world.env.PATH}` };
  const { terminal } = await afterOneResponse({ env, rows: 60 }, world);
  const script = world.script(bash("env | grep -c INTERCOM; true"));
  terminal.enter(`/btw ${script}`);
  expect((await world.request(script, 1)).messages.at(-1).text).toBe("0\n");
  expect(rex.calls()[0].join(" ")).toContain(
    `split -s s1 -b b1 --split=right --focus=false --cwd ${world.project} --keep-open --json -- env`,
  );
});

test("no host, parent idle: this terminal switches to the fork, and the original stays", async () => {
  const world = await newWorld({ config: { btw: { hosts: [] } } });
  const terminal = await Terminal.start(world);
  terminal.enter("/btw");
  await terminal.sees("needs a question");
  terminal.enter("/btw why?");
  await terminal.sees("needs one completed response");
  await terminal.run({ text: "MAIN CONTEXT", ...bash("true") });
  const [main] = terminal.sessionFiles();
  const before = readFileSync(main, "utf8");
  const script = world.script("SIDE ANSWER");
  terminal.enter(`/btw /subagents ${script}`);
  await terminal.sees("SIDE ANSWER", "This is a fork", "• btw: /subagents");
  expect(textOf(await world.request(script))).toMatch(/MAIN CONTEXT[\s\S]*\/subagents \[script/);
  expect([readFileSync(main, "utf8"), terminal.sessionFiles().length]).toEqual([before, 2]);
});

test("slow: no host, parent busy: a read-only fork answers the user, and the model never learns of it", async () => {
  const { world, terminal } = await afterOneResponse({ config: { btw: { hosts: [] } } });
  const [hold, sideHold] = [gate(), gate()];
  const looks = [call("list_agents", { include_all: true }), call("wait_all_agents")];
  const busy = world.script({ text: "BUSY RUN", ...looks[0], hold }, looks[1], () => sideHold.open() ?? gate());
  terminal.enter(busy);
  await terminal.sees("BUSY RUN");
  const script = world.script({ text: "SIDE ANSWER", hold: sideHold });
  terminal.enter(`/btw why ${script}`);
  const request = await world.request(script);
  expect([request.tools, textOf(request).includes(busy)]).toEqual([["read"], false]);
  hold.open();
  await terminal.sees("SIDE ANSWER", "Working");
  expect(
    (await world.request(busy, 2)).messages
      .filter(({ role }) => role === "tool")
      .slice(-2)
      .map(({ text }) => text),
  ).toEqual(["No agents.", "Nothing to wait for."]);
  terminal.press("Escape");
  await terminal.loses("Working");
  const [{ id, name }] = world.records();
  await world.acknowledged(name);
  await terminal.run(call("read_agent_response", { target: id.slice(0, 6) }));
  expect(world.parentRequests.at(-1).messages.at(-1).text).toContain("has no agent");
  expect(textOf(world.parentRequests.at(-1))).not.toMatch(/SIDE ANSWER|btw/);
});
