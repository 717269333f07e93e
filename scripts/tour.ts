// The offline tour: a scripted model in a throw-away home. The agents and their tools are real.
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type ScratchHome, scratchHome } from "./scratch-home.ts";
import { type ModelRequest, type Reply, startModel } from "./scripted-model.ts";

const FILES = {
  "cart.js": "export const total = (prices) => prices.reduce((sum, price) => sum + price);\n",
  "cart.test.js": `import assert from "node:assert";
import { test } from "node:test";
import { total } from "./cart.js";

test("an empty cart costs nothing", () => assert.equal(total([]), 0));
`,
  "package.json": '{ "type": "module" }\n',
};

const call = (name: string, args: object): Reply => ({ calls: [{ name, args }], streamMs: 600 });
const RUN_TESTS = "node --test --test-reporter=tap | grep -E '^(not ok|ok|# pass|# fail)'";

/** What each agent does. Its answer then quotes the output of its last tool. */
const ERRANDS: Record<string, { template?: string; task: string; steps: Reply[] }> = {
  scout: {
    template: "reader",
    task: "List the project and show how the total is computed.",
    steps: [call("ls", {}), call("read", { path: "cart.js" })],
  },
  fixer: {
    task: "Make the failing test pass.",
    steps: [
      call("bash", { command: `sleep 2; ${RUN_TESTS}` }),
      {
        text: "`reduce` throws on an empty list unless it has a starting value.",
        ...call("edit", { path: "cart.js", edits: [{ oldText: "sum + price)", newText: "sum + price, 0)" }] }),
      },
      call("bash", { command: `sleep 6; ${RUN_TESTS}` }),
    ],
  },
  counter: {
    task: "Count to twenty, slowly, so that there is something to watch.",
    steps: [call("bash", { command: "for n in $(seq 20); do echo $n; sleep 1; done | cat; echo counted to 20" })],
  },
};

const THINGS_TO_TRY = "Try `/subagents`, `/subagent counter`, `/subtask <task>` or `/btw <question>`.";

function asAgent({ messages }: ModelRequest): Reply {
  const errand = Object.values(ERRANDS).find(({ task }) => messages[1]?.text === task);
  const last = messages.at(-1);
  if (last?.role === "user" && messages.length > 2) return { text: `I am scripted, but I heard you: "${last.text}"` };
  const output = last?.text.trim().split("\n").slice(-3).join("\n");
  const step = errand?.steps[messages.filter(({ role }) => role === "assistant").length];
  return step ?? { text: `Done. My last tool said:\n\n${output?.replace(/^/gm, "    ")}`, streamMs: 600 };
}

function asParent({ messages }: ModelRequest, agentDir: string): Reply {
  const last = messages.at(-1);
  if (messages.some(({ text }) => text.startsWith("You are now a side worker")))
    return { text: `I am a scripted fork, with the ${messages.length - 2} messages before my task.`, streamMs: 3000 };
  if (last?.role === "tool") return { text: `They work in the background. ${THINGS_TO_TRY}` };
  const names = [...(last?.text.matchAll(/<agent_result name="(.*?)"/g) ?? [])].map(([, name]) => name);
  if (names.length > 0) return { text: `The result of ${names.join(" and ")} came back by itself.` };
  if (messages.length > 2) return { text: `This is the offline tour, and I am only a script. ${THINGS_TO_TRY}` };
  const calls = Object.entries(ERRANDS).map(([task_name, { template, task }]) => ({
    name: "spawn_agent",
    args: { task_name, agent_type: template, message: task },
  }));
  const text = `**Offline tour.** I am a scripted model and my prices are made up. The agents and their tools are real.

From a second terminal: \`target/release/offshoot list --all --agent-dir ${agentDir}\``;
  return { text, calls, streamMs: 500 };
}

export interface Tour {
  home: ScratchHome;
  /** For Pi. */
  args: string[];
  close(): Promise<void>;
}

export async function startTour(): Promise<Tour> {
  const model = await startModel((request) =>
    (request.tools.includes("spawn_agent") ? asParent : asAgent)(request, home.agentDir),
  );
  const home = scratchHome(model);
  for (const [name, content] of Object.entries(FILES)) writeFileSync(join(home.project, name), content);
  const offshoot = join(home.agentDir, "offshoot");
  mkdirSync(join(offshoot, "agents"), { recursive: true });
  mkdirSync(join(offshoot, "live"));
  writeFileSync(join(offshoot, "agents", "reader.md"), "---\ndescription: Only reads\ntools: read, ls\n---\n");
  return {
    home,
    args: ["--name", "Offline tour: scripted model, throw-away home", "Start the tour."],
    async close() {
      // A supervisor writes to the home until it leaves, a few seconds after its last run.
      for (let wait = 0; wait < 100 && readdirSync(join(offshoot, "live")).length > 0; wait++) await sleep(100);
      model.close();
      rmSync(home.root, { recursive: true, force: true });
    },
  };
}
