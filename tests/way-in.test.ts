// Getting into a change from a shell: running it, and reading why its check failed.
import { existsSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { bash, newWorld, textOf, until } from "./support/index.ts";
import { commitFiles, offshoot } from "./support/shell.ts";

async function project(config) {
  const world = await newWorld({ config, light: true });
  const git = commitFiles(world, { "a.txt": "a\n", ".gitignore": "built\n" });
  const work = (name, ...replies) => world.cli("run", "-w", "-n", name, world.script(...replies));
  const changesOf = async (name) => JSON.parse((await world.cli("show", name, "--json")).stdout).changes;
  return { world, git, work, changesOf };
}

test("exec runs a command or a shell in the worktree, and passes on its input and exit code", async () => {
  const { world, work, changesOf } = await project();
  await work("a", bash("echo $OFFSHOOT_PORT > port.txt"));
  const script = 'test "$OFFSHOOT_PORT" = "$(cat port.txt)" && pwd && echo "$1" && cat > b.txt; exit 7';
  const ran = await offshoot(world, ["exec", "a", "--", "sh", "-c", script, "sh", "two $words"], { input: "b\n" });
  expect(ran).toMatchObject({ code: 7, stdout: `${world.worktreeOf("a")}\ntwo $words\n`, stderr: "" });
  expect((await changesOf("a")).files).toBe(2);

  const shell = await offshoot(world, ["exec", "a"], { input: "cat b.txt; kill $$", env: { SHELL: "/bin/sh" } });
  expect(shell).toMatchObject({ code: 143, stdout: "b\n" });
  const missing = await world.cli("exec", "a", "--", "cat b.txt");
  expect(missing).toMatchObject({ code: 127, stderr: expect.stringContaining("sh -c") });
});

test("exec makes a worktree again, sets it up, and leaves none that holds nothing", async () => {
  const { world, work } = await project({ setup: "cat; echo made > built" });
  await work("a", bash("echo new > a.txt"));
  expect((await world.cli("apply", "a")).code).toBe(0);
  expect(existsSync(world.worktreeOf("a"))).toBe(false);
  const ran = await offshoot(world, ["exec", "a", "--", "cat", "a.txt", "built", "-"], { input: "piped\n" });
  expect(ran).toMatchObject({ code: 0, stdout: "new\nmade\npiped\n" });
  expect(ran.stderr).not.toContain("offshoot:");
  expect(existsSync(world.worktreeOf("a"))).toBe(false);
});

test("a landing keeps the worktree under a person's server and says so, and it goes when that ends", async () => {
  const { world, git, work, changesOf } = await project();
  await work("a", bash("echo new > a.txt"));
  const server = offshoot(world, ["exec", "a", "--", "sh", "-c", "echo up; read stop; cat a.txt"], { input: null });
  await until(() => server.seen.stdout);
  expect((await world.cli("discard", "a")).stderr).toMatch(/in use by .*sh \(process \d+\)/);
  expect((await world.cli("rm", "--force", "a")).stderr).toContain("in use by");
  const applied = await world.cli("apply", "a");
  expect(applied).toMatchObject({ code: 0, stdout: expect.stringMatching(/stays.*in use by .*sh \(process/) });
  expect(git("status", "--short")).toBe(" M a.txt\n");
  server.process.stdin.end("\n");
  expect(await server).toMatchObject({ code: 0, stdout: "up\nnew\n", stderr: "" });
  expect((await changesOf("a")).state).toBe("applied");
  expect(existsSync(dirname(world.worktreeOf("a")))).toBe(false);
});

test("the agent and the person are shown the cause of a failure, and log prints all of its output", async () => {
  const check =
    "seq -f 'before %g' 5000; printf '\\033[31mSyntaxError: no\\033[0m\\n'; seq -f 'after %g' 5000; echo '!!!!'; false";
  const { world, work } = await project({
    check: "sh check.sh",
    setup: "echo installed",
    limits: { checkAttempts: 1 },
  });
  commitFiles(world, { "check.sh": `test -e b.txt || exit 0\n${check}` });
  const ran = await work("a", bash("touch b.txt"), "Done.", "I cannot fix it.");
  const cause = /before 5000\nSyntaxError: no\nafter 1\n[\s\S]*after 5000\n!!!!/;
  expect(ran).toMatchObject({ code: 1, stderr: expect.stringMatching(cause) });
  expect(textOf(world.requests.at(-1))).toMatch(cause);

  const lines = (await world.cli("log", "a")).stdout.trimEnd().split("\n");
  expect(lines).toHaveLength(10_004);
  expect([lines[0], lines[1], lines[5001]]).toEqual(["[check: sh check.sh]", "before 1", "SyntaxError: no"]);
  expect(lines.at(-1)).toMatch(/^\[exit code 1, after/);
  expect((await world.cli("log", "a", "--all")).stdout).toMatch(
    /^\[set-up: echo installed\]\ninstalled\n\[exit code 0/,
  );

  const { folder } = world.record("a");
  world.write(`${folder}/review.json`, { comments: [], leftOut: [] });
  expect((await world.cli("rm", "--force", "a")).code).toBe(0);
  expect(existsSync(folder) && readdirSync(folder)).toBe(false);
});

test("log --follow prints a check while it runs, and ends with the run", async () => {
  const { world } = await project();
  const go = world.marker("go");
  world.configure({ check: `printf begun; until [ -e ${go} ]; do sleep 0.05; done; echo ' and done'` });
  await world.cli("run", "-d", "-w", "-n", "a", world.script(bash("touch b.txt")));
  const log = offshoot(world, ["log", "-f", "a"]);
  await until(() => log.seen.stdout.endsWith("]\nbegun"));
  world.write(go, "");
  expect(await log).toMatchObject({ code: 0, stdout: expect.stringMatching(/begun and done\n\[exit code 0, .*\]\n$/) });
  expect(world.record("a").runs[0].end).toBeTruthy();
});
