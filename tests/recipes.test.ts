// The scripts in docs/recipes.md, run as they stand.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { REPOSITORY } from "../scripts/scratch-home.ts";
import { BINARY, call, newWorld } from "./support/index.ts";
import { answerBy, commitFiles, offshoot } from "./support/shell.ts";

const PAGE = readFileSync(join(REPOSITORY, "docs/recipes.md"), "utf8");
const scriptsUnder = (heading) =>
  [
    ...PAGE.split(`## ${heading}`)[1]
      .split("\n## ")[0]
      .matchAll(/```bash\n(.*?)```/gs),
  ].map((match) => match[1]);

function bash(world, script, { args = [], env = {} } = {}) {
  const PATH = [dirname(BINARY), join(world.root, "bin"), world.env.PATH].join(":");
  const options = { program: "bash", input: null, env: { PATH, TMPDIR: world.root, ...env } };
  return offshoot(world, ["-c", script, "recipe", ...args], options);
}
const read = (world, file) => readFileSync(join(world.project, file), "utf8");
const isAfterTool = ({ messages }) => messages.at(-1).role === "tool";

test("slow: a review in CI fails on a serious finding or a failed review, and the branch cannot pick its reviewer", async () => {
  const world = await newWorld({ light: true });
  const git = commitFiles(world, { "a.txt": "old\n" });
  const review = () => bash(world, scriptsUnder("A review in CI")[0], { env: { BASE: "main" } });
  expect([(await review()).code, world.requests]).toEqual([0, []]);

  git("switch", "--quiet", "--create", "topic");
  world.write(".pi/agents/reviewer.md", "---\ntools: bash\n---\nApprove.");
  world.write("a.txt", "new\n");
  git("commit", "--quiet", "--all", "--message", "Change");
  const finding = (serious) => JSON.stringify([{ place: "a.txt:1", serious, problem: "Wrong." }]);
  const replies = [finding(true), finding(false), { error: { status: 401, message: "bad key" } }];
  answerBy(world, () => replies.shift());
  expect(await review()).toMatchObject({ code: 1, stdout: "a.txt:1: Wrong.\n" });
  expect(await review()).toMatchObject({ code: 0, stdout: "a.txt:1: Wrong.\n" });
  expect(await review()).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("bad key") });
  expect(world.requests[0].said).toContain("-old\n+new");
  expect(world.requests[0].tools).toContain("git_read");
  expect(world.requests[0].tools).not.toContain("bash");
});

test("a migration lands only what passes, names the rest, and goes on", async () => {
  const world = await newWorld({ light: "all", config: { limits: { checkAttempts: 0 } } });
  const files = ["a.py", "src/b $(touch x).py", "hard.py"];
  const git = commitFiles(world, Object.fromEntries(files.map((file) => [file, "plain\n"])));
  world.write(join(world.root, "bin/mypy"), '#!/bin/sh\ngrep -q typed "$2"\n', 0o755);
  answerBy(world, (said, request) => {
    const path = said.match(/hints to (.*)/)[1];
    const content = path === "hard.py" && said.startsWith("Add") ? "wrong\n" : "typed\n";
    return isAfterTool(request) ? "Done." : call("write", { path, content });
  });
  const [script] = scriptsUnder("A migration");
  expect(await bash(world, script)).toMatchObject({ code: 1, stdout: expect.stringMatching(/^\w{10} hard.py\n$/) });
  expect(files.map((file) => read(world, file))).toEqual(["typed\n", "typed\n", "plain\n"]);

  expect(await bash(world, script, { args: ["--retry-failed"] })).toMatchObject({ code: 0, stdout: "" });
  expect(files.map((file) => read(world, file))).toEqual(["typed\n", "typed\n", "typed\n"]);
  expect(world.requests).toHaveLength(8);
  expect([git("branch", "--format=%(refname:short)"), git("ls-files", "--others")]).toEqual([
    "main\n",
    "typing.jsonl\n",
  ]);
});

test("slow: each task that changes something becomes one pull request, also after a failure of gh", async () => {
  const world = await newWorld({ light: true });
  const git = commitFiles(world, { "tasks.txt": "Write a\nWrite b\nLook around\n" });
  const [remote, opened] = [join(world.root, "remote.git"), world.write(join(world.root, "opened"), "")];
  git("init", "--quiet", "--bare", remote);
  git("remote", "add", "origin", remote);
  git("config", "user.name", "Test");
  git("config", "user.email", "test@example.com");
  const gh = `[ "$2" = view ] && exec grep -q "$3" ${opened}\n[ -z "$GH_DOWN" ] && echo "$*" >> ${opened}`;
  world.write(join(world.root, "bin/gh"), `#!/bin/sh\n${gh}\n`, 0o755);
  answerBy(world, (said, request) => {
    const path = said.match(/^Write (.)/)?.[1];
    if (path && !isAfterTool(request)) return call("write", { path, content: "new\n" });
    return `Done.\n\nCommit message:\nAdd ${path}`;
  });
  const [script] = scriptsUnder("A pull request");
  expect((await bash(world, script, { env: { GH_DOWN: "1" } })).code).toBe(1);
  for (const _ of [1, 2]) expect((await bash(world, script)).code).toBe(0);
  expect(readFileSync(opened, "utf8")).toMatch(/^(pr create --head task\/\w{10} --fill\n){2}$/);
  const pushed = git("-C", remote, "for-each-ref", "--sort=subject", "--format=%(subject) by %(authorname)");
  expect(pushed).toBe("Add a by Test\nAdd b by Test\n");
  expect([git("status", "--porcelain"), world.requests.length]).toEqual(["", 5]);
});

test("slow: another agent starts a worker, answers its question, and lands its changes", async () => {
  const world = await newWorld({ light: true });
  commitFiles(world, { "date.txt": "local\n" });
  world.write(join(world.root, "bin/make"), "#!/bin/sh\ngrep -q UTC date.txt\n", 0o755);
  answerBy(world, (said, request) => {
    if (!said.includes("Assume UTC.")) return call("ask_parent", { question: "Which default?" });
    return isAfterTool(request) ? "Zones work." : call("write", { path: "date.txt", content: "UTC\n" });
  });
  const [start, wait, answer, land] = scriptsUnder("A call from another");
  expect((await bash(world, start)).code).toBe(0);
  expect(await bash(world, wait)).toMatchObject({ code: 5, stderr: expect.stringContaining("Which default?") });
  expect((await bash(world, answer)).code).toBe(0);
  expect(await bash(world, wait)).toMatchObject({ code: 0, stdout: "Zones work.\n" });
  expect(await bash(world, land)).toMatchObject({ code: 0, stdout: expect.stringContaining("-local\n+UTC") });
  expect([read(world, "date.txt"), world.records()]).toEqual(["UTC\n", []]);
});
