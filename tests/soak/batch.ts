// A batch whose command is killed and run again, while its supervisor and worker fail too.
import { setTimeout as sleep } from "node:timers/promises";
import { answerBy, jsonLines, offshoot } from "../support/shell.ts";
import { bash } from "../support/world.ts";
import { disturb, PROCESS_FAULTS } from "./faults.ts";

const ARGS = ["run", "--each", "--name", "job", "-j", "16", "--json", "--retry-failed", "Do <{}>"];
const DISTURBED_COMMANDS = 3;

export async function batch(scene) {
  const { world, random } = scene;
  const items = Array.from({ length: scene.runs }, (_, at) => `item ${at}`);
  answerBy(world, (_said, { messages }) => {
    if (messages.length === 2 && random.percent(5)) return bash("setsid sleep 600 >/dev/null 2>&1 &");
    return { text: `Did ${messages[1].text.match(/<(item \d+)>/)[1]}`, streamMs: random.below(100) };
  });
  const run = () => offshoot(world, ARGS, { input: items.join("\n") });

  for (let command = 0; command < DISTURBED_COMMANDS; command++) {
    const running = run();
    for (const _fault of [1, 2]) {
      await sleep(random.below(3000));
      await disturb(scene, PROCESS_FAULTS);
    }
    const signal = random.pick(["SIGKILL", "SIGINT", "SIGHUP"]);
    scene.count(`batch command got ${signal}`);
    running.process.kill(signal);
    await running;
  }
  // The first may rejoin items that the last fault has doomed.
  await run();
  const last = await run();
  const lines = Map.groupBy(jsonLines(last), ({ item }) => item);
  for (const item of items) {
    const [line, ...more] = lines.get(item) ?? [];
    if (line?.answer !== `Did ${item}`) scene.find("lost", `${item}: ${JSON.stringify(line)} ${last.stderr}`);
    if (more.length > 0) scene.find("doubled", `${item} is printed again`);
  }
  const completed = world.records().flatMap(({ runs }) => runs.filter(({ end }) => end?.outcome === "completed"));
  if (completed.length > items.length) scene.find("doubled", `${completed.length} runs were paid for to the end`);
}
