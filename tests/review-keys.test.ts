// Getting into a change from the Control Tower, on the real Pi in tmux at 80 × 24.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, newWorld, Terminal, textOf, until } from "./support/index.ts";
import { commitFiles } from "./support/shell.ts";

const numbered = (count) => Array.from({ length: count }, (_, at) => `line ${at + 1}\n`).join("");

async function project(files, config) {
  const world = await newWorld({ config, light: true });
  const git = commitFiles(world, files);
  git("config", "user.name", "User");
  git("config", "user.email", "user@example.com");
  return { world, git, read: (path) => readFileSync(join(world.project, path), "utf8") };
}

async function openTower(world, options) {
  const terminal = await Terminal.start(world, options);
  terminal.enter("/subagents");
  await terminal.sees("Agents ·");
  return terminal;
}

test("slow: a diff is crossed by hunks and by search, edited in the user's editor, and takes pasted lines", async () => {
  const { world, read } = await project({ "a.txt": numbered(200) }, { check: "! grep broken a.txt" });
  const script = world.script(bash("sed -i '0~20s/line/row/;150d' a.txt"), "Done.");
  expect((await world.cli("run", "-w", "-n", "rows", script)).code).toBe(0);
  // It is called as vi is, and needs the terminal.
  const editor = world.write(
    join(world.root, "bin/vi"),
    '#!/bin/sh\necho "Editing $1"; read text; sed -i "$(echo $1 | tr -d +)s/.*/$text/" "$2"\n',
    0o755,
  );
  const terminal = await openTower(world, { env: { EDITOR: editor } });
  terminal.press("?");
  const help = await terminal.sees(" Move", " Review", " Agent", " Land", "undo an apply", "esc back");
  expect(help).not.toMatch(/more keys|\w…\s*$/m);
  terminal.press("Escape");
  await terminal.loses("undo an apply");
  terminal.press("v");
  await terminal.sees("── rows", "passed", "+ 20 row 20");
  terminal.press("]", "]", "]", "[");
  await terminal.sees("→ - 40 line 40");
  terminal.type("/ROW");
  await terminal.sees("no match");
  terminal.press("C-u");
  terminal.type("row 1");
  await terminal.sees("→ +100 row 100", "1 of 5");
  terminal.press("Down");
  await terminal.sees("→ +120 row 120", "2 of 5");
  terminal.press("Escape");
  await terminal.sees("→ - 40 line 40", "esc back");

  terminal.type("/line 150\re");
  await terminal.sees("Editing +150");
  terminal.type("broken\r");
  await terminal.sees("+150 broken");
  await terminal.loses("passed");
  expect(read("a.txt")).toBe(numbered(200));

  terminal.press("c");
  await terminal.sees("Comment on a.txt:150");
  terminal.enter("expected 12\n34 received");
  await terminal.sees("┃ expected 12\n  ┃ 34 received");
  terminal.press("m");
  expect(textOf(await world.request(script, 2))).toContain("\nexpected 12\n34 received");
});

test("slow: the log of a check is shown live, opens at its failure, and a transcript leads to steering", async () => {
  const { world } = await project({ "a.txt": "a\n" });
  const go = world.marker("go");
  const output = "seq 100; echo 'SyntaxError: no'; seq 101 300; echo '!!!!'; false";
  const check = `echo begun; until [ -e ${go} ]; do sleep 0.05; done; ${output}`;
  commitFiles(world, { "check.sh": `test -e b.txt || exit 0\n${check}` });
  world.configure({ check: "sh check.sh", limits: { checkAttempts: 0 } });
  await world.cli("run", "-d", "-w", "-n", "b", world.script(bash("touch b.txt")));
  const terminal = await openTower(world);
  await terminal.sees("L log");
  terminal.press("L");
  await terminal.sees("b · log", "[check: sh check.sh]\nbegun\n");
  terminal.press("Escape");
  await terminal.sees("Agents ·");
  terminal.press("L");
  await terminal.sees("begun\n");
  world.write(go, "");
  await terminal.sees(/log · .*failed/);
  terminal.press("End");
  await terminal.sees("!!!!\n[exit code 1");
  terminal.press("Escape");
  await terminal.sees("Agents ·");
  terminal.press("L");
  await terminal.sees("100\nSyntaxError: no\n101", "more below");
  terminal.type("/250\r");
  await terminal.sees("249\n250\n");
  terminal.press("q", "Right");
  await terminal.sees("m resume");
  terminal.press("m");
  await terminal.sees("Agents ·", "Resume b");
  const script = world.script("Resumed.");
  terminal.enter(`one\ntwo ${script}`);
  expect(textOf(await world.request(script))).toContain(`one\ntwo ${script}`);
});

test("slow: a hunk and a single line are left out, put back, and stay out of a landing from the shell", async () => {
  const { world, git, read } = await project({ "a.txt": numbered(30) }, { check: "true" });
  const edits = "sed -i '5s/line/row/;15s/line/odd/;25s/$/\\nkept\\nDEBUG\\nalso kept/' a.txt";
  expect((await world.cli("run", "-w", "-n", "rows", world.script(bash(edits)))).code).toBe(0);
  const terminal = await openTower(world);
  terminal.press("v");
  await terminal.sees("+ 5 row 5");
  terminal.press("]", "l");
  await terminal.sees("left out 2 lines a.txt:5 +row 5");
  terminal.type("/odd\rl");
  await terminal.sees("left out 2 lines a.txt:15 +odd 15");
  terminal.type("/DEBUG\r-");
  await terminal.sees("Left out.", /kept\n. \+27 also kept/);
  terminal.press("End", "l");
  await terminal.sees("Move to a changed line, or to a file's name");
  terminal.press("Home");
  await terminal.sees("→ left out 2 lines a.txt:5", "left out a.txt:27 +DEBUG", "l put back");
  terminal.press("l");
  await terminal.sees("+ 5 row 5", "→ left out 2 lines a.txt:15");
  expect(await world.cli("apply", "--commit", "rows")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("passed"),
  });
  expect(read("a.txt")).toBe(
    numbered(30).replace("line 5", "row 5").replace("line 25\n", "line 25\nkept\nalso kept\n"),
  );
  expect(git("status", "--short")).toBe("");
});

test("g leads through reading and committing, and no row loses its verdict", async () => {
  const { world, git } = await project(
    { "a.txt": "a\n" },
    { check: "! grep Error: *.txt", limits: { checkAttempts: 0 } },
  );
  const commands = {
    "a-change-that-fails": "echo 'TypeError: no cart' > c.txt",
    "a-first-long-name-of-it": "seq 1000 > b.txt",
    "a-second-long-name-of-it": "seq 1000 > a.txt",
  };
  for (const [name, command] of Object.entries(commands)) {
    const { code } = await world.cli("run", "-w", "-n", name, world.script(bash(command), "Did it."));
    expect(code).toBe(name.endsWith("fails") ? 1 : 0);
  }
  const terminal = await openTower(world);
  await terminal.sees(/→ ✓ a-second.*\+1000 -1 to apply · check passed/, /✗ a-change.*check failed/, " g/v diff");
  terminal.press("g");
  for (const name of ["a-second", "a-first"]) {
    await terminal.sees(`── ${name}`, "g/C commit");
    terminal.press("g");
    await terminal.sees(`Commit the changes of ${name}`);
    terminal.press("Enter");
  }
  await terminal.sees("── a-change", "g/L log");
  expect(git("log", "-2", "--format=", "--name-only")).toBe("b.txt\na.txt\n");
  terminal.press("g");
  await terminal.sees("c.txt:TypeError: no cart", "m give a hint");
  terminal.press("q");
  await terminal.sees("+1 TypeError");
  terminal.press("q", "Enter");
  await terminal.sees(/Error +c.txt:TypeError: no cart/);
});

test("slow: a follow-up is tried in a shell, and g adds it to its branch", async () => {
  const { world, git } = await project({ "a.txt": "a\n" });
  expect((await world.cli("run", "-w", "-n", "pr", world.script(bash("echo 1 > b.txt")))).code).toBe(0);
  expect((await world.cli("apply", "--branch", "topic", "pr")).code).toBe(0);
  await world.cli("send", "pr", world.script(bash("echo 2 >> b.txt")));
  expect((await world.cli("wait", "pr")).code).toBe(0);
  const terminal = await openTower(world, { env: { SHELL: "/bin/sh", PS1: "ready>" } });
  await terminal.sees(/→ ✓ pr .*\+1 -0 to add to topic/, " g/v diff");
  terminal.type("!");
  await terminal.sees("ready>");
  terminal.type("echo port $(test $OFFSHOOT_PORT && echo set) >> b.txt; exit 3\r");
  expect(await terminal.sees("+2 -0 to add to topic")).not.toContain("`exit` leaves it");
  terminal.press("g");
  await terminal.sees("+3 port set", " g/B add to topic");
  terminal.press("g");
  await terminal.sees("> topic");
  terminal.press("Enter");
  await terminal.sees("Commit the changes of pr on the branch topic");
  terminal.press("Enter");
  await terminal.sees("Committed the changes of pr to topic");
  expect([git("show", "topic:b.txt"), git("status", "--short")]).toEqual(["1\n2\nport set\n", ""]);
});

test("slow: g and Enter alone take three changes to three commits, although two break each other", async () => {
  const { world, git } = await project({ "a.txt": "a\n" }, { check: "! ls left right" });
  const scripts = {};
  for (const name of ["right", "left", "other"]) {
    scripts[name] = world.script(bash(`touch ${name}`), "Did it.");
    expect((await world.cli("run", "-w", "-n", name, scripts[name])).code).toBe(0);
  }
  world.scripts.set(scripts.right, [bash("mv right east"), "Moved it."]);
  const terminal = await openTower(world);
  await terminal.sees("g/v diff");
  terminal.press("g");
  for (const name of ["other", "left", "right"]) {
    await terminal.sees(`── ${name}`, "g/C commit");
    terminal.press("g");
    await terminal.sees(`Commit the changes of ${name}`);
    terminal.press("Enter");
  }
  await terminal.sees("fail together", "g/f fix and commit");
  terminal.press("g");
  await terminal.sees(/✓ right .*committed/);
  expect([git("log", "-3", "--format=", "--name-only"), git("status", "--short")]).toEqual(["east\nleft\nother\n", ""]);
});

test("slow: rows still say that their changes pass together once a key has started a new supervisor", async () => {
  const { world } = await project({ "a.txt": "a\n" }, { check: "true" });
  const terminal = await Terminal.start(world);
  const spawn = (name) => {
    const message = world.script(bash(`touch ${name}`), "Done.");
    return call("spawn_agent", { task_name: name, message, worktree: true }).calls;
  };
  await terminal.run({ calls: ["one", "two"].flatMap(spawn) });
  await until(async () => (await world.cli("list")).stdout.includes("2 pass together"));
  await until(() => world.supervisors().length === 0);
  terminal.enter("/subagents");
  await terminal.sees("Agents ·", "2 pass together");
  await until(() => world.supervisors().length === 0);
  terminal.press("C");
  await terminal.sees("Commit the changes of", "2 pass together");
});
