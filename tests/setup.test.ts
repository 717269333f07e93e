// `offshoot init`, and the environment that a worktree gets, from the shell and from Pi.
import { existsSync, globSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { BINARY, bash, call, kill, newWorld, RpcPi, textOf, until } from "./support/index.ts";
import { inRepository } from "./support/repository.ts";
import { commitFiles } from "./support/shell.ts";

const SHELL_PROJECT = {
  "cart.sh": "total=3\n",
  "test.sh": '. ./cart.sh; [ "$total" = 3 ]\n',
  Makefile: "test:\n\tsh test.sh\n",
};

const saved = (world) =>
  globSync(join(world.home, "projects/*.json")).map((file) => JSON.parse(readFileSync(file, "utf8")));
const lines = (file) => (existsSync(file) ? readFileSync(file, "utf8").trim().split("\n") : []);
const doctor = async (world) =>
  Object.fromEntries(
    JSON.parse((await world.cli("doctor", "--json")).stdout).map(({ check, detail }) => [check, detail]),
  );

test("init saves only commands that it has proved, and leaves the repository alone", async () => {
  const world = await newWorld({ config: { teardown: 'echo ran >> "$MARKERS/teardowns"' } });
  expect(await world.cli("init", "--yes")).toMatchObject({ code: 1, stderr: expect.stringContaining("git init") });
  const git = commitFiles(world, SHELL_PROJECT);
  for (const [args, complaint] of [
    [[], /\[none\]: \n.*--yes accepts/],
    [["--yes", "--setup", "echo no; exit 4"], /set-up .* failed \(exit code 4\).*\nno\nNothing was saved/s],
    [["--check", "false"], /check `false` failed/],
    [["--check", 'cd "$OFFSHOOT_ROOT" && make test'], /still passes/],
  ])
    expect(await world.cli("init", ...args)).toMatchObject({ code: 1, stderr: expect.stringMatching(complaint) });
  expect(saved(world)).toEqual([]);

  const typed = await world.run(BINARY, ["init"], { input: "touch made\r\n\n\n" });
  expect(typed).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/set-up worked, in .*check passed, in .*spoiled/s),
  });
  expect(saved(world)).toEqual([{ project: world.project, setup: "touch made", check: "make test", copy: [] }]);
  expect(git("status", "--porcelain", "--ignored")).toBe("");
  expect(lines(world.marker("teardowns"))).toHaveLength(6);

  world.write(".pi/settings.json", { offshoot: { check: "theirs" } });
  expect(await doctor(world)).toMatchObject({
    check: expect.stringMatching(/^make test\nfrom `offshoot init`, saved in .*projects/),
    teardown: expect.stringContaining("config.json"),
    project: expect.stringMatching(/settings.json are ignored.*\/trust/),
  });
});

test("slow: in Pi: a worker points to init once, init needs no restart, and a corrected command counts", async () => {
  const { world, pi } = await inRepository(SHELL_PROJECT, { ownPi: true, light: true });
  for (const name of ["a", "b"]) await pi.finish(name, { worktree: true });
  expect(pi.notices.filter((notice) => notice.includes("/offshoot init"))).toHaveLength(1);

  async function answer(method, value) {
    const dialog = await pi.event((event) => event.method === method && !event.isAnswered);
    dialog.isAnswered = true;
    pi.write({ type: "extension_ui_response", id: dialog.id, value });
    return dialog.title;
  }
  const command = pi.say("/offshoot init");
  expect(await answer("select", "Edit: Set-up")).toContain("Check: make test");
  await answer("editor", "echo first");
  expect(await answer("select", "Try them and save")).toContain("Set-up: echo first");
  await command;
  await pi.notice(/spoiled.*Saved for this project/s);

  const [file] = globSync(join(world.home, "projects/*.json"));
  world.write(file, { setup: "ehco", check: "make test" });
  await pi.spawn("c", [], { worktree: true });
  expect((await pi.result("c")).cause).toContain(`comes from \`offshoot init\`, saved in ${file}`);
  world.write(file, { setup: "echo", check: "make test" });
  await pi.tool("send_message", { target: "c", message: world.script(bash("echo '# Why' >> cart.sh")) });
  expect((await pi.result("c", 1)).check).toMatchObject({ command: "make test", passed: true });

  // A landing reads them anew too.
  world.write(file, { check: "false" });
  expect((await world.cli("apply", "c")).code).toBe(1);
});

test("a check that may have run the user's code shows no plain pass", async () => {
  const world = await newWorld({ light: true });
  commitFiles(world, SHELL_PROJECT);
  const run = (...args) =>
    world.cli("run", "--check", `cd ${world.project} && make test`, ...args, world.script(bash("echo '(' > cart.sh")));
  const { stdout } = await run("--worktree", "--name", "a", "--json");
  expect(JSON.parse(stdout).check).toMatchObject({ passed: true, caveats: [{ kind: "namesCheckout" }] });
  expect((await world.cli("show", "a")).stdout).toContain("passed, with doubts");
  const applied = await world.cli("apply", "a");
  expect(applied.stdout + applied.stderr).toContain("may not have tested");
});

test.each(["process", "shared"])(
  "slow: %s: a worktree has its own name, ports and paths, and is torn down once",
  async (isolation) => {
    const note = (what) =>
      `echo "${what} $OFFSHOOT_PORT $OFFSHOOT_ROOT $TOOLS $(cat .env)" >> "$MARKERS/$(basename "$PWD")"`;
    const config = {
      isolation,
      setup: note("setup"),
      check: note("check"),
      teardown: `${note("teardown")}; echo stuck; exit 3`,
      // A check of both changes would leave the notes of one more place.
      checkInBackground: false,
    };
    const world = await newWorld({ config });
    commitFiles(world, { ".gitignore": ".env\n", ".worktreeinclude": ".env\n", "go.mod": "replace a => ../shared\n" });
    world.write(".env", `DB=${world.project}/dev.db`);
    world.write("../shared/a", "");
    world.env.TOOLS = join(world.project, "tools");
    const pi = await RpcPi.start(world);
    const ports = [];
    for (const [name, action] of [
      ["a", "discard"],
      ["b", "rm"],
    ].toReversed()) {
      const request = await pi.finish(name, { worktree: true }, [bash(`${note("agent")}; touch ${name}`)]);
      expect([textOf(request), pi.receipt]).toEqual([
        expect.stringContaining("$OFFSHOOT_PORT"),
        expect.stringContaining("../shared"),
      ]);
      const { worktree, branch } = JSON.parse((await world.cli("show", name, "--json")).stdout);
      expect(branch).toBe(`offshoot/${basename(worktree)}`);
      const port = Number(lines(world.marker(basename(worktree)))[0].split(" ")[1]);
      const place = readdirSync(world.marker("")).find((marker) => marker.startsWith("check-"));
      const inPlace = lines(world.marker(place)).map((line) => line.split(" "));
      expect(inPlace.map(([what, , , , database]) => `${what} ${database}`)).toEqual(
        ["setup", "check", "teardown"].map((what) => `${what} DB=${dirname(worktree)}/${place}/dev.db`),
      );
      expect(new Set([port, ...inPlace.map(([, own]) => Number(own))]).size).toBe(2);
      rmSync(world.marker(place));
      ports.push({ name, action, worktree, port });
    }
    expect(Math.abs(ports[0].port - ports[1].port)).toBeGreaterThanOrEqual(10);
    for (const { name, action, worktree, port } of ports) {
      const removed = await world.cli(action, name, ...(action === "rm" ? ["--force"] : []));
      expect(removed.stdout + removed.stderr).toMatch(/teardown .* failed \(exit code 3\).*stuck/s);
      await until(() => !existsSync(worktree));
      const seen = `${port} ${world.project} ${worktree}/tools DB=${worktree}/dev.db`;
      expect(lines(world.marker(basename(worktree)))).toEqual(
        ["setup", "agent", "teardown"].map((what) => `${what} ${seen}`),
      );
    }
  },
);

test("slow: a service that the set-up starts is there for each landing's check, and a crash skips no teardown", async () => {
  const config = {
    setup: 'sleep 600 >/dev/null 2>&1 & echo $! > "$MARKERS/$OFFSHOOT_PORT"',
    check: 'ps -o state= -p "$(cat "$MARKERS/$OFFSHOOT_PORT")" | grep -v Z',
    teardown: 'basename "$PWD" >> "$MARKERS/teardowns"',
  };
  const { world, pi, work } = await inRepository(SHELL_PROJECT, { config, ownPi: true, light: true });
  await work("a", "touch a");
  for (const args of [
    ["check", "a"],
    ["apply", "a"],
  ]) {
    world.write("other.txt", args[0]);
    expect(await world.cli(...args)).toMatchObject({ code: 0, stdout: expect.stringContaining("passed") });
  }

  await pi.spawn("b", [bash('touch "$MARKERS/began"; sleep 600')], { worktree: true });
  await until(() => existsSync(world.marker("began")));
  for (const { pid } of world.supervisors()) kill(pid);
  expect((await pi.result("b")).cause).toContain("ended unexpectedly");
  expect(lines(world.marker("teardowns")).map((folder) => folder.split("-")[0])).toEqual([
    ...Array(3).fill("check"),
    "a",
    "b",
  ]);
});

test("slow: a worker has the project's MCP servers, also if git ignores their file", async () => {
  const world = await newWorld();
  commitFiles(world, { ".gitignore": ".pi/\n" });
  const args = [join(import.meta.dirname, "support/mcp-server.ts"), join(world.root, "starts")];
  world.write(".pi/mcp.json", { mcpServers: { own: { command: process.execPath, args, exposure: "direct" } } });
  const pi = await RpcPi.start(world, { args: ["--approve"] });
  const script = await pi.spawn("a", [call("mcp__own__shout", { text: "hello" })], { agent_type: "worker" });
  expect((await world.request(script, 1)).messages.at(-1).text).toBe("HELLO");
});
