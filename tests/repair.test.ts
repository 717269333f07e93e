// Calls as models really write them.
import { expect, test } from "vitest";
import { agentChanges } from "../extension/tools/agent-changes.ts";
import { listAgents } from "../extension/tools/list-agents.ts";
import { noteOnIgnoredKeys, repair } from "../extension/tools/repair.ts";
import { sendMessage } from "../extension/tools/send-message.ts";
import { spawnAgent } from "../extension/tools/spawn-agent.ts";
import { subtask } from "../extension/tools/subtask.ts";
import { waitAgent } from "../extension/tools/wait-agent.ts";

const plain = { task_name: "a", message: "Do it" };

test.each([
  [{ agent_type: "", model: " ", skills: [], thinking: null, worktree: null }, {}],
  [{ agent_type: "null", model: "default", skills: ["none"], thinking: "inherit", worktree: "null" }, {}],
  [{ model: "your_model", skills: "[]" }, {}],
  [{ model: "inherit", agent_type: "default" }, { agent_type: "default" }],
  [{ model: " openrouter/auto " }, { model: "openrouter/auto" }],
  [{ thinking: "High" }, { thinking: "high" }],
  [{ reasoning_effort: "X-High" }, { thinking: "xhigh" }],
  [{ thinking: "none" }, { thinking: "off" }],
  [{ thinking: false }, { thinking: "off" }],
  [{ isolation: "worktree" }, { worktree: true }],
  [{ worktree: "False" }, { worktree: false }],
  [{ agent_type: "", subagentType: "explore" }, { agent_type: "explore" }],
  [{ skills: '["a", "b"]' }, { skills: ["a", "b"] }],
  [{ skills: "['a', 'b']" }, { skills: ["a", "b"] }],
  [{ prompt: "Do it" }, {}],
  [{ task_name: "Fix cart.js, 第二 (v1.2)" }, { task_name: "Fix-cart-js-第二-v1-2" }],
  [{ task_name: "/root/a/b" }, { task_name: "a/b" }],
  [
    { task_name: null, message: "Find the retry logic, please" },
    { task_name: "find-the-retry-logic", message: "Find the retry logic, please" },
  ],
])("spawn_agent takes %j as %j", (written, meant) => {
  expect(repair(spawnAgent, { ...plain, ...written })).toEqual({ ...plain, ...meant });
});

test.each([
  [
    spawnAgent,
    { description: "Find callers", prompt: "Do it", subagent_type: "Explore" },
    { task_name: "Find-callers", message: "Do it", agent_type: "Explore" },
  ],
  [spawnAgent, JSON.stringify(plain), plain],
  [spawnAgent, { arguments: plain }, plain],
  [subtask, { prompt: "Why?" }, { task: "Why?" }],
  [sendMessage, { id: "/root/Fix cart.js", input: "Go on", model: "" }, { target: "Fix-cart-js", message: "Go on" }],
  [
    sendMessage,
    { target: 123456, message: "null, said the parser" },
    { target: "123456", message: "null, said the parser" },
  ],
  [waitAgent, { targets: '["a","b"]' }, { targets: ["a", "b"] }],
  [waitAgent, { ids: "a, b" }, { targets: ["a", "b"] }],
  [waitAgent, { target: "a" }, { targets: ["a"] }],
  [waitAgent, { targets: ["*"] }, {}],
  [waitAgent, null, {}],
  [listAgents, { path_prefix: "/root", include_all: "True" }, { include_all: true }],
  [listAgents, { path_prefix: "/root/fix" }, { path_prefix: "fix" }],
  [agentChanges, { target: ["a"], action: "Merge" }, { target: "a", action: "apply" }],
  [agentChanges, { targets: ["*"], action: "land" }, { target: "all", action: "apply" }],
])("%#: a call in other words is repaired", (tool, written, meant) => {
  expect(repair(tool, written)).toEqual(meant);
});

test.each([
  [spawnAgent, { ...plain, message: null }, "message is missing"],
  [spawnAgent, { ...plain, message: "null" }, "message is missing"],
  [spawnAgent, { description: "Only a label" }, "message is missing"],
  [spawnAgent, { ...plain, message: { goal: "x" } }, "has to be one piece of text"],
  [subtask, { task: null }, "task is missing"],
  [sendMessage, { target: null, message: "x" }, "target is missing"],
  [spawnAgent, { ...plain, agent_type: "worker", subagent_type: "explore" }, '"subagent_type" means agent_type'],
  [spawnAgent, { ...plain, worktree: false, isolation: "worktree" }, '"isolation" means worktree'],
  [spawnAgent, { ...plain, isolation: "container" }, "true or false"],
  [spawnAgent, { ...plain, thinking: "lots" }, "Use one of: off, minimal"],
  [spawnAgent, { ...plain, readOnly: true }, '"explore" can only read'],
  [spawnAgent, { ...plain, tools: [] }, '"explore" can only read'],
  [spawnAgent, { ...plain, disallowed_tools: ["bash"] }, '"explore" can only read'],
  [spawnAgent, { ...plain, allow_write: false }, '"explore" can only read'],
  [spawnAgent, { ...plain, mode: "plan" }, '"explore" can only read'],
  [spawnAgent, { ...plain, sandbox_mode: "read-only" }, '"explore" can only read'],
  [spawnAgent, { ...plain, max_turns: 3 }, "Limits come from"],
  [spawnAgent, { ...plain, cwd: "../other" }, "starts in your folder"],
  [spawnAgent, { ...plain, fork_turns: "all" }, "call subtask"],
  [agentChanges, { target: "a", action: "push" }, "Use one of: diff, apply"],
  [agentChanges, { target: "a", action: "apply", dry_run: true }, "all of the changes"],
  [agentChanges, { target: "a", action: "discard", files: ["README.md"] }, "all of the changes"],
  [agentChanges, { targets: ["a", "b"], action: "apply" }, "one piece of text"],
])(
  "%#: what is unclear, or asks for less power than can be given, is refused with a correct call",
  (tool, written, why) => {
    const { message } = refusalOf(tool, written);
    expect(message).toContain(why);
    const example = JSON.parse(message.split(`A correct call: ${tool.name} `)[1]);
    expect(repair(tool, example)).toEqual(example);
  },
);

function refusalOf(tool, written) {
  try {
    return { message: `Accepted as ${JSON.stringify(repair(tool, written))}` };
  } catch (error) {
    return error;
  }
}

test.each([
  [spawnAgent, { ...plain, run_in_background: true, description: "Other words" }, '"run_in_background", "description"'],
  [spawnAgent, { ...plain, readonly: false, fork_turns: "none", mode: "default" }, '"readonly", "fork_turns", "mode"'],
  [waitAgent, { timeout_ms: 30000 }, '"timeout_ms"'],
  [agentChanges, { target: "a", action: "diff", path: "cart.js" }, '"path"'],
  [agentChanges, { target: "a", action: "apply", force: true }, '"force"'],
])("%#: a key that is ignored is named", (tool, written, named) => {
  expect(noteOnIgnoredKeys(tool, repair(tool, written))).toBe(`\nIgnored ${named}: ${tool.name} has no such argument.`);
});
