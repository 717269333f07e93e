// `offshoot init` when its proposal needs work: steps that fail today, a failure, and an agent's advice.
import { existsSync, globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BINARY, newWorld, textOf } from "./support/index.ts";
import { inRepository } from "./support/repository.ts";
import { commitFiles } from "./support/shell.ts";

const SOURCE = { "cart.sh": "total=3\n", "verify.sh": '. ./cart.sh; [ "$total" = 3 ]\n' };
const BROKEN = { ...SOURCE, Makefile: "test:\n\t@echo 'FAIL test_total'; seq 200; exit 1\n" };
const ADVICE = JSON.stringify({ setup: "", check: "sh verify.sh", why: "From the CI file." });

const savedChecks = (world) =>
  globSync(join(world.home, "projects/*.json")).map((file) => JSON.parse(readFileSync(file, "utf8")).check);

/** The agent's task has no script's token, so every request gets this answer. */
function advise(world, answer = ADVICE) {
  world.shareUnpackedCode();
  world.scripts.set(undefined, [answer]);
}

test("a type check that passes today joins the check, and a lint that fails does not", async () => {
  const world = await newWorld();
  const makefile = "test:\n\tsh verify.sh\ntypecheck:\n\tsh -n cart.sh\nlint:\n\t@echo old style; false\n";
  commitFiles(world, { ...SOURCE, Makefile: makefile });
  expect(await world.cli("init", "--yes")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/`make lint` fails today.*\nold style/),
  });
  expect(savedChecks(world)).toEqual(["make typecheck && make test"]);
  expect(existsSync(`${world.project}.offshoot`)).toBe(false);
});

test("where CI's way to run the tests needs more than is here, the usual way is proved instead", async () => {
  const world = await newWorld();
  const makefile = "test:\n\tsh verify.sh\ntest-ci:\n\t@echo no database; false\nlint:\n\ttrue\n";
  const workflow = "on: push\njobs:\n  test:\n    steps:\n      - run: make test-ci\n";
  commitFiles(world, { ...SOURCE, Makefile: makefile, ".github/workflows/ci.yml": workflow });
  const { stdout } = await world.cli("init", "--yes", "--setup", "true");
  expect(stdout).toMatch(/`make test-ci` fails today.*no database/s);
  expect(stdout.match(/The set-up worked/g)).toHaveLength(1);
  expect(savedChecks(world)).toEqual(["make lint && make test"]);
});

test("a step that passes only on what another has left behind is not saved", async () => {
  const world = await newWorld();
  const makefile = "test:\n\tsh verify.sh\ntypecheck:\n\ttouch built; false\nlint:\n\ttest -e built\n";
  commitFiles(world, { ...SOURCE, Makefile: makefile });
  expect(await world.cli("init", "--yes")).toMatchObject({ code: 1, stderr: expect.stringContaining("test -e built") });
  expect(savedChecks(world)).toEqual([]);
});

test("a type check cannot stand in for tests that read nothing", async () => {
  const world = await newWorld();
  commitFiles(world, { ...SOURCE, Makefile: "test:\n\ttrue\ntypecheck:\n\tsh -n cart.sh\n" });
  expect(await world.cli("init", "--yes")).toMatchObject({ code: 1, stderr: expect.stringContaining("still passes") });
});

test("failing tests are named, and the command can be edited there and then; --yes asks no model", async () => {
  const world = await newWorld();
  commitFiles(world, BROKEN);
  expect(await world.cli("init", "--yes")).toMatchObject({ code: 1, stderr: expect.stringContaining("--force") });
  const left = await world.run(BINARY, ["init"], { input: "\n\n\n\n" });
  expect(left).toMatchObject({ code: 1, stderr: expect.stringMatching(/FAIL test_total.*edit the commands/s) });
  expect(savedChecks(world)).toEqual([]);

  expect((await world.run(BINARY, ["init"], { input: "\n\n\ne\n\nsh verify.sh\n\n" })).code).toBe(0);
  expect(savedChecks(world)).toEqual(["sh verify.sh"]);
  expect(world.requests).toEqual([]);
});

test("where nothing is known, a read-only agent proposes commands, which run only once they are accepted", async () => {
  const world = await newWorld();
  commitFiles(world, SOURCE);
  expect(await world.cli("init", "--yes")).toMatchObject({ code: 1, stderr: expect.stringContaining("No tests") });

  const ran = world.marker("ran");
  advise(world, JSON.stringify({ setup: `touch ${ran}`, check: "true", why: "" }));
  const unanswered = await world.run(BINARY, ["init"], { input: "y\n" });
  expect(unanswered).toMatchObject({ code: 1, stderr: expect.stringMatching(/A model wrote.*\[touch /s) });
  expect(existsSync(ran)).toBe(false);
  expect(world.requests.map(({ tools }) => tools.toSorted())).toEqual([["find", "grep", "ls", "read"]]);

  advise(world);
  const accepted = await world.run(BINARY, ["init"], { input: "y\n\n\n\n" });
  expect(accepted).toMatchObject({ code: 0, stdout: expect.stringContaining("spoiled") });
  expect(savedChecks(world)).toEqual(["sh verify.sh"]);
});

test("slow: in Pi, a failure reopens the dialog, from which an agent can be asked", async () => {
  const { world, pi } = await inRepository(BROKEN, { ownPi: true });
  async function choose(value) {
    const dialog = await pi.event((event) => event.method === "select" && !event.isAnswered);
    dialog.isAnswered = true;
    expect(dialog.options).toContain(value);
    pi.write({ type: "extension_ui_response", id: dialog.id, value });
    return dialog;
  }
  advise(world);
  const command = pi.say("/offshoot init");
  await choose("Try them and save");
  await command;
  await choose("Have a read-only agent work them out");
  expect(await pi.notice(/FAIL test_total/)).not.toContain("--force");

  const advised = await choose("Try them and save");
  expect(advised.title).toMatch(/Check: sh verify.sh.*A model wrote/s);
  // The dialog opens while the user may be typing.
  expect(advised.options[0]).toBe("Edit: Check");
  expect(textOf(world.requests[0])).toContain("FAIL test_total");
  await pi.notice(/Saved for this project/);
  expect(savedChecks(world)).toEqual(["sh verify.sh"]);
});
