// Changed files and worktrees.
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { bash, call, gate, ISOLATIONS, newWorld, RpcPi, start, textOf, until } from "./support/index.ts";
import { inRepository } from "./support/repository.ts";

const write = (path, content = "x\n") => call("write", { path, content });

test("a result lists changed files, and the later of two overlapping runs warns", async () => {
  const { world, pi } = await start();
  const hold = gate();
  const failing = call("edit", { path: "missing.txt", edits: [{ oldText: "a", newText: "b" }] });
  await world.request(await pi.spawn("slow", [write("shared.txt"), failing, { text: "done", hold }]), 2);
  await pi.finish("quick", {}, [
    call("edit", { path: "./shared.txt", edits: [{ oldText: "x", newText: "y" }] }),
    write("own.txt"),
  ]);
  hold.open();
  expect((await pi.result("slow")).notes).toEqual([
    "Changed: shared.txt",
    expect.stringMatching(/^Warning: agent quick changed shared.txt/),
  ]);
  expect(pi.results("quick")[0].notes).toEqual(["Changed: shared.txt, own.txt"]);
  await pi.finish("afterwards", {}, [write("shared.txt")]);
  expect(pi.results("afterwards")[0].notes).toEqual(["Changed: shared.txt"]);
});

async function inSubfolder(config) {
  const world = await newWorld({ config });
  const git = async (...args) =>
    (await world.run("git", ["-c", "user.name=T", "-c", "user.email=t@example.org", ...args])).stdout;
  world.write("sub dir/kept.txt", "committed\n");
  world.write(".gitignore", "*.log\n");
  for (const args of [["init"], ["add", "."], ["commit", "-m", "first"]]) await git(...args);
  return { world, git, pi: await RpcPi.start(world, { cwd: join(world.project, "sub dir") }) };
}

test.each(ISOLATIONS)("%s: a worktree holds the work, and one command brings it in", async (_, isolation) => {
  const { world, git, pi } = await inSubfolder({ isolation });
  world.write("sub dir/kept.txt", "uncommitted\n");
  const { script } = await pi.finish("team/a", { worktree: true }, [bash("cat kept.txt; echo new > new.txt")]);
  expect(pi.receipt).toMatch(/branch offshoot\/team-a-\w+[\s\S]*uncommitted changes were left behind/);
  expect((await world.request(script, 1)).messages.at(-1).text).toBe("committed\n");
  const [note] = pi.results("team/a")[0].notes;
  expect(note).toMatch(/^Changes wait: 1 file.*\n sub dir\/new.txt \| \+1 -0\nWorktree: .*\nBranch: offshoot\/team-a-/);
  expect(existsSync(join(world.project, "sub dir/new.txt"))).toBe(false);

  const path = note.match(/Worktree: (.*)/)[1];
  for (const [nth, removed] of [
    [1, false],
    [2, true],
  ]) {
    if (removed) rmSync(path, { recursive: true });
    const more = world.script(bash("cat new.txt; pwd"));
    await pi.tool("send_message", { target: "team/a", message: more });
    expect((await world.request(more, 1)).messages.at(-1).text).toBe(`new\n${path}/sub dir\n`);
    await world.acknowledged("team/a", nth);
  }
  await world.idle();
  world.configure({ retentionDays: 1e-9 });
  await (await RpcPi.start(world)).run("hi");
  await until(() => !world.processes().some(({ args }) => args[1] === "load"));
  expect(existsSync(join(path, "sub dir/new.txt"))).toBe(true);

  await world.run("sh", ["-c", note.match(/Or, as commits: (.*)/)[1]]);
  expect(readFileSync(join(world.project, "sub dir/new.txt"), "utf8")).toBe("new\n");
  expect(await git("status", "--porcelain")).toBe(' M "sub dir/kept.txt"\n');
});

test("slow: unchanged worktrees go with their branches, also several at once; ignored files keep one", async () => {
  const { world, git, pi } = await inSubfolder();
  await git("config", "status.showUntrackedFiles", "no");
  world.template("apart", "worktree: true");
  const names = ["a", "b", "c", "d"];
  await pi.run({
    calls: names.map((task_name) => ({
      name: "spawn_agent",
      args: { task_name, agent_type: "apart", message: "look" },
    })),
  });
  for (const name of names)
    expect(await pi.result(name)).toMatchObject({
      outcome: "completed",
      notes: [expect.stringContaining("were removed")],
    });
  expect(await git("branch", "--list", "offshoot/*")).toBe("");
  expect(readdirSync(join(world.project, ".git/offshoot"))).toEqual([]);

  const more = world.script(write("report.log"));
  await pi.tool("send_message", { target: "a", message: more });
  expect((await pi.result("a", 1)).notes.join()).toContain("kept for the files in it that git ignores");
  expect(textOf(await world.request(more))).toContain("look");
});

test("slow: a slow checkout is no failed start, and a stop ends one that hangs; commits run no hook", async () => {
  const { world, git, pi } = await inSubfolder();
  const hooks = join(world.root, "hooks");
  await git("config", "core.hooksPath", hooks);
  world.write(join(hooks, "post-checkout"), "#!/bin/sh\nexec sleep 600\n", 0o755);
  world.write(join(hooks, "prepare-commit-msg"), "#!/bin/sh\nexit 1\n", 0o755);
  world.configure({ limits: { startupSeconds: 0.001 } });
  await pi.spawn("a", [write("made.txt")], { worktree: true });
  await until(() => world.children().some(({ args }) => args[0] === "sleep"));
  expect((await pi.tool("interrupt_agent", { target: "a" })).text).toContain("Stopped with interrupt_agent");
  expect(world.children()).toEqual([]);

  world.configure({});
  rmSync(join(hooks, "post-checkout"));
  await pi.tool("send_message", { target: "a", message: "go on" });
  expect((await pi.result("a", 1)).notes.join()).toMatch(/They apply cleanly[\s\S]*made.txt/);
});

test("a worktree is refused outside a repository, and with no commit", async () => {
  const { world, pi } = await start();
  await expect(pi.spawn("a", [], { worktree: true })).rejects.toThrow("needs a git repository");
  await world.run("git", ["init"]);
  await expect(pi.spawn("a", [], { worktree: true })).rejects.toThrow("needs a commit");
});

test("slow: a worktree has what is included, and the receipt names what it lacks unless there is a set-up", async () => {
  const files = { ".gitignore": "node_modules/\n.env\n", ".worktreeinclude": ".env\n" };
  const { world, pi, read, work, changes } = await inRepository(files, { config: { worktree: { from: "working" } } });
  world.write(".env", "key\n");
  world.write("node_modules/m.js", "m\n");
  world.write("draft.txt", "draft\n");
  await work("a", "cat .env draft.txt > seen.txt; echo agent >> .env");
  expect(pi.receipt).toMatch(/a copy of your files[\s\S]*lacks what git ignores: node_modules\. .*`offshoot init`/);
  await changes("a", "apply");
  expect([read("seen.txt"), read(".env")]).toEqual(["key\ndraft\n", "key\n"]);

  world.configure({ setup: "mkdir node_modules; touch node_modules/m.js lock.json" });
  world.template("fresh", "worktreeFrom: working");
  expect(await work("b", "ls draft.txt node_modules/m.js > own.txt", { agent_type: "fresh" })).toMatch(
    /1 file, \+2 -0/,
  );
  expect(pi.receipt).not.toContain("lacks");
});

test.each(["process", "shared"])("%s: edit and write stay out of the user's checkout", async (isolation) => {
  const { world, pi, git, worktreeOf } = await inRepository({ "a.txt": "1\n" }, { config: { isolation } });
  const [users, outside] = [join(world.project, "a.txt"), world.marker("outside.txt")];
  const replies = [
    write(users),
    call("edit", { path: pathToFileURL(users).href, edits: [{ oldText: "1", newText: "2" }] }),
    bash(`ln -s '${world.project}' back`),
    write("back/new.txt"),
    write(outside),
  ];
  const { script } = await pi.finish("a", { worktree: true }, replies);
  const answer = async (nth) => (await world.request(script, nth)).messages.at(-1).text;
  expect(textOf(await world.request(script))).toContain(`a git worktree of your own, ${worktreeOf("a")}`);
  for (const nth of [1, 2]) expect(await answer(nth)).toContain(`Use ${worktreeOf("a")}/a.txt, in your worktree`);
  expect(await answer(4)).toContain("is in the user's checkout");
  expect(git("status", "--short")).toBe("");
  expect(pi.results("a")[0].notes.join("\n")).toMatch(/Changed outside its worktree: .*outside.txt/);
});

test("slow: a worktree stays for the answer to a question, and no check runs", async () => {
  const config = { setup: 'basename "$PWD" >> "$MARKERS/set-up"', check: "test -e b.txt" };
  const { world, pi, read, worktreeOf } = await inRepository({ "a.txt": "1\n" }, { config });
  await pi.finish("a", { agent_type: "worker" }, [call("ask_parent", { question: "Which file?" })]);
  expect(pi.results("a")[0].check).toBeFalsy();
  expect(existsSync(worktreeOf("a"))).toBe(true);
  await pi.tool("send_message", { target: "a", message: world.script(write("b.txt")) });
  expect((await pi.result("a", 1)).check.passed).toBe(true);
  expect(read("../.cache/markers/set-up")).toMatch(/^a-\w+\ncheck-\w+\n$/);
});

test("changes of a run that was stopped before its check are checked by their apply", async () => {
  const { world, pi, read } = await inRepository({ "a.txt": "1\n" }, { config: { check: "true" }, light: true });
  await world.request(await pi.spawn("a", [write("b.txt"), { hold: gate() }], { worktree: true }), 1);
  expect((await pi.tool("interrupt_agent", { target: "a" })).text).toContain("The check has not run on them");
  expect((await world.cli("apply", "--all")).stderr).toContain("Left waiting");
  expect((await world.cli("apply", "a")).stdout).toContain("The check passed on the result");
  expect(read("b.txt")).toBe("x\n");
});
