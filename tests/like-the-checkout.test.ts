// What a worktree and its agent get, so that tools behave there as in the checkout, and never wait for a person.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { BINARY, bash, gate, newWorld, textOf, until } from "./support/index.ts";
import { testWith } from "./support/needs.ts";
import { commitFiles } from "./support/shell.ts";

const RULES = /You work in a git worktree of your own/g;

test("a worktree lies beside the checkout, or where the user says, or behind a launcher in the store", async () => {
  const world = await newWorld({ light: true });
  commitFiles(world, { "a.txt": "a\n" });
  for (const [name, config, place] of [
    ["a", {}, `${world.project}.offshoot`],
    ["b", { worktree: { dir: "~/trees" } }, join(world.root, "trees/project.offshoot")],
    ["c", { launcher: ["env"] }],
  ]) {
    world.configure(config);
    expect((await world.cli("run", "-w", "-n", name, world.script(bash("touch b.txt")))).code).toBe(0);
    const worktree = world.worktreeOf(name);
    expect(dirname(worktree)).toBe(place ?? world.record(name).folder);
    expect(existsSync(join(worktree, "b.txt"))).toBe(true);
    expect((await world.cli("discard", name)).code).toBe(0);
    await until(() => !existsSync(place ?? worktree));
  }
});

test("a landing says how to install the dependencies that it has changed", async () => {
  const world = await newWorld({ light: true });
  commitFiles(world, { "web/package.json": "{}", "pnpm-lock.yaml": "" });
  async function land(manifest, ...flags) {
    const task = world.script(bash(`echo '${JSON.stringify(manifest)}' > web/package.json`));
    const { stdout, stderr } = await world.cli("run", "--apply", ...flags, task);
    return stdout + stderr;
  }
  expect(await land({ dependencies: { a: "1" } })).toMatch(/Applied.*`pnpm install`/s);
  expect(await land({ dependencies: { a: "1" }, version: "2" }, "-t", "worker")).toMatch(/Applied(?!.*install)/s);
});

test("an agent's commit, pager and password prompt wait for nobody", async () => {
  const world = await newWorld();
  const git = commitFiles(world, { "a.txt": "a\n" });
  const opened = world.marker("opened");
  const window = world.write("../window", `#!/bin/sh\ntouch ${opened}\n`, 0o755);
  for (const key of ["core.editor", "sequence.editor", "core.askPass"]) git("config", key, window);
  for (const key of ["user.name", "user.email"]) git("config", key, "T");
  Object.assign(world.env, { VISUAL: window, SSH_ASKPASS: window, GIT_ASKPASS: window });
  const commands = [
    "echo b > a.txt && git commit -qam Mine && git commit -q --amend && git rebase -qi HEAD~1 && $VISUAL a.txt",
    "git log -1 --format=%s",
    "echo url=https://git.invalid | git credential fill",
  ];
  const task = world.script(bash(commands.join("\n")));
  expect((await world.cli("run", "-w", "--check", "$VISUAL a.txt", task)).code).toBe(0);
  expect((await world.request(task, 1)).messages.at(-1).text).toMatch(/^Mine\n.*terminal prompts disabled/s);
  expect(existsSync(opened)).toBe(false);
});

test.each([
  ["soft", "-S"],
  ["hard", ""],
])("slow: each shell's agents get its own %s ulimit, whichever started the supervisor", async (_, flag) => {
  const world = await newWorld();
  world.shareUnpackedCode();
  const run = (limit, ...args) =>
    world.run("sh", ["-c", `ulimit ${flag} -t ${limit} && exec "$@"`, "sh", BINARY, "run", ...args]);
  const hold = gate();
  expect((await run(5000, "--detach", world.script(hold))).code).toBe(0);
  for (const limit of [9000, 4000]) {
    const task = world.script(bash("ulimit -t"));
    const seen = world.marker("limit");
    expect((await run(limit, "--check", `ulimit -t > ${seen}`, task)).code).toBe(0);
    expect((await world.request(task, 1)).messages.at(-1).text.trim()).toBe(String(limit));
    expect(readFileSync(seen, "utf8")).toBe(`${limit}\n`);
  }
  hold.open("done");
});

test("slow: the person and the worker are told of a shared database, without its password, until it has its own", async () => {
  const world = await newWorld();
  commitFiles(world, { ".gitignore": ".env*\n", "apps/web/a.txt": "" });
  world.write("apps/web/.env.local", "DATABASE_URL=postgres://me:hunter2@db.invalid/shop\n");
  const init = await world.cli("init", "--yes", "--force", "--check", "true");
  expect(init.stderr).toMatch(/your DATABASE_URL.*createdb/s);
  async function requestOfWorker() {
    const task = world.script(bash("ls -A apps/web"));
    expect((await world.cli("run", "-w", task)).code).toBe(0);
    return textOf(await world.request(task, 1));
  }
  const told = await requestOfWorker();
  expect(told).toMatch(/user's own database, and not to a copy: DATABASE_URL.*\.env\.local/s);
  expect(init.stdout + init.stderr + told).not.toContain("hunter2");

  const setup = "echo DATABASE_URL=postgres:///wt_$OFFSHOOT_PORT >> apps/web/.env.local";
  expect((await world.cli("init", "--yes", "--force", "--setup", setup)).code).toBe(0);
  expect(await requestOfWorker()).not.toContain("own database");
});

test.each(["process", "shared"])("slow: %s: the worktree's rules outlast a compaction", async (isolation) => {
  // With so little room, Pi compacts after every answer.
  const settings = { compaction: { reserveTokens: 999_999, keepRecentTokens: 1 } };
  const world = await newWorld({ settings, config: { isolation, check: "true" } });
  commitFiles(world, { "a.txt": "a\n" });
  const asked = [];
  world.respond = (request) => {
    if (request.tools.length === 0) return { text: "SUMMARY" };
    return asked.push(textOf(request)) === 1 ? bash("touch b.txt") : { text: "Done." };
  };
  expect((await world.cli("run", "-w", "-n", "a", "THE TASK")).code).toBe(0);
  expect((await world.cli("send", "a", "Go on.")).code).toBe(0);
  expect((await world.cli("wait", "a")).code).toBe(0);
  expect(asked.map((text) => text.match(RULES)?.length)).toEqual([1, 1, 1]);
  expect(asked[2]).not.toContain("THE TASK");
  expect(asked[2]).toContain(`SUMMARY\n\nYou work in a git worktree of your own, ${world.worktreeOf("a")}.`);
  expect(asked[2]).toContain('this check runs on your work: "true"');
});

testWith("command -v mise")(
  "slow: mise trusts in a worktree what the user has trusted, while it is unchanged",
  async () => {
    const world = await newWorld({ light: true, config: { limits: { checkAttempts: 0 } } });
    const settings = '[env]\nSHOP = "open"\n';
    commitFiles(world, { "mise.toml": settings, "other/mise.toml": settings });
    world.env.MISE_OFFLINE = "1";
    // Under CI=true, mise trusts everything.
    const check = "env -u CI mise env | grep SHOP";
    const run = async (command, line = check) =>
      (await world.cli("run", "-w", "--check", line, world.script(bash(command)))).code;
    expect(await run("touch a")).toBe(1);
    expect((await world.run("mise", ["trust"])).code).toBe(0);
    expect(await run("touch a")).toBe(0);
    expect(await run("touch a", `cd other && ${check}`)).toBe(1);
    expect(await run("echo '# Mine' >> mise.toml")).toBe(1);
  },
);
