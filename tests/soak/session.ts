// A Pi whose model starts agents, answers them and lands their changes, with a fault after each turn.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { RpcPi } from "../support/rpc-pi.ts";
import { BINARY, bash, gate, readLines, textOf, until } from "../support/world.ts";
import { disturb, SESSION_FAULTS } from "./faults.ts";
import { User } from "./user.ts";

const toolCall = (name, args) => ({ name, args });

/** A template, if it needs one, and the replies of its model. */
function anyTask({ random, count }, user, name) {
  const answer = { text: "the answer", streamMs: random.below(400) };
  const kinds = [
    [50, "plain", () => [answer]],
    [15, "leaves a process", () => [bash(`setsid sleep 600 >/dev/null 2>&1 & sleep 0.${random.below(5)}`), answer]],
    [12, "asks", () => [{ calls: [toolCall("ask_parent", { question: "Which one?" })] }], "asker"],
    [14, "changes files", () => user.changesBy(name), "builder"],
    [3, "starts tmux", () => user.serviceBy(name)],
    [2, "writes to another parent's agent", () => [bash(`${BINARY} send theirs hello`), answer]],
    [3, "meets a rate limit", () => [{ error: { status: 429, message: "rate limit" } }, answer]],
    [1, "stalls", () => [{ text: "so far", hold: gate() }, answer]],
  ];
  const [, kind, replies, template] = random.pick(kinds.flatMap((kind) => Array(kind[0]).fill(kind)));
  count(`task: ${kind}`);
  return { replies: replies(), template };
}

function anyCalls(scene, user, round) {
  const { world, random } = scene;
  const records = world.records().filter(({ parent }) => parent === scene.pi.sessionId);
  const calls = Array.from({ length: 1 + random.below(scene.isolation === "shared" ? 30 : 5) }, (_, at) => {
    const task_name = `r${round}-${at}`;
    const { replies, template } = anyTask(scene, user, task_name);
    return toolCall("spawn_agent", { task_name, agent_type: template, message: world.script(...replies) });
  });
  for (const { name: target, runs, spec } of records) {
    const { end } = runs.at(-1);
    // A steer would take the place of the script by which the user knows what the agent wrote.
    if (random.percent(end?.question ? 50 : 2) && (end || !spec.worktree))
      calls.push(toolCall("send_message", { target, message: world.script("going on") }));
    else if (spec.worktree && end && random.percent(15))
      calls.push(toolCall("agent_changes", { target, action: "apply" }));
  }
  if (random.percent(30)) calls.push(toolCall(random.pick(["wait_agent", "wait_all_agents"]), {}));
  return calls;
}

/** Goes to the end of every branch. Each must hold the results of its own requests once, in the file and for the model. */
async function judgeBranches(scene, runs) {
  const { pi } = scene;
  const entries = () => readLines(pi.file).filter(({ type }) => type !== "session");
  const parents = new Set(entries().map(({ parentId }) => parentId));
  const arrived = new Set();
  for (const tip of entries().filter(({ id }) => !parents.has(id))) {
    await pi.settled();
    await pi.say(`/test-tree ${tip.id}`);
    const branch = async () => {
      const [leaf, byId] = [await pi.leaf(), new Map(entries().map((entry) => [entry.id, entry]))];
      const line = [];
      for (let entry = byId.get(leaf); entry; entry = byId.get(entry.parentId)) line.push(entry);
      return line;
    };
    const cardsOf = (line) => line.flatMap((entry) => (entry.details ?? entry.message?.details)?.offshootResults ?? []);
    const ids = new Set((await branch()).map(({ id }) => id));
    const due = runs.filter(({ anchors }) => anchors.some((anchor) => ids.has(anchor)));
    const isComplete = async () => {
      const held = new Set(cardsOf(await branch()).map(({ run }) => run));
      return due.every(({ id }) => held.has(id));
    };
    // What never comes is counted below.
    await until(isComplete).catch(() => {});
    const context = textOf(await pi.run("the end"));
    const cards = cardsOf(await branch());
    const times = Map.groupBy(cards, ({ run }) => run);
    for (const { id, name } of due) if (!times.has(id)) scene.find("lost", `${name}, run ${id}, at ${tip.id}`);
    for (const [id, copies] of times) {
      arrived.add(id);
      if (copies.length > 1) scene.find("doubled", `${copies[0].name}, run ${id}, at ${tip.id}`);
    }
    for (const [name, own] of Map.groupBy(cards, ({ name }) => name)) {
      const seen = context.split(`<agent_result name="${name}"`).length - 1;
      if (seen !== own.length) scene.find(seen < own.length ? "lost" : "doubled", `${name}, for the model`);
    }
  }
  for (const { id, name } of runs) if (!arrived.has(id)) scene.find("lost", `${name}, run ${id}, on no branch`);
}

export async function session(scene) {
  const { world, random, isolation } = scene;
  if (random.percent(30)) {
    world.env.TMPDIR = join(world.root, "long".repeat(22));
    mkdirSync(world.env.TMPDIR);
    scene.count("long TMPDIR");
  }
  world.configure({ isolation, limits: { concurrentAgents: isolation === "shared" ? 32 : 4 } });
  world.template("asker", "ask: true");
  world.template("builder", "isolation: worktree\nworktreeFrom: working\ncheck: test ! -e broken");
  const user = new User(scene);
  await world.cli("run", "--name", "theirs", "hello");
  scene.pi = await RpcPi.start(world);
  await scene.pi.run("begin");

  const runsOf = (isWanted) =>
    world
      .records()
      .filter(isWanted)
      .flatMap(({ name, runs }) => runs.map((run) => ({ ...run, name })));
  const runs = () => runsOf(({ name }) => name !== "theirs");
  for (let round = 0; runs().length < scene.runs; round++) {
    const turn = [{ calls: anyCalls(scene, user, round) }, { text: "working on", streamMs: random.below(1000) }];
    await scene.pi.say(world.script(...turn));
    user.edit();
    // A fault ends much of what runs, so most rounds first let some of it finish.
    if (random.percent(70)) await until(() => runs().filter(({ end }) => !end).length <= 4).catch(() => {});
    await sleep(random.below(2000));
    await disturb(scene, SESSION_FAULTS);
  }

  await scene.pi.settled();
  await until(() => runs().every(({ end }) => end));
  // A second Pi's entries are known only to one that opens the file after it.
  await scene.pi.quit();
  scene.pi = await scene.pi.reopen();
  await judgeBranches(scene, runs());
  await scene.pi.quit();
  await user.inspect();
  await user.closeTmux();
  for (const { end } of runsOf(({ name }) => name === "theirs"))
    if (/^supervisor/.test(end?.cause?.code)) scene.find("harmed", "another parent's supervisor was ended");
}
