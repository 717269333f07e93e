// The merged check, and landing many at once. The crate's tests have the rules; these have what needs a supervisor.
import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { bash, call, kill, textOf, until } from "./support/index.ts";
import { inRepository } from "./support/repository.ts";
import { offshoot } from "./support/shell.ts";

const FILES = { "helpers/old": "", "uses/first": "old\n" };
const CHECK = "for use in uses/*; do ls helpers/$(cat $use) || exit; done";
const json = async (world, ...args) => JSON.parse((await world.cli(...args, "--json")).stdout);
const sleepers = (world) => world.processes().filter(({ args }) => args[0] === "sleep");

test("slow: changes from a Pi and a shell land as commits, and one that fails with another goes back", async () => {
  const { world, pi, git, work } = await inRepository(FILES, { light: true, config: { check: CHECK } });
  for (const key of ["name", "email"]) git("config", `user.${key}`, "user@example.org");
  const report = "Done.\n\nCommit message:\nRename the helper\n\nIts name misled.";
  await pi.finish("rename", { worktree: true }, [bash("mv helpers/old helpers/new; echo new > uses/first"), report]);
  await work("all", "echo notes > notes");
  const script = world.script(bash("echo old > uses/second"));
  expect(await world.cli("run", "-w", "--name", "caller", `Add a caller. ${script}`)).toMatchObject({ code: 0 });
  // A merge would get past the check that holds it back below.
  expect((await world.cli("show", "caller")).stdout).toMatch(/Branch: .*\n(?! *Or, as commits)/);
  expect((await world.cli("diff", "--stat", "all", "caller")).stdout).toBe(
    "==> all <==\n notes | +1 -0\n 1 file, +1 -0\n==> caller <==\n uses/second | +1 -0\n 1 file, +1 -0\n",
  );

  const { code, stdout } = await world.cli("apply", "--all", "--commit");
  expect([code, stdout]).toEqual([1, expect.stringMatching(/^Committed the changes of rename, all, on main/)]);
  expect(stdout).toMatch(
    /\n {2}caller {2}They pass alone, but fail together with the changes of rename.*helpers\/old/s,
  );
  expect(git("log", "-1", "--format=%B", "HEAD~")).toBe("Rename the helper\n\nIts name misled.\n\n");
  expect((await world.cli("list")).stdout).toMatch(/caller .*check failed.*fails with rename/);
  expect((await world.cli("show", "caller")).stdout).not.toContain("apply cleanly");
  expect((await pi.tool("list_agents")).text).toContain("committed");

  world.scripts.set(script, [bash("echo new > uses/second")]);
  await world.cli("resolve", "caller");
  expect(await world.cli("wait", "caller")).toMatchObject({ code: 0 });
  expect(textOf(await world.request(script, 2))).toMatch(/fail together.*changes of rename.*helpers\/old/s);
  expect(await json(world, "apply", "caller", "--commit")).toMatchObject([
    {
      ok: true,
      result: "applied",
      files: ["uses/second"],
      commit: git("rev-parse", "HEAD").trim(),
      check: { passed: true },
    },
  ]);
  expect([git("status", "--short"), git("log", "-1", "--format=%s")]).toEqual(["", "Add a caller\n"]);

  expect(await world.cli("apply", "--undo", "--all")).toMatchObject({ code: 0 });
  expect([git("status", "--short"), git("log", "--format=%s")]).toEqual(["", "Files\n"]);
  expect((await pi.tool("agent_changes", { target: "all", action: "apply" })).text).toMatch(/^Applied.* of all, /);
  expect(await world.cli("discard", "--all")).toMatchObject({ code: 0 });
  expect([git("status", "--short"), git("branch")]).toEqual(["?? notes\n", "* main\n"]);
});

test("slow: a long check can be cancelled and outlives no crash, and applies queue", async () => {
  const check = 'if test -e mine && test ! -e "$HOME/quick"; then sleep 600; fi';
  const config = { check, checkInBackground: false };
  const { world, pi, git, work, changes } = await inRepository(FILES, { light: true, config });
  for (const name of ["a", "b"]) await work(name, `echo > ${name}`);
  await world.cli("run", "-w", "--name", "shell", world.script(bash("echo > c")));
  world.write("mine", "");
  const untouched = async () => {
    await until(() => sleepers(world).length === 0);
    expect(git("status", "--short")).toBe("?? mine\n");
  };
  const checking = () => until(() => sleepers(world)[0]);

  await pi.say(world.script(call("agent_changes", { target: "all", action: "apply" })));
  await checking();
  expect((await world.cli("apply", "a")).stderr).toContain("being landed right now");
  await pi.send("abort");
  await untouched();
  await pi.settled();

  const cancelled = offshoot(world, ["apply", "shell", "a"]);
  await checking();
  expect((await pi.tool("list_agents")).text).toMatch(/^a .*landing/m);
  cancelled.process.kill("SIGINT");
  expect(await cancelled).toMatchObject({ code: 130, stdout: expect.stringContaining("Cancelled") });
  await untouched();

  const crashed = offshoot(world, ["apply", "shell"]);
  const { pid } = await checking();
  const queued = changes("all", "apply");
  world.write("../quick", "");
  kill(world.supervisors().find(({ args }) => !args.includes(pi.sessionId)).pid);
  expect([(await crashed).code, (await queued).text]).toEqual([0, expect.stringMatching(/of a, b,.*check passed/)]);
  expect(sleepers(world).map((one) => one.pid)).not.toContain(pid);
  expect(git("status", "--short")).toBe("?? a\n?? b\n?? c\n?? mine\n");
});

test("the merged check is skipped by a setting, and a check can be run again", async () => {
  const config = { check: 'test ! -e "$HOME/offline" && test ! -e mine', checkMerged: false };
  const { world, pi, changes } = await inRepository(FILES, { light: true, config });
  world.write("../offline", "");
  const { script } = await pi.finish("a", { worktree: true }, [bash("echo > a"), "Done.", "It is the network."]);
  // It has given up after one failure.
  expect(world.requests.filter((request) => request.script === script)).toHaveLength(3);
  expect(pi.results("a")[0].check).toMatchObject({ passed: false, attempts: 2, startFails: true });

  const requests = world.requests.filter(({ isParent }) => !isParent).length;
  expect(await world.cli("check", "a")).toMatchObject({ code: 1 });
  await world.run("rm", ["../offline"]);
  expect(await world.cli("check", "a")).toMatchObject({ code: 0, stdout: expect.stringContaining("passed") });
  expect(world.requests.filter(({ isParent }) => !isParent)).toHaveLength(requests);

  world.write("mine", "");
  expect((await changes("a", "apply")).text).toContain("The result was not checked");
  expect((await json(world, "show", "a")).check).toBe(null);
});

test("checks that need one port do not fail each other, and leave nothing running", async () => {
  // The first holds the port until the second has failed on it, and its server would hold it for ever.
  const check = `test -e "$MARKERS/server" && grep -qs . /proc/$(cat "$MARKERS/server")/cmdline && { : > "$MARKERS/clashed"; exit 1; }
    sleep 600 & echo $! > "$MARKERS/server"; until test -e "$MARKERS/clashed"; do sleep 0.05; done`;
  // A check of the two together would start a server of its own, right after the results.
  const { world, pi } = await inRepository(FILES, { light: true, config: { check, checkInBackground: false } });
  await pi.spawn("first", [bash("echo > a")], { worktree: true });
  await until(() => existsSync(world.marker("server")) && readFileSync(world.marker("server"), "utf8"));
  await pi.finish("second", { worktree: true }, [bash("echo > b")]);
  for (const name of ["first", "second"])
    expect((await pi.result(name)).check).toMatchObject({ passed: true, attempts: 1 });
  expect(sleepers(world)).toEqual([]);
});

test("slow: a filter that hangs is ended by a stop, a limit and a crash, and holds up nobody else", async () => {
  const { world, pi, git, work, changes } = await inRepository(
    { ".gitattributes": "*.slow filter=slow\n" },
    { light: true },
  );
  git("config", "filter.slow.clean", 'if test -e "$HOME/hangs"; then exec sleep 600; else cat; fi');
  await work("other", "echo > other");
  world.write("../hangs", "");
  const hang = async (name) => {
    await pi.spawn(name, [bash(`echo > ${name}.slow`)], { worktree: true });
    return await until(() => sleepers(world)[0]);
  };

  await hang("stopped");
  expect((await changes("other", "apply")).isError).toBe(false);
  expect(await world.cli("stop", "--all")).toMatchObject({ code: 0 });
  expect((await pi.result("stopped")).notes.join()).toContain("filter that hangs");
  expect(sleepers(world)).toEqual([]);

  await hang("crashed");
  await world.run("rm", ["../hangs"]);
  kill(world.supervisors()[0].pid);
  expect((await pi.result("crashed")).notes.join()).toContain("crashed.slow");
  expect(sleepers(world)).toEqual([]);
  expect((await changes("stopped", "apply")).text).toContain("stopped.slow");

  git("config", "filter.slow.smudge", "exec sleep 600");
  git("add", "--all");
  git("commit", "--quiet", "--message", "Slow");
  world.configure({ limits: { wallClockSeconds: 1 } });
  await pi.spawn("limited", [], { worktree: true });
  expect((await world.ended("limited")).cause.code).toBe("timeLimit");
  await world.noChildren();
});
