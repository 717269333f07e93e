import { expect, test } from "vitest";
import { BINARY, bash, gate, kill, newWorld, until } from "./support/index.ts";
import { answerBy, commitFiles, jsonLines, offshoot } from "./support/shell.ts";

const each = (...more) => ["run", "--each", "--name", "job", "--json", "Do <{}>", ...more];
const numbers = (count) => Array.from({ length: count }, (_, at) => String(at + 1));
const listOf = (count) => `${numbers(count).join("\n")}\n`;
const itemIn = (said) => said.match(/<(.*)>/s)[1];
const asked = (world) => world.requests.map(({ said }) => itemIn(said));
const items = (result) => jsonLines(result).map(({ item }) => item);
const sorted = (list) => list.toSorted();
const refusal = { error: { status: 401, message: "bad key" } };

test("an agent for each line, on one worker; the same command again pays for nothing", async () => {
  const world = await newWorld();
  answerBy(world, (said) => `Did ${itemIn(said)}`);
  const lines = ["a b", "$(touch x) {} 語", "a b", "/new"];
  const first = await offshoot(world, each("-j", "1"), { input: `\ufeff${lines.join("\r\n\r\n")}` });
  expect(first.code).toBe(0);
  expect(jsonLines(first)).toMatchObject(
    lines.map((item) => ({ item, status: "completed", answer: `Did ${item}`, costUsd: 0.02, batch: "job" })),
  );
  expect(world.log().match(/process started/g)).toHaveLength(1);
  await world.idle();
  expect(world.processes()).toEqual([]);

  const noPi = { PI_SUBAGENT_PI_BIN: "none" };
  const again = await offshoot(world, each(), { input: lines.toReversed().join("\n"), env: noPi });
  const ids = (result) => sorted(jsonLines(result).map(({ id }) => id));
  expect([again.code, ids(again), new Set(ids(again)).size]).toEqual([0, ids(first), 4]);
  const plain = await offshoot(world, ["run", "--each", "-0", "-n", "job", "Do <{}>"], { input: "/new\0two\nlines\0" });
  expect(plain.stdout).toBe("==> /new <==\nDid /new\n\n==> two lines <==\nDid two\nlines\n\n");
  expect(plain.stderr).toContain("job: 2 done, 0 failed, $0.10 in all. 1 came from the store");
  expect(asked(world)).toEqual([...lines, "two\nlines"]);

  for (const args of [["run", "--each", "-n", "job", "Other {}"], each("--check", "true")])
    expect(await offshoot(world, args, { input: "a b" })).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining('"job" was started with another'),
    });
  expect((await world.cli("list")).stdout).toMatch(
    /^ID.*\n\w{6} {2}job +completed .*\$0.10 {2}\[batch of 5\] Do <{}>\n$/,
  );
  expect((await world.cli("list", "job")).stdout.split("\n")).toHaveLength(8);
  const [{ id }] = jsonLines(first);
  expect((await world.cli("send", id, "Do <more>")).code).toBe(0);
  expect((await world.cli("wait", id)).stdout).toBe("Did more\n");
});

test("after a kill, running items are rejoined; after a crash of all, they go on; two copies share the work", async () => {
  const world = await newWorld({ light: "all" });
  const holds = { 2: gate(), 3: gate(), 5: gate() };
  answerBy(world, (said) => ({ text: "ok", hold: said.startsWith("Do") && holds[itemIn(said)] }));
  const run = () => offshoot(world, each("-j", "2"), { input: listOf(12) });
  const first = run();
  await until(() => asked(world).includes("3") && asked(world).includes("2"));
  first.process.kill("SIGKILL");
  expect(items(await first)).toEqual(["1"]);

  const second = run();
  await until(() => second.seen.stdout);
  holds[2].open();
  await until(() => asked(world).includes("5"));
  second.process.kill("SIGKILL");
  expect(items(await second)).toEqual(["1", "2", "4"]);
  for (const { pid } of world.supervisors()) kill(pid);

  for (const copy of await Promise.all([run(), run()])) {
    expect([copy.code, sorted(items(copy))]).toEqual([0, sorted(numbers(12))]);
  }
  const resumed = world.requests.filter(({ said }) => !said.startsWith("Do"));
  expect(sorted(resumed.map(({ messages }) => messages[1].text))).toEqual(["Do <3>", "Do <5>"]);
  expect(sorted(asked(world))).toEqual(sorted([...numbers(12), "3", "5"]));
  await world.idle();
});

test("a batch outlives its worker and its supervisor, and an item cannot start agents", async () => {
  const world = await newWorld({ light: "all" });
  answerBy(world, (said, { messages }) => {
    if (itemIn(said) !== "4") return { text: "ok", hold: itemIn(said) !== "2" && said.startsWith("Do") && gate() };
    return messages.at(-1).role === "user" ? bash(`${BINARY} run more`) : messages.at(-1).text;
  });
  const running = offshoot(world, each("-j", "1"), { input: listOf(4) });
  await until(() => asked(world).includes("1"));
  for (const { pid } of world.children()) kill(pid);
  await until(() => asked(world).includes("3"));
  for (const { pid } of world.supervisors()) kill(pid);
  const result = await running;
  expect([result.code, items(result), asked(world).join("")]).toEqual([0, numbers(4), "1123344"]);
  expect(jsonLines(result)[3].answer).toContain("an agent cannot start agents");
  await world.idle();
});

test("what an item leaves running ends with that item, while the batch goes on", async () => {
  const world = await newWorld({ light: "all" });
  const [leaves, last] = [gate(), gate()];
  answerBy(world, (said, { messages }) => {
    if (itemIn(said) === "2") return { text: "ok", hold: last };
    return messages.at(-1).role === "user" ? bash("setsid sleep 600 >/dev/null 2>&1 &") : { text: "ok", hold: leaves };
  });
  const sleeps = () => world.processes().some(({ args }) => args[0] === "sleep");
  const running = offshoot(world, each("-j", "2"), { input: listOf(2) });
  await until(sleeps);
  leaves.open();
  await until(() => !sleeps());
  last.open();
  expect((await running).code).toBe(0);
});

test("Ctrl-C and stop end a batch whose input never does, and it goes on later", async () => {
  const world = await newWorld({ light: "all" });
  let hold = gate();
  answerBy(world, () => ({ text: "ok", hold }));
  const endless = `yes 1 | ${BINARY} ${each("-j", "2").join(" ").replace("Do <{}>", "'Do <{}>'")}`;
  const stopped = offshoot(world, ["-c", endless], { program: "sh" });
  await until(() => world.requests.length === 2);
  expect((await world.cli("list")).stdout).toContain("[batch of 2, 2 running]");
  await world.cli("stop", "--all");
  expect(await stopped).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining("stopped from elsewhere") });

  const interrupted = offshoot(world, each("-j", "2"), { input: null });
  interrupted.process.stdin.write("1\n1\n1\n");
  await until(() => world.requests.length === 4);
  interrupted.process.kill("SIGINT");
  expect(await interrupted).toMatchObject({ code: 130, stdout: "" });
  expect(world.records().map(({ runs }) => runs.at(-1).end.outcome)).toEqual(["interrupted", "interrupted"]);
  expect((await world.cli("list")).stdout).toMatch(/ interrupted .*\[batch of 2, 2 stopped\]/);
  hold = undefined;
  const last = await offshoot(world, each(), { input: "1\n1\n1\n" });
  expect([last.code, items(last), world.requests.length]).toEqual([0, ["1", "1", "1"], 7]);
});

test("one cause does not burn through the list, failed items wait for --retry-failed, and a budget stops starts", async () => {
  const world = await newWorld({ light: "all" });
  let isFixed = false;
  answerBy(world, (said) => (isFixed && itemIn(said) !== "2" ? "ok" : refusal));
  const burnt = await offshoot(world, each("-j", "1"), { input: listOf(500) });
  expect(burnt).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/1: The model failed.*bad key[\s\S]*same cause/),
  });
  expect(asked(world)).toEqual(numbers(6));

  isFixed = true;
  const capped = await offshoot(world, each("-j", "1", "--budget", "0.06"), { input: listOf(500) });
  expect(capped).toMatchObject({ code: 1, stderr: expect.stringContaining("budget of $0.06") });
  expect([items(capped), asked(world)]).toEqual([numbers(9), numbers(9)]);
  expect((await offshoot(world, each("--budget", "0.06"), { input: listOf(500) })).code).toBe(1);
  expect(world.requests).toHaveLength(9);

  const retried = await offshoot(world, each("--retry-failed", "-m", "other"), { input: listOf(9) });
  expect([retried.code, jsonLines(retried).filter(({ ok }) => !ok)]).toMatchObject([1, [{ item: "2" }]]);
  expect(sorted(asked(world).slice(9))).toEqual(numbers(6));
  expect(world.requests.at(-1).body.model).toBe("other");
});

test("a terminal gets a progress bar, and a slip in the flags does not take the name", async () => {
  const world = await newWorld({ light: "all" });
  const hold = gate();
  answerBy(world, (said) => ({ 1: refusal, 2: "ok", 3: { text: "ok", hold } })[itemIn(said)]);
  const slip = await offshoot(world, each("-t", "revewer"), { input: listOf(3) });
  expect(slip).toMatchObject({ code: 1, stderr: expect.stringContaining("reviewer") });
  const command = `seq 3 | ${BINARY} run --each -n job 'Do <{}>'`;
  const shown = offshoot(world, ["-qec", command, "/dev/null"], {
    program: "script",
    input: null,
    env: { TERM: "xterm" },
  });
  await until(
    () => /█+░+ 1\/3 done, 1 running, 1 failed, \$0.02, \d+s left/.test(shown.seen.stdout),
    () => shown.seen.stdout,
  );
  hold.open();
  expect((await shown).code).toBe(1);
});

test("a closed stdout ends a batch as a failure, and a wide one outgrows a low limit on open files", async () => {
  const world = await newWorld({ light: "all" });
  const everyone = gate();
  answerBy(world, (said) => {
    if (world.requests.length === 41) everyone.open();
    return { text: "ok", hold: itemIn(said) !== "1" && everyone };
  });
  const cut = offshoot(world, each("-j", "1"), { input: listOf(41) });
  cut.process.stdout.destroy();
  expect(await cut).toMatchObject({ code: 1, stderr: expect.stringContaining("No more items were started") });
  expect(asked(world)).toEqual(["1"]);
  expect((await world.cli("list")).stdout).toMatch(/ interrupted .*\[batch of 1\]/);
  await world.idle();
  const limited = ["-c", 'ulimit -Sn 40; exec "$@"', "sh", BINARY, ...each("-j", "40")];
  const wide = await offshoot(world, limited, { program: "sh", input: listOf(41) });
  expect([wide.code, items(wide).length]).toEqual([0, 41]);
});

test("an item that cannot go on fails alone, and a retry takes the new cost limit", async () => {
  const world = await newWorld({ light: "all" });
  answerBy(world, (_said, { messages }) => (messages.at(-1).role === "user" ? bash("true") : "ok"));
  const first = await offshoot(world, each("--max-cost", "0.01"), { input: listOf(2) });
  expect(jsonLines(first).map(({ causeCode }) => causeCode)).toEqual(["costLimit", "costLimit"]);
  const { id, sessionFile } = jsonLines(first).find(({ item }) => item === "1");
  world.write(sessionFile, "");
  const second = await offshoot(world, each("-j", "1", "--retry-failed", "--max-cost", "5"), { input: listOf(3) });
  expect([second.code, jsonLines(second).map(({ ok }) => ok)]).toEqual([1, [false, true, true]]);
  expect(second.stderr).toContain(`offshoot rm ${id.slice(0, 10)}`);
});

test("a batch that loses its name before its first item starts none, and an item's branch has its long id", async () => {
  const world = await newWorld({ light: "all" });
  commitFiles(world, { a: "1" });
  const slow = offshoot(world, each(), { input: null });
  await until(() => world.supervisors().length > 0);
  const [{ id }] = jsonLines(await offshoot(world, each("-w"), { input: "x" }));
  slow.process.stdin.end("y");
  expect(await slow).toMatchObject({ code: 1, stderr: expect.stringContaining("Another command has taken") });
  expect(world.records().map(({ spec }) => spec.worktree.branch)).toEqual([`offshoot/job-x-${id.slice(0, 10)}`]);
});

test("slow: a summary names what failed and what changed nothing, an item takes a line, and no two share a name", async () => {
  const world = await newWorld({ light: "all" });
  commitFiles(world, { a: "1" });
  answerBy(world, (said, { messages }) => {
    const [folder] = itemIn(said).split("/");
    if (folder === "bad") return refusal;
    return folder === "idle" || messages.at(-1).role !== "user" ? "ok" : bash(`echo new > ${folder}.txt`);
  });
  const args = ["run", "--each", "-j1", "-n", "job", "--apply", "--check", "true", "Do <{}>"];
  const { code, stderr } = await offshoot(world, args, { input: "one/index\ntwo/index\nidle/index\nbad/index" });
  expect([code, stderr.match(/^two.*/gm)]).toEqual([1, ["two/index: applied, check passed"]]);
  expect(stderr).toMatch(/job: 3 done, 1 failed, 2 applied, .*\nFailed: bad\/index\nChanged nothing: idle\/index\n/);
  expect(new Set(world.records().map(({ name }) => name)).size).toBe(4);
});
