// Offshoot's own tools and guards inside an agent, in both isolations.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, call, gate, ISOLATIONS, start, textOf } from "./support/index.ts";

const lastText = (request) => request.messages.at(-1).text;

test.each(ISOLATIONS)("%s: ask waits for the user's yes, and a reviewer reads git", async (_, isolation) => {
  const { world, pi } = await start({ config: { isolation } });
  world.template("careful", "permission:\n  bash: ask");
  const script = await pi.spawn(
    "a",
    [bash("echo $PI_SUBAGENT_CHILD$MALLOC_TRIM_THRESHOLD_; touch yes"), bash("touch no"), "done"],
    {
      agent_type: "careful",
    },
  );
  for (const [file, confirmed] of [
    ["yes", true],
    ["no", false],
  ]) {
    const { id } = await pi.event(({ method, message }) => method === "confirm" && message.includes(`touch ${file}`));
    expect(existsSync(join(world.project, file))).toBe(false);
    pi.write({ type: "extension_ui_response", id, confirmed });
  }
  await world.acknowledged("a");
  expect(lastText(await world.request(script, 1)).trim()).toBe("1");
  expect(lastText(await world.request(script, 2))).toContain("The user did not allow");
  expect(["yes", "no"].filter((file) => existsSync(join(world.project, file)))).toEqual(["yes"]);

  world.write("a.txt", "old\n");
  const commit = "git init -q && git add a.txt && git -c user.name=t -c user.email=t@example.com commit -qm first";
  await world.run("sh", ["-c", commit]);
  world.write("a.txt", "new\n");
  const git = (args) => call("git_read", args);
  const replies = [git({ command: "diff" }), git({ command: "log" }), git({ command: "diff", revision: "--output=x" })];
  const first = await pi.finish("r", { agent_type: "reviewer" }, replies);
  expect(first.tools.toSorted()).toEqual(["find", "git_read", "grep", "ls", "read"]);
  expect(textOf(await world.request(first.script, 3))).toMatch(/leaves out:\nyes.*-old\n\+new.* first.*not options/s);
  expect(existsSync(join(world.project, "x"))).toBe(false);
});

test.each(["process", "shared"])("slow: %s: other tools' rules on single calls are enforced", async (isolation) => {
  const { world, pi } = await start({ config: { isolation } });
  world.write("a.txt", "inside");
  if (isolation === "shared") await pi.spawn("keeps-the-worker", [{ hold: gate() }]);
  const read = (path) => call("read", { path });
  for (const [name, head, replies, refusal] of [
    [
      "inside",
      "permission: {external_directory: deny}",
      [read("a.txt"), read(world.write("../b", "x"))],
      /stay inside/,
    ],
    ["loop", "permission: {doom_loop: deny}", [read("a.txt"), read("a.txt"), read("a.txt")], /repeating one call/],
    ["budget", "toolBudget: {hard: 1}", [read("a.txt"), read("./a.txt")], /used all 1 tool calls/],
    ["timeout", "toolTimeoutMs: 200", [read("a.txt"), bash("sleep 600")], /timed out/],
  ]) {
    world.template(name, head);
    const { script } = await pi.finish(name, { agent_type: name }, replies);
    const lastTwo = [replies.length - 1, replies.length].map(async (nth) => lastText(await world.request(script, nth)));
    expect(await Promise.all(lastTwo)).toEqual(["inside", expect.stringMatching(refusal)]);
  }
});
