// Rows of docs/guarantees.md in which what is at stake is the user's: their processes and their login.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  BINARY,
  bash,
  expectOnce,
  gate,
  ISOLATIONS,
  isAlive,
  kill,
  newWorld,
  RpcPi,
  start,
  textOf,
  until,
} from "./support/index.ts";
import { need } from "./support/needs.ts";

const QUIET = ">/dev/null 2>&1";
const running = (world, argument) => world.processes().filter(({ args }) => args.includes(argument));
const sleeper = (world, seconds) => running(world, seconds).find(({ args }) => args[0] === "sleep");

describe.each(ISOLATIONS)("%s", (_, isolation) => {
  test("17: services are spared with all below them, the rest is ended, and the result names both", async () => {
    for (const program of ["tmux", "ssh-agent"]) need(program);
    // The parent's own multiplexer is no reason to spare anything.
    const { world, pi } = await start({ config: { isolation }, env: { STY: "1.parents" } });
    const tmux = ["tmux", "-S", join(world.root, "agents.sock")];
    world.write("dev-server.js", "setInterval(() => {}, 1000)");
    // As npm does, it passes a SIGTERM on.
    world.write("wrapper.sh", `${process.execPath} dev-server.js & trap "kill $!" TERM; wait`);
    const commands = `${tmux.join(" ")} new -d 'sleep 701'; ssh-agent -a ${world.root}/keys.sock ${QUIET}
      sh wrapper.sh ${QUIET} & sleep 702 ${QUIET} & ${process.execPath} -e 'setInterval(() => {}, 1000)' sk-secret ${QUIET} &`;
    const hold = gate();
    const task = await pi.spawn("a", [bash(commands), { text: "the server is up", hold }]);
    expect((await world.request(task, 1)).messages[0].text).toContain("is ended when you finish");
    await world.run(tmux[0], [...tmux.slice(1), "new", "-d", `(setsid sleep 703 ${QUIET} &); exec sleep 704`]);
    const find = () => [
      ...["701", "703", "704"].map((seconds) => sleeper(world, seconds)),
      running(world, "dev-server.js")[0],
      running(world, "ssh-agent")[0],
    ];
    // ssh-agent hides its environment from all but root.
    const spared = await until(() => find().slice(0, 4).every(Boolean) && find().filter(Boolean));
    await until(() => running(world, "sk-secret")[0]);
    world.configure({ isolation, keepRunning: ["dev-server"] });
    hold.open();

    await expectOnce(pi, "a");
    const told = textOf(world.parentRequests.at(-1));
    expect(told).toContain("is not up: node, sleep, wrapper.sh.");
    expect(told).toContain("left running: dev-server.js, ssh-agent, tmux.");
    expect(told + world.log()).not.toContain("sk-secret");
    await until(() => world.supervisors().length === 0);
    expect([sleeper(world, "702"), ...running(world, "sk-secret"), ...running(world, "wrapper.sh")]).toEqual([
      undefined,
    ]);

    // Nor does the clean-up after a crash take them, even with a configuration that cannot be read whole.
    await pi.tool("send_message", { target: "a", message: world.script(bash("sleep 705")) });
    await until(() => sleeper(world, "705"));
    world.configure('{ "viewer": oops,\n "keepRunning": ["dev-server"] }');
    kill(world.supervisors()[0].pid);
    expect((await pi.result("a", 1)).outcome).toBe("failed");
    expect([sleeper(world, "705"), spared.filter(({ pid }) => !isAlive(pid))]).toEqual([undefined, []]);

    // The user's job from a pane outlives that tmux, and the agent's next run.
    world.configure({ isolation });
    await world.run(tmux[0], [...tmux.slice(1), "kill-server"]);
    await until(() => !sleeper(world, "704"));
    await pi.tool("send_message", { target: "a", message: world.script(bash("true")) });
    await pi.result("a", 2);
    await until(() => world.supervisors().length === 0);
    expect(sleeper(world, "703")).toBeDefined();
  });

  test("18: a supervisor that an agent's command starts is not the agent's", async () => {
    const { world, pi: other } = await start({ config: { isolation } });
    await other.finish("theirs");
    await world.idle();
    const [pi, hold] = [await RpcPi.start(world), gate()];
    const message = world.script({ text: "undisturbed", hold });
    await pi.spawn("a", [bash(`${BINARY} send theirs '${message}'; sleep 600`)]);
    await world.request(message);
    const theirs = world.supervisors().find(({ args }) => args.includes(other.sessionId));
    expect(theirs.agent).toBeUndefined();
    expect(readFileSync(`/proc/${theirs.pid}/limits`, "utf8")).toMatch(/Max file locks +unlimited/);
    expect((await pi.tool("interrupt_agent", { target: "a" })).text).not.toContain("offshoot");
    hold.open();
    expect(await other.result("theirs", 1)).toMatchObject({ outcome: "completed", answer: "undisturbed" });
  });

  test("9: as on macOS, a process that shows no mark is found by the file that it holds open", async () => {
    const world = await newWorld({ config: { isolation } });
    const env = { OFFSHOOT_FILE_MARK: "1", BASH_ENV: world.write("profile.sh", "GREETING=hello") };
    const pi = await RpcPi.start(world, { env });
    // HOME is how this world knows its own processes.
    const hidden = (seconds) => `ulimit -Sx unlimited; env -i HOME=$HOME setsid sleep ${seconds} ${QUIET} &`;
    const holds = [gate(), gate()];
    world.template("checked", `check: ${hidden(713)}`);
    await world.request(await pi.spawn("other", [bash(hidden(711)), { hold: holds[0] }]), 1);
    const replies = [bash(`${hidden(712)} echo $GREETING`), { text: "done", hold: holds[1] }];
    const task = await pi.spawn("a", replies, { agent_type: "checked" });
    expect((await world.request(task, 1)).messages.at(-1).text).toBe("hello\n");
    const { pid } = await until(() => sleeper(world, "712"));
    holds[1].open();
    expect((await pi.result("a")).check.passed).toBe(true);
    await until(() => !isAlive(pid) && !existsSync(join(world.home, "marks", world.record("a").id)));
    expect([sleeper(world, "713"), Boolean(sleeper(world, "711"))]).toEqual([undefined, true]);

    kill(world.supervisors()[0].pid);
    await until(() => !sleeper(world, "711"));
  });
});

test("26: a stop returns at once, and a slow refresh of the login is allowed to finish", async () => {
  const world = await newWorld();
  const [began, mayEnd] = ["began", "may-end"].map((name) => join(world.root, name));
  const provider = world.extension(
    "sso.js",
    `const fs = process.getBuiltinModule("node:fs");
    pi.registerProvider("sso", {
      baseUrl: "${world.model.url}/v1", api: "openai-completions",
      models: [{ id: "main", name: "main", input: ["text"], contextWindow: 100000, maxTokens: 1000, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } }],
      oauth: {
        name: "SSO", login: async () => ({}), getApiKey: ({ access }) => access,
        async refreshToken() {
          fs.writeFileSync("${began}", "");
          while (!fs.existsSync("${mayEnd}")) await new Promise((done) => setTimeout(done, 20));
          return { access: "new-access", refresh: "new-refresh", expires: Date.now() + 3600000 };
        },
      },
    });`,
  );
  const auth = world.write(join(world.agentDir, "auth.json"), {
    sso: { type: "oauth", access: "old-access", refresh: "old-refresh", expires: 1 },
  });
  const pi = await RpcPi.start(world, { args: ["-e", provider] });
  await pi.spawn("a", [], { model: "sso/main" });
  await until(() => existsSync(began));
  expect((await world.cli("stop", "a")).stdout).toContain("interrupted");
  expect([world.children().length > 0, existsSync(`${auth}.lock`)]).toEqual([true, true]);
  // Longer than Pi is given to exit, and its processes to heed a SIGTERM.
  await new Promise((done) => setTimeout(done, 4000));
  world.write(mayEnd, "");
  await world.noChildren();
  expect(JSON.parse(readFileSync(auth, "utf8")).sso.refresh).toBe("new-refresh");
});
