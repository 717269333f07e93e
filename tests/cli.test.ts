import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BINARY, bash, gate, kill, newWorld, RpcPi, start, until } from "./support/index.ts";
import { commitFiles } from "./support/shell.ts";

const json = async (world, ...args) => JSON.parse((await world.cli(...args, "--json")).stdout);

test("list, show and tail read what is stored, as text", async () => {
  const { world, pi } = await start();
  await pi.finish("scout", {}, [bash("echo seen"), "All \x1b[2Jclear"]);
  await (await RpcPi.start(world, { cwd: world.root })).finish("elsewhere");
  await world.idle();

  expect((await world.cli("list")).stdout).toMatch(
    /^ID +NAME +STATUS.*\n\w{6} {2}scout {2}completed .*\$0.04 {2}\[script 0\]\n$/,
  );
  expect((await json(world, "list", "--all")).map(({ name }) => name)).toEqual(["scout", "elsewhere"]);
  expect(await json(world, "show", "/scout")).toEqual({
    id: world.record("scout").id.slice(0, 6),
    name: "scout",
    status: "completed",
    cause: null,
    causeCode: null,
    question: null,
    takenOver: false,
    check: null,
    changes: null,
    worktree: null,
    branch: null,
    activity: null,
    cacheShare: 0,
    firstTask: "[script 0]",
    delivered: true,
    task: "[script 0]",
    fork: false,
    template: null,
    model: "scripted/main",
    startedAt: expect.any(Number),
    endedAt: expect.any(Number),
    tokens: 2200,
    costUsd: 0.04,
    cwd: world.project,
    parentSession: pi.sessionId,
    sessionFile: join(world.record("scout").folder, "session.jsonl"),
    notes: [],
    changedFiles: [],
    answer: "All \x1b[2Jclear",
  });
  for (const verb of ["show", "tail"]) expect((await world.cli(verb, "scout")).stdout).toContain("All ␛[2Jclear");
  expect(
    (await world.cli("tail", "scout", "-n", "3", "--json")).stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toEqual([
    { role: "assistant", text: "", toolCalls: ["bash: echo seen"] },
    { role: "toolResult", text: "seen\n", toolCalls: [] },
    { role: "assistant", text: "All \x1b[2Jclear", toolCalls: [] },
  ]);
  expect(world.supervisors()).toEqual([]);
});

test("tail -f follows work that outlived its Pi, send steers it, and stop ends it", async () => {
  const { world, pi } = await start({ light: true });
  const hold = gate();
  for (const name of ["a", "b", "c"])
    await world.request(await pi.spawn(name, [{ text: "first", hold: name === "a" ? hold : gate() }]));
  await pi.kill();
  const follower = spawn(BINARY, ["tail", "-f", "a"], { env: world.env, cwd: world.project });
  let followed = "";
  follower.stdout.on("data", (chunk) => {
    followed += chunk;
  });
  await until(() => followed.includes("[script 0]"));
  expect((await world.run(BINARY, ["send", "a"], { input: world.script("steered") })).stdout).toMatch(/^Sent to a/);
  hold.open();
  await until(() => follower.exitCode === 0 && followed.includes("steered"));
  expect(followed.match(/first|steered/g)).toEqual(["first", "steered"]);

  expect((await world.cli("stop", "b")).stdout).toBe("b was interrupted.\n");
  expect((await world.cli("stop", "--all")).stdout).toBe("c was interrupted.\n");
  await world.idle();
  expect((await world.cli("stop", "--all")).stdout).toBe("No agent is running.\n");
});

test("send resumes an agent with no supervisor, and the open Pi gets the result", async () => {
  const { world, pi } = await start({ light: true });
  await pi.finish("a");
  await world.idle();
  expect((await world.cli("send", "a", "go", world.script("from the terminal"))).stdout).toMatch(/^Resumed a/);
  await world.parentSees("from the terminal");
  expect((await pi.result("a", 1)).notes.join()).toContain("The user resumed it: go");
});

test("a resumed run uses the folder of --agent-dir, and a wrong configuration still lets it be stopped", async () => {
  const { world, pi } = await start({ light: true, config: { storageDir: "~/agents" } });
  await pi.spawn("a", []);
  await pi.result("a");
  const more = world.script({ hold: gate() });
  const env = { PI_CODING_AGENT_DIR: join(world.root, "another") };
  expect((await world.run(BINARY, ["list"], { env })).stderr).toContain("another does not exist");
  await world.run(BINARY, ["--agent-dir", world.agentDir, "send", "a", more], { env });
  await world.request(more);
  world.configure({ storageDir: "~/agents", limits: { costUsd: "2" } });
  expect(await world.cli("stop", "a")).toEqual({
    code: 0,
    stdout: "a was interrupted.\n",
    stderr: expect.stringContaining("Fix"),
  });
});

test("exit codes: unknown, ambiguous, wrong usage; a lost run shows as failed", async () => {
  const { world, pi } = await start({ light: true });
  await pi.finish("twin");
  await pi.send("new_session");
  await world.request(await pi.spawn("twin", [{ hold: gate() }]));
  const ids = world.records().map(({ id }) => id.slice(0, 6));
  const ambiguous = await world.cli("show", "twin");
  expect([ambiguous.code, ids.every((id) => ambiguous.stderr.includes(id))]).toEqual([4, true]);
  expect((await world.cli("show", ids[0])).code).toBe(0);
  expect((await world.cli("stop", "nobody")).code).toBe(3);
  expect((await world.cli("stop")).code).toBe(2);
  await pi.kill();
  for (const { pid } of world.supervisors()) kill(pid);
  await until(() => world.supervisors().length === 0);
  expect((await json(world, "list")).map(({ status }) => status)).toEqual(["completed", "failed"]);
});

test("colour, closed pipes, completions and the agent folder", async () => {
  const world = await newWorld();
  for (let at = 0; at < 600; at++)
    world.template(`t${at}`, `description: ${"long ".repeat(40)}\ntools: Read, WebFetch`);
  const coloured = async (env) =>
    (
      await world.run("script", ["-qec", `${BINARY} templates`, "/dev/null"], { env: { TERM: "xterm", ...env } })
    ).stdout.includes("\x1b[1m");
  expect([await coloured({}), await coloured({ NO_COLOR: "1" })]).toEqual([true, false]);
  expect(await world.run("bash", ["-o", "pipefail", "-c", `${BINARY} templates | head -1`])).toMatchObject({
    code: 0,
    stderr: "",
  });
  const { stdout } = await world.cli("completions", "bash");
  expect([stdout.includes("doctor"), stdout.includes("supervise")]).toEqual([true, false]);

  world.write(join(world.root, "moved/agents/only.md"), "---\ntools: Read, WebFetch\n---\n");
  const broken = world.write(join(world.root, "moved/agents/broken.md"), "---\nname: x\n");
  const moved = await world.run(BINARY, ["templates", "--json"], { env: { PI_CODING_AGENT_DIR: "~/moved" } });
  expect(JSON.parse(moved.stdout)).toMatchObject({
    templates: [
      {
        name: "only",
        tools: ["read"],
        source: join(world.root, "moved/agents/only.md"),
        notes: [expect.stringContaining("WebFetch")],
      },
      ...["worker", "explore", "reviewer"].map((name) => ({ name, builtIn: true })),
    ],
    warnings: [expect.stringContaining(broken)],
  });
});

test("doctor passes a sound set-up, and gives each problem its remedy", async () => {
  const world = await newWorld();
  expect(await world.cli("doctor")).toMatchObject({ code: 0, stdout: expect.stringMatching(/^ok +pi +1.11.0/) });

  world.write(join(world.root, "clone/package.json"), { name: "pi-offshoot" });
  world.write(join(world.root, "clone/Cargo.toml"), "");
  world.write(join(world.agentDir, "settings.json"), { packages: ["~/clone", { source: "npm:pi-btw@1.0.0" }] });
  world.configure({ retention: 3, storageDir: world.write("a-file", "") });
  const env = { PI_SUBAGENT_PI_BIN: world.write("old-pi", "#!/bin/sh\necho 1.0.3", 0o755), HERDR_ENV: "1" };
  const { code, stdout } = await world.run(BINARY, ["doctor", "--json"], { env });
  const problems = JSON.parse(stdout).filter(({ ok }) => !ok);
  expect([code, Object.fromEntries(problems.map(({ check, detail }) => [check, detail]))]).toEqual([
    1,
    {
      pi: expect.stringMatching(/1.0.3.*npm install/),
      binary: expect.stringContaining("npm run build"),
      configuration: expect.stringContaining("retention is unknown"),
      storage: expect.stringContaining("set storageDir"),
      panes: expect.stringContaining("btw.hosts"),
      packages: expect.stringMatching(/pi remove '?npm:pi-btw@1.0.0/),
    },
  ]);
});

test("the manual names every verb, every flag of run and every cause's code", async () => {
  const world = await newWorld();
  const read = (file) => readFileSync(join(import.meta.dirname, "..", file), "utf8");
  const manual = read("docs/cli.md") + read("docs/batches.md");
  const verbs = (await world.cli("--help")).stdout.match(/(?<=^ {2})(?!help)[a-z]+/gm);
  const flags = (await world.cli("run", "--help")).stdout.match(/(?<=^ +(-., )?)--(?!help)[a-z-]+/gm);
  const variants = read("src/model/cause.rs").match(/(?<=^ {4})[A-Z]\w+/gm);
  const codes = variants.map((name) => name[0].toLowerCase() + name.slice(1));
  expect([...verbs, ...flags, ...codes].filter((word) => !manual.includes(`\`${word}`))).toEqual([]);
});

test("slow: of two agents with one name in a project, this folder's is meant", async () => {
  const world = await newWorld({ light: true });
  commitFiles(world, { "a/file": "", "b/file": "" });
  const folders = ["a", "b"].map((name) => join(world.project, name));
  for (const cwd of folders) await (await RpcPi.start(world, { cwd })).finish("twin");
  for (const cwd of folders)
    expect(JSON.parse((await world.run(BINARY, ["show", "twin", "--json"], { cwd })).stdout).cwd).toBe(cwd);
  expect((await world.cli("show", "twin")).code).toBe(4);
});
