import { copyFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { PI_SCRIPT } from "../scripts/scratch-home.ts";
import { BINARY, bash, call, expectOnce, gate, newWorld, start, textOf, until } from "./support/index.ts";
import { commitFiles, jsonLines, offshoot } from "./support/shell.ts";
import { standIn } from "./support/stand-in.ts";

const task = (request) => request.messages.findLast(({ role }) => role === "user").text;

test("the binary alone runs a task: the answer on stdout, piped input attached, and no agent starts another", async () => {
  const world = await newWorld({ settings: { defaultModel: "other" } });
  const program = join(world.root, "offshoot");
  copyFileSync(BINARY, program);
  const script = world.script(bash(`${program} run more 2>&1; echo exit $?`), "Line one\r\n\x1b[1mLine two");
  const result = await offshoot(world, ["run", `Review ${script}`], { program, input: "\ufeff+ added\r\n" });
  expect(result).toMatchObject({ code: 0, stdout: "Line one\r\n\x1b[1mLine two\n" });
  expect(result.stderr.split("\n")).toEqual([
    expect.stringMatching(/^Attached stdin to the task \(1 line, 8 bytes\).*< \/dev\/null/),
    expect.stringMatching(/^Started review-script-0 \(id \w{6}, scripted\/other\)/),
    "",
  ]);
  expect(task(world.requests[0])).toBe(`Review ${script}\n\n<stdin>\n+ added\n</stdin>`);
  expect(textOf(world.requests[1])).toMatch(/an agent cannot start agents.*\nexit 1/);
  expect(world.requests).toHaveLength(2);
  expect(dirname(world.records()[0].pi.extensionFolder)).toBe(realpathSync(join(world.home, "extension")));
  await world.idle();
  expect(world.processes()).toEqual([]);
});

test("slow: a run follows the user's route, trust and flags, and stdin can be the task", async () => {
  const world = await newWorld();
  const route = `pi.registerProvider("scripted", { baseUrl: "${world.model.url}/v1", headers: { "x-gateway": "on" } });`;
  world.extension(join(world.agentDir, "extensions/gateway.js"), route);
  world.write(".pi/agents/local.md", "---\ntools: read\nmodel: other\n---\nBe local.");
  const args = ["run", "-t", "local", "--thinking", "low", "--name", "one", "--json"];
  const [line] = jsonLines(await offshoot(world, args, { input: world.script("Done.") }));
  expect(line).toMatchObject({ name: "one", status: "completed", ok: true, answer: "Done.", costUsd: 0.02 });
  expect(world.requests).toMatchObject([
    { headers: { "x-gateway": "on" }, tools: ["read"], body: { model: "other", reasoning_effort: "low" } },
  ]);
  await world.cli("send", "one", world.script("Again."));
  expect((await world.cli("wait", "one")).stdout).toBe("Again.\n");
  expect(world.requests[1].headers["x-gateway"]).toBe("on");
  expect((await world.cli("run", "--name", "one", "x")).stderr).toContain("`offshoot rm one`");

  world.write(".pi/settings.json", {});
  expect(await world.cli("run", "-t", "local", "x")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/"local".*does not trust/),
  });
  world.write(join(world.agentDir, "trust.json"), { [world.project]: true });
  expect((await world.cli("run", "-t", "local", "-m", "claudish/main", "x")).code).toBe(0);
  expect(world.requests.map(({ body }) => body.model)).toEqual(["other", "other", "main"]);
});

test("a failure, a failed check, a cost limit and a question each give their exit code and cause", async () => {
  const world = await newWorld({ light: true, config: { limits: { checkAttempts: 1 } } });
  const failing = world.script({ error: { status: 401, message: "bad key" } });
  expect(await world.cli("run", "-n", "bad", failing)).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/The model failed: .*bad key/),
  });
  const checked = await world.cli("run", "--check", "echo broken; exit 7", world.script("First.", "Second."));
  expect(checked).toMatchObject({ code: 1, stderr: expect.stringMatching(/exit code 7.*\n.*\nbroken/) });
  const costly = await world.cli("run", "--max-cost", "0.01", world.script(bash("true"), { hold: gate() }));
  expect(costly).toMatchObject({ code: 1, stderr: expect.stringContaining("cost limit of $0.01") });

  world.template("asker", "ask: true");
  const asking = world.script(call("ask_parent", { question: "Which port?" }));
  const asked = await world.cli("run", "-t", "asker", "-n", "q", asking);
  expect(asked).toMatchObject({ code: 5, stdout: "", stderr: expect.stringMatching(/Which port\?\n.*offshoot send/) });
  expect((await world.cli("list")).stdout).toMatch(/ failed .*\n.* check failed .*\n.*\n.* asks /);
  const tails = [["q"], ["q", "--exit-status"], ["bad", "-f"], ["bad", "-f", "--exit-status"]];
  expect(await Promise.all(tails.map(async (args) => (await world.cli("tail", ...args)).code))).toEqual([0, 5, 0, 1]);
  await world.cli("send", "q", world.script("Port 80 it is."));
  const both = await world.cli("wait", "q", "bad");
  expect(both).toMatchObject({ code: 1, stdout: "==> q <==\nPort 80 it is.\n\n" });
});

test("Ctrl-C leaves a run resumable, a killed command leaves it working, and wait collects", async () => {
  const world = await newWorld({ light: true });
  const first = world.script({ text: "Half", hold: gate() });
  const interrupted = offshoot(world, ["run", "-n", "a", first]);
  await world.request(first);
  interrupted.process.kill("SIGINT");
  expect(await interrupted).toMatchObject({ code: 130, stdout: "", stderr: expect.stringContaining("offshoot send") });
  expect(world.record("a").runs[0].end).toMatchObject({ outcome: "interrupted", acknowledged: true });

  const hold = gate();
  const second = world.script({ text: "Survived.", hold });
  const killed = offshoot(world, ["run", "-n", "b", second]);
  await world.request(second);
  killed.process.kill("SIGHUP");
  await killed;
  const detached = await world.cli("run", "--detach", "-n", "c", world.script("Detached."));
  expect(detached.stdout).toBe(`${world.record("c").id.slice(0, 6)}\n`);
  const waiting = offshoot(world, ["wait", "--json"]);
  await until(() => waiting.seen.stdout.includes("Detached."));
  hold.open();
  expect(jsonLines(await waiting).map(({ answer }) => answer)).toEqual(["Detached.", "Survived."]);
  expect(await world.cli("wait")).toEqual({ code: 0, stdout: "", stderr: "Nothing to wait for.\n" });
});

test("a result that a later run has overtaken is still printed, by wait and by a run in the foreground", async () => {
  const world = await newWorld({ light: true });
  await world.cli("run", "-d", "-n", "a", world.script("First."));
  await world.ended("a");
  await world.cli("send", "a", world.script("Second."));
  expect((await world.cli("wait", "a")).stdout).toBe("First.\nSecond.\n");

  // This child settles without reading the steer, which then gets a run of its own.
  const onPrompt = `if (command.message === "task") begin();
    else if (prompts > 1) { respond({ disposition: "queued" }); answer("The task."); }
    else { begin(); answer("The steer, with " + process.env.KEY); }`;
  const child = join(world.root, "child.mjs");
  const standing = standIn(world, { onPrompt }).PI_SUBAGENT_PI_BIN;
  const real = world.env.PI_SUBAGENT_PI_BIN ?? PI_SCRIPT;
  world.write(child, `await import(process.argv.includes("--session") ? "${standing}" : "${real}");`);
  const running = offshoot(world, ["run", "-n", "b", "task"], { env: { PI_SUBAGENT_PI_BIN: child, KEY: "one" } });
  await until(() => world.record("b")?.unread.length === 0);
  await offshoot(world, ["send", "b", "late"], { env: { KEY: "two" } });
  expect(await running).toMatchObject({ code: 0, stdout: "The task.\nThe steer, with two\n" });
});

test("wait takes no delivery away from a Pi", async () => {
  const { world, pi } = await start({ light: true });
  const hold = gate();
  await world.request(await pi.spawn("a", [{ text: "For both.", hold }]));
  const waiting = offshoot(world, ["wait", "a"]);
  await until(() => world.log().includes('op="Join"'));
  hold.open();
  expect(await waiting).toMatchObject({ code: 0, stdout: "For both.\n" });
  await expectOnce(pi, "a");
});

test("an answer that does not fit the schema goes back with the errors, and stdout is the bare JSON", async () => {
  const world = await newWorld({ light: true, config: { limits: { checkAttempts: 2 } } });
  const schema = { type: "object", required: ["count"], properties: { count: { type: "integer" } } };
  world.write("schema.json", `\ufeff${JSON.stringify(schema)}\r\n`);
  const script = world.script("Here you go.", '{"count": "two"}', '```json\n{"count": 2}\n```');
  expect(await world.cli("run", "--schema", "schema.json", script)).toMatchObject({
    code: 0,
    stdout: '{"count": 2}\n',
  });
  expect(world.requests[0].messages[0].text).toContain('"required":["count"]');
  expect(world.requests.slice(1).map(task)).toEqual([
    expect.stringContaining("not JSON"),
    expect.stringMatching(/\/count.*integer/),
  ]);
  const never = await world.cli("run", "--schema", "schema.json", "--json", world.script("{}", "{}", "{}", "unasked"));
  expect([never.code, ...jsonLines(never)]).toMatchObject([1, { status: "failed", causeCode: "schemaMismatch" }]);
  expect(world.requests).toHaveLength(6);
});

test("bad input is refused with its cause, before anything starts", async () => {
  const world = await newWorld();
  world.write("remote.json", { $ref: `${world.model.url}/schema.json` });
  const refusals = [
    [["run"], {}, 1, "empty"],
    [["run", "x"], { input: "x".repeat(2 << 20) }, 1, "1 MiB"],
    [["run", "x", "--name", "a b"], {}, 1, "not a valid name"],
    [["run", "x", "--schema", "remote.json"], {}, 1, "nothing outside the file"],
    [["run", "x", "--max-cost", "lots"], {}, 2, "dollars"],
    [["run", "Fix", "the", "bug"], {}, 2, "in quotes"],
    [["run", "x", "--each", "-j", "0"], {}, 2, "1 to 1000"],
    [["run", "x", "--each", "-n", "empty"], {}, 0, "no items"],
    [["list", "empty"], {}, 3, "no agent"],
    [["run", "x", "-t", "revewer"], {}, 1, "Did you mean reviewer?"],
    [["run", "x", "--agent-dir", world.root], {}, 1, "/login"],
    [["run", "x", "-j", "2"], {}, 2, "--each"],
    [["run", "-", "--each"], {}, 1, "as an argument"],
    [["run", "x"], { env: { PI_SUBAGENT_PI_BIN: "no-pi" } }, 1, "no-pi was not found"],
    [
      ["run", "x"],
      { env: { PI_SUBAGENT_PI_BIN: world.write("pi", "#!/bin/sh\necho no luck >&2", 0o755) } },
      1,
      "no luck",
    ],
    [["run", "x", "-m", "scripted2/none"], {}, 1, "scripted/main"],
    [["wait", "nobody"], {}, 3, "no agent"],
  ];
  for (const [args, options, code, words] of refusals)
    expect(await offshoot(world, args, options)).toEqual({ code, stdout: "", stderr: expect.stringContaining(words) });
  expect([world.requests, world.records()]).toEqual([[], []]);
});

test("list and names cover the whole project, from a subfolder or a worktree", async () => {
  const world = await newWorld({ light: true });
  const git = commitFiles(world, { "src/a.txt": "a" });
  const [sub, linked, other] = [join(world.project, "src"), join(world.root, "linked"), world.agentDir];
  git("worktree", "add", "--quiet", linked);
  await offshoot(world, ["run", "-n", "twin", world.script("Ours.")], { cwd: sub });
  await offshoot(world, ["run", "-n", "twin", world.script("Theirs.")], { cwd: other });
  for (const cwd of [world.project, sub, linked]) {
    expect((await offshoot(world, ["list"], { cwd })).stdout).toMatch(/^ID.*\n\w{6} {2}twin .*\[script 0\]\n$/);
    expect((await offshoot(world, ["wait", "twin"], { cwd })).stdout).toBe("Ours.\n");
  }
  const row = String.raw`\w{6}  twin  completed +\w{3} [ \d]\d \d\d:\d\d +\d+s +\$0.02  shell   `;
  expect((await world.cli("list", "--all")).stdout).toMatch(
    new RegExp(`PARENT  FOLDER\n${row}${sub}\n${row}${other}\n +Total +\\$0.04\n$`),
  );
});
