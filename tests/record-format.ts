// `node tests/record-format.ts N [PACKAGE]` leaves work of every kind unfinished with a built Offshoot, by default this
// one, and saves its files as the fixtures of stored format N. A fixture that exists is never changed.
import assert from "node:assert/strict";
import { isUtf8 } from "node:buffer";
import { copyFileSync, existsSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { PI_SCRIPT, REPOSITORY } from "../scripts/scratch-home.ts";
import { RpcPi } from "./support/rpc-pi.ts";
import { answerBy, commitFiles, offshoot } from "./support/shell.ts";
import { bash, call, gate, kill, until, World } from "./support/world.ts";

const [format, given = REPOSITORY] = process.argv.slice(2);
assert.ok(format, "Usage: node tests/record-format.ts N [PACKAGE]");
const source = resolve(given);
const program = join(source, "target/release/offshoot");
let world;

async function playSession() {
  world.template("brief", "description: Brief", "Keep it short.");
  world.template("checked", "worktree: true\ncheck: test -f a.txt");
  world.template("asker", "ask: true");
  const pi = await RpcPi.start(world, { offshoot: ["-e", source] });
  const notes = call("write", { path: "notes.txt", content: "Notes" });
  await pi.finish("delivered", { agent_type: "brief" }, [notes, "Wrote the notes."]);
  await pi.finish("built", { agent_type: "checked" }, [bash("echo 2 > a.txt; echo new > b.txt")]);
  await pi.finish("begun", { agent_type: "checked" }, [bash("echo first > e.txt")]);
  await pi.finish("applied", { agent_type: "checked" }, [bash("echo changed > c.txt; echo new > d.txt")]);
  assert.equal((await world.run(program, ["apply", "applied"])).code, 0);
  await pi.finish("asking", { agent_type: "asker" }, [call("ask_parent", { question: "Which one?" })]);
  await pi.finish("failed", {}, [{ error: { status: 402, message: "No credit" } }]);
  const hold = gate();
  answerBy(world, () => ({ text: "Not delivered yet.", hold }));
  await pi.say("/subtask waiting");
  await until(() => world.requests.at(-1).said);
  await pi.kill();
  hold.open();
  await world.idle();
  copyFileSync(pi.file, join(world.root, "parent.jsonl"));
}

/** One item is done, one is cut off by a crash, and one has not started. */
async function playBatch() {
  answerBy(world, (said) => ({ text: "ok", hold: said === "Do two" && gate() }));
  const args = ["run", "--each", "-j", "1", "--name", "job", "Do {}"];
  const running = offshoot(world, args, { program, input: "one\ntwo\nthree\n" });
  await until(() => world.requests.some(({ said }) => said === "Do two"));
  running.process.kill("SIGKILL");
  await running;
  for (const { pid } of world.processes()) kill(pid);
}

/** Changes at every stage of their life, and a worker that a crash cuts off with edits that nothing has stored. */
async function playChanges() {
  world.write(join(world.root, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
  world.configure({ retentionDays: 0, check: "test ! -e broken.txt", limits: { checkAttempts: 0 } });
  const succeed = async (...args) => {
    const { code, stderr } = await world.run(program, args);
    assert.equal(code, 0, stderr);
  };
  const order = (name, reply, ...flags) => ["run", "-t", "worker", "-n", name, ...flags, world.script(...reply)];
  const work = (name, ...flags) => succeed(...order(name, [bash(`echo ${name} > ${name}.txt`)], ...flags));
  world.write("private.txt", "The user's untracked file.\n");
  for (const name of ["branched", "discarded", "first", "committed"]) await work(name);
  await work("second", "--from", "first");
  await succeed("apply", "--branch", "topic", "branched");
  await succeed("discard", "discarded");
  await succeed("apply", "--commit", "--message", "Add a file", "committed");
  assert.notEqual((await world.run(program, order("failing", [bash("touch broken.txt")]))).code, 0);
  const cut = order("cut", [bash("echo half > cut.txt"), { hold: gate() }], "-d");
  await succeed(...cut);
  await world.request(cut.at(-1), 1);
  for (const { pid } of [...world.supervisors(), ...world.processes()]) kill(pid);
}

const moves = () => [
  [world.root, "/home/user"],
  [process.execPath, "/usr/bin/node"],
  [realpathSync(join(source, "node_modules")), "/usr/lib/node_modules"],
  [realpathSync(join(REPOSITORY, "node_modules")), "/usr/lib/node_modules"],
  [source, "/usr/lib/node_modules/pi-offshoot"],
  [REPOSITORY, "/usr/lib/node_modules/pi-offshoot"],
];
const KEPT = /^(parent.jsonl|.gitconfig|project|.pi\/agent\/offshoot\/(config.json|runs))(?!.*\.sample$)/;

/** Text, `{ base64 }` for git's own files, or null for a folder. */
function contentOf(entry) {
  if (entry.isDirectory()) return null;
  const bytes = readFileSync(join(entry.parentPath, entry.name));
  if (!isUtf8(bytes) || bytes.includes(0)) return { base64: bytes.toString("base64") };
  return moves().reduce((text, [from, to]) => text.replaceAll(from, to), bytes.toString());
}

async function record(name, ...plays) {
  const fixture = join(import.meta.dirname, `fixtures/${name}-${format}.jsonl`);
  if (existsSync(fixture)) return console.log(`${fixture} exists, and stays as it is.`);
  world = await World.create({ config: { retentionDays: 0 } });
  world.env.PI_SUBAGENT_PI_BIN = PI_SCRIPT;
  try {
    commitFiles(world, { ".gitignore": "notes.txt\n", "a.txt": "1\n", "c.txt": "old\n" });
    for (const play of plays) await play();
    assert.deepEqual([...new Set(world.records().map((record) => record.format))], [Number(format)]);
    const lines = readdirSync(world.root, { recursive: true, withFileTypes: true }).flatMap((entry) => {
      const path = relative(world.root, join(entry.parentPath, entry.name));
      return KEPT.test(path) ? JSON.stringify([path, contentOf(entry)]) : [];
    });
    writeFileSync(fixture, `${lines.sort().join("\n")}\n`);
  } finally {
    await world.close();
  }
}

await record("unfinished", playSession, playBatch);
await record("changes", playChanges);
