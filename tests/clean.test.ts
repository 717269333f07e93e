// What Offshoot leaves on disk and in a repository, and how that goes.
import { existsSync, globSync, readFileSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { BINARY, bash, newWorld, Terminal, until } from "./support/index.ts";
import { commitFiles, offshoot } from "./support/shell.ts";

async function project(config) {
  const world = await newWorld({ config, light: true });
  const git = commitFiles(world, { "a.txt": "a\n", ".gitignore": "dist\n" });
  git("config", "user.name", "User");
  git("config", "user.email", "user@example.com");
  async function work(name, command, ...flags) {
    expect((await world.cli("run", "-w", "-n", name, ...flags, world.script(bash(command)))).code).toBe(0);
  }
  const names = () => world.records().map(({ name }) => name);
  const traces = () => [
    ...globSync(".git/**/*offshoot*", { cwd: world.project }),
    ...globSync("*.offshoot", { cwd: dirname(world.project) }),
    ...(git("for-each-ref").match(/\S*offshoot\S*/g) ?? []),
  ];
  return { world, git, work, names, traces };
}

test("slow: clean keeps and names what is still needed, and with none of that leaves nothing in the repository", async () => {
  const { world, git, work, names, traces } = await project({ check: "true" });
  await work("applied", "echo b > b.txt");
  expect((await world.cli("apply", "applied")).code).toBe(0);
  await work("built", "mkdir dist; head -c 3000000 /dev/urandom > dist/app.js");
  await work("edited", "mkdir dist; touch dist/app.js");
  world.write(join(world.worktreeOf("edited"), "mine.txt"), "by hand");
  await work("waiting", "echo c > c.txt");
  await work("running", "sleep 600", "-d");
  await work("unread", "true", "-d");
  await world.ended("unread");
  const batch = offshoot(world, ["run", "--each", "-w", "-n", "job", "{}"], {
    input: world.script(bash("mkdir dist; touch dist/x")),
  });
  expect((await batch).code).toBe(0);
  git("update-ref", "refs/offshoot/0123/tip", "HEAD");
  git("branch", "offshoot/expired-1a2b3c");
  git("branch", "offshoot/mine");
  expect((await world.cli("doctor")).stdout).toMatch(
    /disk +[34]\.\d+ MB in all, with \d worktrees; `offshoot clean --all` frees 3\./,
  );

  const unasked = await world.cli("clean");
  expect(unasked).toMatchObject({ code: 1, stderr: expect.stringContaining("--yes removes them") });
  const [staying, going] = unasked.stdout.split("These can go");
  for (const line of [
    /edited .*: its (worktree has|changes wait)/,
    /waiting .*: its changes wait/,
    /running .*: it is running/,
    /unread .*: its result is unread/,
    /\.git: the agents that stay/,
  ])
    expect(staying).toMatch(line);
  expect(going).toMatch(/applied \(\w+\).*\n +3\.\d+ MB {2}built .*ignored files in .*\n.*the batch job/);
  expect(names()).toHaveLength(7);
  expect((await world.cli("clean", "--yes")).code).toBe(0);
  expect(names().sort()).toEqual(["edited", "running", "unread", "waiting"]);
  expect(readFileSync(join(world.worktreeOf("edited"), "mine.txt"), "utf8")).toBe("by hand");
  expect((await world.cli("apply", "--commit", "waiting")).code).toBe(0);

  await world.cli("stop", "running");
  expect((await world.cli("wait", "running", "unread")).code).toBe(1);
  expect((await world.cli("discard", "edited")).code).toBe(0);
  expect(await world.cli("clean", "--yes")).toMatchObject({ code: 0, stderr: "" });
  git("branch", "--delete", "offshoot/mine");
  expect([names(), traces()]).toEqual([[], []]);
  expect([git("fsck", "--no-dangling"), git("status", "--short"), git("show", "HEAD:c.txt")]).toEqual([
    "",
    "?? b.txt\n",
    "c\n",
  ]);
  expect((await world.cli("clean")).stdout).toBe("There is nothing to remove.\n");
});

test("clean --all finds a repository whose agents have gone, asks first, and spares a branch with work", async () => {
  const { world, git, work, traces } = await project();
  await work("gone", "echo b > b.txt");
  git("branch", "offshoot/old-1a2b3c", git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Work").trim());
  expect((await world.cli("rm", "--force", "gone")).code).toBe(0);
  const elsewhere = dirname(world.write(join(world.root, "other/file"), ""));
  expect((await offshoot(world, ["clean", "--yes"], { cwd: elsewhere })).stdout).toBe("There is nothing to remove.\n");
  const twice = `cd ${elsewhere}; ${BINARY} clean --all; ${BINARY} clean --all`;
  const terminal = await Terminal.start(world, { command: ["sh", "-c", twice], ready: "[y/N]", columns: 160 });
  terminal.press("Enter");
  await terminal.sees(/Nothing was removed[\s\S]*\[y\/N\]/);
  expect(traces()).toContain(".git/offshoot-store");
  terminal.type("y\r");
  await terminal.sees("Removed them", "The branch offshoot/old-1a2b3c stays");
  expect(traces().filter((trace) => !trace.includes("heads/offshoot"))).toEqual([]);
  expect(git("log", "-1", "--format=%s", "offshoot/old-1a2b3c")).toBe("Work\n");
});

test("a worktree with only ignored files expires, and one with an edit does not", async () => {
  const { world, work, names } = await project();
  for (const name of ["built", "edited"]) await work(name, "mkdir dist; echo x > dist/app.js");
  world.write(join(world.worktreeOf("edited"), "mine.txt"), "by hand");
  const [worktree, edited] = ["built", "edited"].map((name) => world.worktreeOf(name));
  await world.idle();
  for (const { folder, ...record } of world.records()) {
    record.runs[0].end.at = 1;
    world.write(join(folder, "agent.json"), record);
  }
  // Any run tidies the store, but for the agents of its own parent while that is at work.
  const tidy = () =>
    offshoot(world, ["run", "Hello"], { cwd: dirname(world.write(join(world.root, "other/file"), "")) });
  await tidy();
  await until(() => !existsSync(worktree));
  const kept = join(world.record("built").folder, "kept");
  expect(globSync("*/dist/app.js", { cwd: kept })).toHaveLength(1);

  await world.idle();
  utimesSync(kept, 1, 1);
  await tidy();
  await until(() => !names().includes("built"));
  expect(readFileSync(join(edited, "mine.txt"), "utf8")).toBe("by hand");
});

test("slow: clean keeps a change that another builds on, and the store that another agent folder needs", async () => {
  const { world, git, work, names, traces } = await project();
  await work("first", "echo b > b.txt");
  await work("second", "echo c > c.txt", "--from", "first");
  expect((await world.cli("apply", "--branch", "one", "first")).code).toBe(0);
  expect((await world.cli("clean", "--yes")).stdout).toMatch(/first \(\w+\): second builds on it/);
  expect((await world.cli("apply", "--branch", "two", "second")).code).toBe(0);
  expect(git("rev-parse", "two^")).toBe(git("rev-parse", "one"));

  // No worktree is left to tell of these agents.
  const other = await world.cli("clean", "--yes", "--agent-dir", join(world.root, "other-agent-folder"));
  expect(other.stdout).toMatch(/needs them\nThere is nothing to remove/);
  expect((await world.cli("apply", "--undo", "second")).code).toBe(0);
  expect((await world.cli("discard", "second")).code).toBe(0);
  expect((await world.cli("clean", "--yes")).code).toBe(0);
  expect([names(), traces(), globSync("offshoot/{runs,repositories}/*", { cwd: world.agentDir })]).toEqual([
    [],
    [],
    [],
  ]);
});

test("a change that the user has taken out with git waits again, so clean, rm and expiry keep it", async () => {
  const { world, git, work, names } = await project();
  await work("restored", "echo b > a.txt");
  await work("pruned", "echo c > c.txt");
  await work("spent", "echo d > d.txt");
  await world.cli("apply", "restored", "spent");
  await world.cli("apply", "--branch", "topic", "pruned");
  git("restore", ".");
  git("branch", "-D", "topic");
  world.configure({ retentionDays: 1e-9 });
  await world.idle();
  await world.cli("run", "-n", "tidies", world.script("Done."));
  await until(() => !names().includes("spent"));
  expect((await world.cli("clean", "--yes")).stdout).toMatch(/restored .*: its changes wait/);
  expect(await world.cli("rm", "restored", "pruned")).toMatchObject({ code: 1 });
  expect((await world.cli("apply", "restored", "pruned")).code).toBe(0);
  expect(git("status", "--short")).toBe(" M a.txt\n?? c.txt\n?? d.txt\n");
});
