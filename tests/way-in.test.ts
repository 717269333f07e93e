// Getting into a change from a shell: running it, and reading why its check failed.
import { existsSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { bash, newWorld, textOf, until } from "./support/index.ts";
import { answerBy, commitFiles, offshoot } from "./support/shell.ts";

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

test("a check of several changes together is in the log of each", async () => {
  const { world, work } = await project({ check: "ls *.md" });
  commitFiles(world, { "0.md": "" });
  for (const name of ["a", "b"]) await work(name, bash(`touch ${name}.md`));
  expect((await world.cli("apply", "a", "b")).code).toBe(0);
  for (const name of ["a", "b"]) expect((await world.cli("log", name)).stdout).toContain("\na.md\nb.md\n");
});

test("a follow-up and a stacked change join their branch, and the push that is printed works", async () => {
  const { world, git, work } = await project();
  git("config", "user.name", "User");
  git("config", "user.email", "user@example.com");
  git("init", "--quiet", "--bare", `${world.root}/remote.git`);
  git("remote", "add", "fork", `${world.root}/remote.git`);
  async function land(branch, name) {
    const { stdout } = await world.cli("apply", "--branch", branch, `--message=${name}`, name);
    const [, push] = /`(git push .*)` publishes/.exec(stdout);
    expect((await world.run("sh", ["-c", push])).code).toBe(0);
    return push;
  }
  await work("a", bash("echo 1 > one.txt"));
  expect((await world.cli("run", "-w", "-n", "b", "--from", "a", world.script(bash("cp one.txt two.txt")))).code).toBe(
    0,
  );
  expect(await land("pr;1", "a")).toBe("git push -u fork 'pr;1'");
  expect(await land("stacked", "b")).toBe("git push -u fork stacked");
  await world.cli("send", "a", world.script(bash("echo 3 >> one.txt")));
  const advice = /`offshoot apply --branch 'pr;1' \w+` adds them/;
  expect(await world.cli("wait", "a")).toMatchObject({ code: 0, stderr: expect.stringMatching(advice) });
  expect((await world.cli("list")).stdout).toContain("+1 -0 to add to pr;1");
  expect((await world.cli("apply", "--all")).stderr).toMatch(/meant for another branch.*: a\./);
  expect(await land("pr;1", "--all")).toBe("git push fork 'pr;1'");
  expect(git("log", "--format=%s", "main..fork/pr;1")).toBe("--all\na\n");
  expect(git("log", "--format=%s", "main..fork/stacked")).toBe("b\na\n");
  expect([git("show", "fork/pr;1:one.txt"), git("status", "--short")]).toEqual(["1\n3\n", ""]);

  await work("c", bash("touch c.txt"));
  git("branch", "mine");
  expect((await world.cli("apply", "--branch", "mine", "c")).code).toBe(1);
});

test("diff shows a whole set of attempts, and apply lists them by name", async () => {
  const { world } = await project();
  answerBy(world, (_, { messages }) => (messages.at(-1).role === "tool" ? "Done." : bash("echo new > a.txt")));
  expect((await world.cli("run", "--attempts", "2", "-n", "try", "Try.")).code).toBe(0);
  const diff = await world.cli("diff", "try");
  expect(diff.stdout.match(/^(==>.*|\+new)$/gm)).toEqual(["==> try/1 <==", "+new", "==> try/2 <==", "+new"]);
  const refusal = /set of attempts. Name one:\n +\w+ +try\/1 .*\n +\w+ +try\/2 /;
  expect(await world.cli("apply", "try")).toMatchObject({ code: 4, stderr: expect.stringMatching(refusal) });
});

test("a batch's summary and list count the same failures", async () => {
  const { world } = await project();
  const replies = [bash("echo 1 > a.txt"), bash("echo 2 > a.txt"), { error: { status: 400, message: "Refused" } }];
  const input = replies.map((reply) => world.script(reply)).join("\n");
  const { stderr } = await offshoot(world, ["run", "--each", "-j", "3", "--apply", "-n", "job", "{}"], { input });
  expect(stderr).toContain("job: 1 done, 1 failed, 1 held back");
  expect((await world.cli("list")).stdout).toContain("[batch of 3, 1 failed]");
});
