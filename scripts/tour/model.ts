// What the tour's scripted model says, as the parent and as an agent.
import type { ModelRequest, Reply } from "../scripted-model.ts";
import { call, JOBS, RESOLVE_STEPS } from "./project.ts";

const THINGS_TO_TRY = "You can also try `/subtask <task>`, `/btw <question>`, or t on an agent in `/subagents`.";

function asAgent({ messages }: ModelRequest): Reply {
  const [task, answer] = messages.filter(({ role }) => role === "user").map(({ text }) => text);
  const job = Object.values(JOBS).find((one) => task?.startsWith(one.task));
  const resolveAt = messages.findIndex(({ role, text }) => role === "user" && text.includes("fail together"));
  const steps = resolveAt < 0 ? job?.steps(answer ?? "") : RESOLVE_STEPS;
  const step = steps?.[messages.slice(resolveAt + 1).filter(({ role }) => role === "assistant").length];
  return step ?? { text: `I am scripted, but I heard you: "${messages.at(-1)?.text}"` };
}

function opening(): Reply {
  const calls = Object.entries(JOBS).map(([task_name, { task }]) => ({
    name: "spawn_agent",
    args: { task_name, agent_type: "worker", message: task },
  }));
  return { text: "Three changes, so three workers.", calls, streamMs: 400 };
}

function asParent({ messages }: ModelRequest): Reply {
  const { role, text } = messages.findLast((one) => !one.text.startsWith("<agent_news>")) ?? { role: "", text: "" };
  if (messages.some((message) => message.text.startsWith("You are now a side worker")))
    return { text: `I am a scripted fork, with the ${messages.length - 2} messages before my task.`, streamMs: 3000 };
  if (messages.length === 2) return opening();
  if (role === "tool") {
    if (/^(Committed|\d of \d changes)/.test(text)) return { text: text.split("\n<agent_result")[0] };
    const passed = /^# pass (\d+)\n# fail 0/m.exec(text)?.[1];
    return { text: passed ? `${passed} of ${passed} tests pass in your checkout.` : "They work on, and will report." };
  }
  if (text.includes("up or down?")) return { text: "That question is for you to answer." };
  const names = [...text.matchAll(/<agent_result name="(.*?)"/g)].map(([, name]) => name);
  if (names.length > 0) return { text: `Ready for your review: ${names.join(" and ")}.` };
  if (/^(up|down)\b/i.test(text)) return call("send_message", { target: "discount", message: text });
  if (/^commit/im.test(text)) return call("agent_changes", { target: "all", action: "commit" });
  if (/^test/im.test(text))
    return call("bash", { command: "git log --format=%s; node --test --test-reporter=tap | grep -E '^# (pass|fail)'" });
  return { text: `This is the offline tour, and I am only a script. ${THINGS_TO_TRY}` };
}

export const respond = (request: ModelRequest): Reply =>
  (request.tools.includes("spawn_agent") ? asParent : asAgent)(request);
