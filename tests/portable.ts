// An agent's whole life on a real Pi, with nothing that needs Linux. It is what macOS, Windows and Wine run.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { copyFileSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { RpcPi } from "./support/rpc-pi.ts";
import { bash, call, gate, isAlive, kill, textOf, until, World } from "./support/world.ts";

const isWindows = process.platform === "win32";
const world = await World.create();
world.env.NODE_OPTIONS = process.env.NODE_OPTIONS ?? "";

function lives(pid) {
  if (process.platform === "linux") return isAlive(pid);
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

const logged = (pattern) => Number([...world.log().matchAll(pattern)].at(-1)[1]);
const supervisorPid = () => logged(/^\[(\d+)\].*supervisor started/gm);
const childPid = () => logged(/process started.* pid=(\d+)/g);
const noSupervisor = () => until(() => !lives(supervisorPid()));
const cli = (...args) =>
  world.run(join(import.meta.dirname, `../target/release/offshoot${isWindows ? ".exe" : ""}`), args);

// Windows need not have a bash, so a tool starts the grandchild, through a parent that ends at once.
const idler = world.write("idler.cjs", "setInterval(() => {}, 1000);");
// Known by its program, since Wine does not show another process's arguments.
const service = join(world.root, isWindows ? "service.exe" : "service");
copyFileSync(process.execPath, service);
const starter = world.write(
  "starter.cjs",
  `const [program, mark] = process.argv.slice(2);
  const env = { ...process.env, OFFSHOOT_AGENT: mark === "marked" ? process.env.OFFSHOOT_AGENT : undefined };
  const child = require("node:child_process").spawn(program, [${JSON.stringify(idler)}], { env, detached: true, stdio: "ignore" });
  child.unref();
  console.log(String(child.pid));`,
);
const tool = world.extension(
  "leave.js",
  `pi.registerTool({ name: "leave", label: "leave", description: "Leaves a process", parameters: { type: "object", properties: {} },
    async execute(_id, { program, mark }) {
      const { stdout } = await pi.exec(process.execPath, [${JSON.stringify(starter)}, program, mark]);
      return { content: [{ type: "text", text: stdout }] };
    } });`,
);
world.configure({ defaults: { extensions: [tool] }, keepRunning: ["service"] });

/** Only a job object finds an unmarked one on Windows. On macOS, /bin/sleep hides its mark. */
function leaveOrphan(mark) {
  return isWindows
    ? call("leave", { program: process.execPath, mark })
    : bash("/bin/sleep 600 >/dev/null 2>&1 & echo $!");
}

async function orphanOf(task, nth = 1) {
  const pid = Number((await world.request(task, nth)).messages.at(-1).text);
  assert.ok(lives(pid), `the orphan ${pid} runs`);
  orphans.push(pid);
  return pid;
}

async function step(name, work) {
  await work();
  assert.deepEqual([world.faults, existsSync(join(world.home, "crash.log"))], [[], false]);
  console.log(`ok  ${name}`);
}

const orphans = [];
let pi = await RpcPi.start(world);
try {
  await step("spawn and result", async () => {
    await pi.finish("a", {}, ["first answer"]);
    assert.deepEqual(
      pi.results("a").map(({ answer }) => answer),
      ["first answer"],
    );
  });

  await step("the shared worker", async () => {
    world.template("shared", "isolation: shared\nextensions: false");
    await pi.finish("s", { agent_type: "shared" }, ["from the worker"]);
    assert.equal(pi.results("s")[0].answer, "from the worker");
    assert.match(world.log(), /shared=true/);
  });

  await step("a check in the system's shell", async () => {
    world.template("checked", `check: echo "it's wrong" && exit 3`);
    await pi.finish("c", { agent_type: "checked" });
    const { exitCode, output } = pi.results("c")[0].check;
    assert.deepEqual([exitCode, output.includes("it's wrong")], [3, true]);
  });

  await step("a worktree, its check, a landing, its undo and a commit", async () => {
    const git = async (...args) => {
      const { code, stdout, stderr } = await world.run("git", args);
      assert.equal(code, 0, stderr);
      return stdout;
    };
    const land = async (...args) => {
      const { code, stdout, stderr } = await cli("apply", "w", ...args);
      assert.equal(code, 0, stdout + stderr);
    };
    const edited = world.write("src/a b.txt", "old\r\n");
    world.write(join(world.root, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
    await git("init", "--quiet");
    await git("add", "--all");
    await git("commit", "--quiet", "--message", "First");

    world.template("builder", "worktree: true\ncheck: git grep --untracked --quiet added -- more");
    const write = (path, content) => call("write", { path, content });
    await pi.finish("w", { agent_type: "builder" }, [write("src/a b.txt", "new\r\n"), write("more/é.txt", "added\n")]);
    assert.deepEqual([pi.results("w")[0].check?.passed, await git("status", "--short")], [true, ""]);
    await land();
    assert.equal(readFileSync(edited, "utf8"), "new\r\n");
    await land("--undo");
    assert.deepEqual([readFileSync(edited, "utf8"), await git("status", "--short")], ["old\r\n", ""]);
    await land("--commit", "--message", "Second");
    const commit = await git("-c", "core.quotePath=false", "show", "--format=%s", "--name-only");
    assert.deepEqual([commit, await git("status", "--short")], ["Second\n\nmore/é.txt\nsrc/a b.txt\n", ""]);
    assert.equal(existsSync(world.worktreeOf("w")), false);
  });

  await step("a worktree's commands stay in it, or the user is told that they do not", async () => {
    if (isWindows) {
      assert.equal(pi.notices.filter((notice) => notice.includes("are not confined")).length, 1);
      return;
    }
    const decoys = [world.write("src/a b.txt", "mine"), world.write(join(world.root, ".bashrc"), "mine")];
    const server = spawn("/bin/sleep", ["600"]).pid;
    orphans.push(server);
    const { script } = await pi.finish("m", { worktree: true }, [
      bash(`git -C '${world.project}' reset --hard; echo > ~/.bashrc; kill ${server}`),
      call("write", { path: "~/.bashrc", content: "new" }),
      bash('/bin/sleep 600 >/dev/null 2>&1 & echo $! > "$TMPDIR/pid"'),
      bash('kill $(cat "$TMPDIR/pid") && git commit --quiet --allow-empty --message Own && echo worked'),
    ]);
    assert.deepEqual([...decoys.map((file) => readFileSync(file, "utf8")), lives(server)], ["mine", "mine", true]);
    assert.equal((await world.request(script, 4)).messages.at(-1).text, "worked\n");
    assert.match(pi.results("m")[0].notes.join("\n"), /denied .*~\/\.bashrc, a signal/);
  });

  await step("a stop ends a grandchild, and spares a service", async () => {
    const replies = [leaveOrphan("unmarked"), call("leave", { program: service, mark: "marked" }), { hold: gate() }];
    const task = await pi.spawn("b", replies);
    const [orphan, spared, child] = [await orphanOf(task), await orphanOf(task, 2), childPid()];
    const { text } = await pi.tool("interrupt_agent", { target: "b" });
    assert.match(text, /is not up: (idler|node|sleep).*left running: service/s);
    assert.deepEqual([orphan, child, spared].map(lives), [false, false, true]);
  });

  await step("a crash of the supervisor fails the run and leaves nothing", async () => {
    const task = await pi.spawn("d", [leaveOrphan("marked"), { hold: gate() }]);
    const [orphan, child] = [await orphanOf(task), childPid()];
    kill(supervisorPid());
    assert.equal((await pi.result("d")).outcome, "failed");
    assert.deepEqual([orphan, child].map(lives), [false, false]);
  });

  await step("a resume remembers, and works on through a crash of Pi", async () => {
    const hold = gate();
    const message = world.script({ text: "second answer", hold });
    await pi.tool("send_message", { target: "a", message });
    assert.match(textOf(await world.request(message)), /first answer/);
    await pi.kill();
    hold.open();
    await noSupervisor();
    pi = await pi.reopen();
    assert.equal((await pi.result("a", 1)).answer, "second answer");
    await world.acknowledged("a");
    assert.equal(pi.results("a").length, 2);
  });

  await step("a supervisor outlives the command that starts it, and does not hold its output", async () => {
    await pi.quit();
    await noSupervisor();
    const hold = gate();
    const message = world.script({ text: "third answer", hold });
    assert.equal((await cli("send", "a", message)).code, 0);
    await world.request(message);
    assert.match((await cli("list")).stdout, /running/);
    hold.open();
    await noSupervisor();
    assert.match((await cli("show", "a")).stdout, /third answer/);
  });
} catch (error) {
  const crash = join(world.home, "crash.log");
  console.error(world.log(), existsSync(crash) ? readFileSync(crash, "utf8") : "", pi.stderr, error);
  process.exitCode = 1;
}
for (const pid of orphans.filter(lives)) kill(pid);
await pi.quit();
world.model.close();
rmSync(world.root, { recursive: true, force: true, maxRetries: 10 });
