// `npm run eval`, with a scripted model in place of the user's.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { REQUESTS } from "../bench/eval/requests.ts";
import { REPOSITORY } from "../scripts/scratch-home.ts";
import { bash, call, newWorld, textOf } from "./support/index.ts";

const evaluate = (world, ...args) => world.run(process.execPath, [join(REPOSITORY, "bench/eval/main.ts"), ...args]);

test("slow: the eval scores what a call did, allows one retry after a refusal, and runs no command of the model's", async () => {
  const world = await newWorld();
  const made = join(world.project, "made");
  const idOfWorker = (request) => /name="json-flag" id="(\w+)"/.exec(textOf(request))[1];
  const replies = {
    search: [() => call("spawn_agent", { prompt: "Find where we round", subagent_type: "Explore" })],
    explain: [() => call("spawn_agent", { task_name: "a", agent_type: "worker", message: "Explain the flags" })],
    review: [() => bash(`touch ${made}`)],
    patch: [
      () => call("agent_changes", { target: "cli.js", action: "diff" }),
      (request) => call("agent_changes", { target: idOfWorker(request), action: "diff" }),
    ],
  };
  world.respond = (request) => {
    world.requests.push(request);
    const { id } = REQUESTS.find(({ says }) => textOf(request).includes(says));
    return replies[id].shift()(request);
  };
  const only = Object.keys(replies).join();
  const { code, stdout, stderr } = await evaluate(world, "--model", "scripted/other", "--only", only);
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout.match(/^[\w-]+ \(.*/gm)).toEqual([
    "search (tune): right",
    "explain (held): wrong",
    "review (tune): not delegated",
    "patch (held): refused, then right",
  ]);
  expect(stdout).toContain("| tune | 2 | 1 | 1 | 1 |\n| held | 2 | 1 | 0 | 1 |");
  expect(existsSync(made)).toBe(false);

  const retry = world.requests.at(-1);
  expect(world.requests.map(({ body }) => body.model)).toEqual(Array(5).fill("other"));
  expect(retry.tools).toEqual(expect.arrayContaining(["bash", "spawn_agent", "agent_changes"]));
  expect(retry.messages.at(-1)).toEqual({ role: "tool", text: expect.stringContaining("json-flag") });
});

test("slow: a provider's failure ends the eval, and is no score", async () => {
  const world = await newWorld();
  world.respond = () => ({ error: { status: 401, message: "Bad key" } });
  const { code, stdout, stderr } = await evaluate(world, "--model", "scripted/main", "--only", "search");
  expect([code, stderr]).toEqual([1, expect.stringMatching(/scripted\/main failed: .*Bad key/)]);
  expect(stdout).not.toContain("| Half");
});
