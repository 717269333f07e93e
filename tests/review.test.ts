// Reviewing and landing a project's work in the Control Tower, on the real Pi in tmux at 80 × 24.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, newWorld, resultsIn, Terminal, textOf, until } from "./support/index.ts";
import { answerBy, commitFiles, offshoot } from "./support/shell.ts";

async function project(files, config) {
  const world = await newWorld({ config, light: true });
  const git = commitFiles(world, files);
  git("config", "user.name", "User");
  git("config", "user.email", "user@example.com");
  const scripts = {};
  return {
    world,
    git,
    scripts,
    read: (path) => readFileSync(join(world.project, path), "utf8"),
    /** The model starts an agent for each command, one after the other, so that their order is known. */
    async work(terminal, commands) {
      for (const [task_name, command] of Object.entries(commands)) {
        scripts[task_name] = world.script(bash(command), `Did ${task_name}.\n\nCommit message:\nAdd ${task_name}`);
        await terminal.run(call("spawn_agent", { task_name, message: scripts[task_name], worktree: true }));
        await world.parentSees(`Did ${task_name}.`);
        await terminal.loses("Working");
      }
    },
  };
}

async function openTower(terminal, ...shown) {
  terminal.enter("/subagents");
  return terminal.sees("Agents ·", ...shown);
}

test("slow: three changes are reviewed, commented on and landed from their diffs, and the model is told", async () => {
  const code = "const a = 1;\nconst total = price * count;\nconst z = 3;\n";
  const { world, git, read, work, scripts } = await project({ "sum.js": code, "README.md": "Hello\n" });
  const terminal = await Terminal.start(world);
  await work(terminal, {
    junk: "echo junk > junk.txt",
    long: "seq -f 'row %g' 100 > long.txt; printf '\\033[2Jend\\n' > z.txt",
    sum: "sed -i s/count/amount/ sum.js; echo stray >> README.md",
  });
  const requests = world.parentRequests.length;
  await openTower(
    terminal,
    "3 to apply",
    "→ ✓ sum",
    /^ g\/v diff {2}a apply {2}A apply all 3 .*\? keys {2}esc close$/m,
  );
  expect(terminal.screen()).not.toContain("Commit message");
  terminal.press("?");
  await terminal.sees("select; also", "commit", "cancel a check, or close");
  terminal.press("Escape");
  await terminal.loses("select; also");
  terminal.press("v");
  await terminal.sees("→ README.md +1\n  sum.js +1 -1", "-2 const total = price * count;", "+2 const total");
  expect(terminal.screen("%0", "-e")).toContain("* \x1b[7mamount");

  terminal.press("l", "Down", "Enter", "Down", "Down", "Down", "c");
  await terminal.sees("Comment on sum.js:2");
  terminal.enter("Call it quantity.");
  await terminal.sees("amount;\n  ┃ Call it quantity.");
  terminal.press("Escape");
  await terminal.sees("Agents ·");
  terminal.press("v");
  await terminal.sees("┃ Call it quantity.", "README.md +1 left out", "m send 1 comment");

  terminal.press("n");
  await terminal.sees("── long", "long.txt +100 new");
  terminal.press("PageDown");
  await terminal.sees("+ 25 row 25");
  terminal.press("End");
  await terminal.sees("+100 row 100", "␛[2Jend");
  terminal.press("p");
  await terminal.sees("── sum", "┃ Call it");
  expect(world.parentRequests).toHaveLength(requests);

  world.scripts.set(scripts.sum, [bash("sed -i s/amount/quantity/ sum.js"), "Renamed it."]);
  terminal.press("m");
  await terminal.sees("── long", "Sent 1 comment to sum.");
  await world.parentSees("Renamed it.");
  expect(textOf(await world.request(scripts.sum, 2))).toContain(
    "sum.js:2\n> const total = price * amount;\nCall it quantity.",
  );
  terminal.press("p");
  const since = await terminal.sees("sum · since your comments", "-2 const total = price * amount;", "w whole diff");
  expect(since).not.toMatch(/README|┃/);
  const { stdout } = await world.cli("diff", "sum", "--since-feedback");
  expect(stdout.match(/^[+-]const.*/gm)).toEqual([
    "-const total = price * amount;",
    "+const total = price * quantity;",
  ]);
  terminal.press("w");
  await terminal.sees("-2 const total = price * count;", "README.md +1 left out");

  await world.acknowledged("sum", 1);
  const before = world.parentRequests.length;
  terminal.press("a");
  await terminal.sees("── long", "row 1", "Applied the changes of sum");
  terminal.press("C");
  await terminal.sees("Commit the changes of long", "Add long");
  terminal.press("C-e", "C-u");
  terminal.enter("Count to a hundred");
  await terminal.sees("── junk", "+1 junk");
  terminal.press("x");
  await terminal.sees("Discard the changes of junk?");
  terminal.press("y");
  await terminal.sees("Agents · 0 active · $", "Discarded the changes of junk");
  expect([read("README.md"), read("sum.js")]).toEqual(["Hello\n", code.replace("count", "quantity")]);
  expect(git("log", "-1", "--format=%an %B", "--name-only")).toMatch(/^User Count to a hundred\s+long.txt\nz.txt\n$/);
  expect(git("status", "--short")).toBe(" M sum.js\n");

  terminal.press("Escape");
  await terminal.loses("Agents ·");
  expect(world.parentRequests).toHaveLength(before);
  await terminal.run(call("list_agents"));
  const news = textOf(world.parentRequests[before]).match(/<agent_news>[\s\S]*/)[0];
  for (const told of ["applied the changes of sum", "committed the changes of long", "discarded the changes of junk"])
    expect(news).toContain(`The user ${told}`);
  expect(textOf(world.parentRequests.at(-1)).split("<agent_news>")).toHaveLength(2);
  expect(world.parentRequests.at(-1).messages.at(-1).text).toMatch(/junk .*completed, changes discarded/);
});

test("slow: a new Pi shows what waits in the project, and lands, answers and stops it; results stay with their parent", async () => {
  const { world, git, work } = await project({ "a.txt": "a\n" });
  world.template("asks", "ask: true");
  const old = await Terminal.start(world);
  await work(old, { one: "echo 1 > one.txt" });
  const message = world.script(call("ask_parent", { question: "Tabs or spaces?" }));
  await old.run(call("spawn_agent", { task_name: "asker", agent_type: "asks", message }));
  await world.acknowledged("asker");
  await old.loses("Working");
  old.press("C-d");
  await old.sees("Offshoot: 1 change and 1 question wait in this project.");
  const [oldFile] = old.sessionFiles();
  await old.close();

  const items = ["x", "y"].map((name) => world.script(bash(`echo ${name} > ${name}.txt`)));
  const batch = offshoot(world, ["run", "--each", "-w", "--name", "pair", "{}"], { input: items.join("\n") });
  expect((await batch).code).toBe(0);
  expect((await world.cli("run", "-d", "--name", "slow", world.script(bash("sleep 600")))).code).toBe(0);
  const requests = world.parentRequests.length;
  const terminal = await Terminal.start(world);
  await terminal.sees("Offshoot: 3 changes and 1 question wait in this project. See /subagents.");
  const list = await openTower(terminal, "Elsewhere in this project\n→ ? asker", /● slow .* shell /, "✓ one");
  expect(list).toContain("▸ pair batch of 2 · 2 to apply");
  expect(list).not.toContain("pair/");

  terminal.press("Down", "s");
  await terminal.sees("slow was interrupted", "→ ■ slow");
  terminal.press("PageUp", "m");
  await terminal.sees("Answer asker: Tabs or spaces?");
  terminal.enter(world.script("Spaces it is."));
  await terminal.sees(/→ ✓ asker .*Spaces it is/);
  terminal.press("PageDown", "Enter");
  await terminal.sees(/→ ▾ pair .*\n {4}✓ pair\/.*\n {4}✓ pair\//);
  terminal.press("v");
  await terminal.sees(/── pair\//, /\+1 [xy]/);
  terminal.press("Escape");
  await terminal.sees("A apply all 3");
  terminal.press("A");
  await terminal.sees("Agents · 0 active · $", "Applied the changes of", "esc close");
  expect(git("status", "--short")).toBe("?? one.txt\n?? x.txt\n?? y.txt\n");
  expect(world.parentRequests).toHaveLength(requests);

  terminal.press("Escape");
  await terminal.loses("Agents ·");
  await terminal.run(call("send_message", { target: "asker", message: "Go on." }));
  expect(world.parentRequests.at(-1).messages.at(-1).text).toMatch(/no agent "asker".*user.*\/subagents/s);
  expect(textOf(world.parentRequests.at(-1))).not.toMatch(/Spaces it is|agent_news/);
  await terminal.close();

  const reopened = await Terminal.start(world, { args: ["--session", oldFile] });
  await until(() => resultsIn(oldFile).some(({ answer }) => answer === "Spaces it is."));
  await reopened.run();
  expect(textOf(world.parentRequests.at(-1))).toContain("The user applied the changes of one");
});

test("slow: the merged check shows its progress, is cancelled, skipped and outlives the Tower, and holds back what fails", async () => {
  // It passes at once in an agent's worktree. Merged with the user's file `mine`, it waits for the test.
  const { world, git, work, scripts } = await project({ "a.test.js": "old\n" });
  const go = world.marker("go");
  const check = `if [ -e mine ]; then until [ -e ${go} ]; do sleep 0.05; done; fi; ! ls left right 2>/dev/null || exit 1`;
  // A check in the background could see `mine` too. It would then change the rows, and a landing would wait for it.
  world.configure({ check: `${check}; ! grep -s broken a.test.js`, checkInBackground: false });
  const terminal = await Terminal.start(world);
  await work(terminal, { left: "touch left; echo l > both", rival: "echo r > both", right: "touch right" });
  world.write("mine", "");
  terminal.enter(world.script(call("agent_changes", { target: "right", action: "apply" })));
  await terminal.sees(/agent_changes right apply\s+check: if/);
  terminal.press("Escape");
  await terminal.sees("Operation aborted");
  await openTower(terminal, /✓ right .*to apply/, /! rival .*conflicts with left/, /! left .*conflicts with rival/);
  terminal.press("Down", "x", "y");
  await terminal.sees("Discarded the changes of rival", /✓ left .*to apply/);

  terminal.press("Down", "a");
  await terminal.sees(/Applying left · \d+s · .*if \[ -e mine/, "esc cancel");
  terminal.press("Escape");
  await terminal.sees("Cancelled. Nothing of left was written.");
  expect(git("status", "--short")).toBe("?? mine\n");
  terminal.press("a");
  await terminal.sees(/Applying left · \d+s · .*if \[ -e mine/, "F skip the check");
  terminal.press("F");
  await terminal.sees("Land the changes of left without the check?");
  terminal.press("y");
  await terminal.sees(/→ ✓ left .*applied, unchecked/, "esc close");

  terminal.press("PageUp", "a");
  await terminal.sees(/Applying right · \d+s · .*if \[ -e mine/);
  terminal.press("q");
  await terminal.when((screen) => !screen.includes("Agents ·") && screen.includes("Applying right"));
  world.write(go, "");
  await terminal.sees("Nothing was applied. They pass alone, but fail together");
  await terminal.loses("Applying right");
  expect(git("status", "--short")).toBe("?? both\n?? left\n?? mine\n");
  await openTower(terminal, /→ ✗ right .*fails with your files/, "r resolve");

  world.scripts.set(scripts.right, [
    bash("mv right east; echo broken > a.test.js"),
    "Moved it.",
    bash("echo new > a.test.js"),
  ]);
  terminal.press("r");
  await terminal.sees(/→ ! right .*passed after changing a.test/, /after\s+changing\s+a.test.js\s+on\s+attempt\s+2/);
  terminal.press("T");
  await terminal.sees("right: The check", "passed");
  await world.acknowledged("right", 1);
  terminal.press("B");
  terminal.type("ready\r");
  await terminal.sees("Commit the changes of right on the branch ready");
  terminal.press("Enter");
  await terminal.sees("Committed the changes of right to ready");
  expect(git("diff", "--name-only", "main", "ready")).toBe("a.test.js\neast\n");
});

test("attempts stand together with their models, and R has a reviewer read one of them", async () => {
  const { world, git } = await project({ "a.txt": "a\n" });
  answerBy(world, (said, { messages, tools }) => {
    if (tools.includes("spawn_agent") || messages.at(-1).role === "tool") return messages.at(-1).text;
    if (said.includes("Review the changes of try/1.")) return call("read", { path: "a.txt" });
    return said.includes(world.record("try/3")?.id.slice(0, 6)) ? "I give up." : bash("echo attempted > a.txt");
  });
  expect((await offshoot(world, ["run", "--attempts", "3", "--name", "try", "Try."])).code).toBe(0);
  const terminal = await Terminal.start(world);
  await openTower(
    terminal,
    /→ ✓ try\/1 main +\d+s \$[\d.]+ {2}\+1 -1 to apply.*\n {2}✓ try\/2 .*\n {2}✓ try\/3 .*give up/,
  );
  terminal.press("R");
  await terminal.sees(/✓ review\/try\/1 .*attempted/);
  terminal.press("a");
  await terminal.sees(/try\/1 .*applied/, /try\/2 .*discarded/);
  expect(git("status", "--short")).toBe(" M a.txt\n");
});
