import { startFork } from "../fork.ts";
import type { Handler } from "./index.ts";

const isLike = (name: string, word: string): boolean =>
  name.slice(0, 4).toLowerCase() === word.slice(0, 4).toLowerCase();

export const subtask: Handler = async (parent, args, ctx) => {
  const branch = ctx.sessionManager.getBranch();
  if (args === "" || args === "stop") throw new Error("Use /subtask <task>, or /subtask stop <id>.");

  const target = /^stop\s+(\S+)$/.exec(args)?.[1];
  if (target === "all") throw new Error("To stop all agents, press S in /subagents.");
  if (target) {
    await parent.client.sync();
    // "stop worrying" is a task, but a mistyped id or name must not start a fork.
    const namesAgent = /^[a-f]{6}$|[\d_/:-]/.test(target) || parent.agents.some(({ name }) => isLike(name, target));
    if (namesAgent) return parent.say((await parent.client.request({ op: "stop", target, by: "user" })).text);
  }

  parent.say((await startFork(parent, branch, { task: args, kind: "full", by: "user" })).text);
  await parent.delivery.afterCommand(ctx);
};
