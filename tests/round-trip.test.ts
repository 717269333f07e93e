// The main job, on a real Pi, with the supervisor's real idle time. `npm run test:quick` runs it.
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, expectOnce, gate, start } from "./support/index.ts";

test("an agent runs real tools, and its answer starts a turn in the idle parent", async () => {
  const { world, pi } = await start({ ownPi: true, env: { OFFSHOOT_IDLE_MS: undefined } });
  const hold = gate();
  await pi.spawn("/team/scout", [bash("echo made > made.txt"), { text: "Found it.", hold }]);
  expect(pi.receipt).toMatch(/^Started team\/scout \(id \w{6}, scripted\/main\)/);
  hold.open();
  const request = await world.parentSees("Found it.");
  expect(request.messages.at(-1).text).toMatch(
    /^<agent_result name="team\/scout" id="\w+" status="completed">\nFound it.\n</,
  );
  expect(readFileSync(join(world.project, "made.txt"), "utf8")).toBe("made\n");
  await expectOnce(pi, "team/scout");
  await world.idle();
  expect(globSync("**/*.jsonl", { cwd: join(world.agentDir, "sessions") })).toHaveLength(1);
  expect(globSync("*", { cwd: join(world.home, "live") })).toEqual([]);
});
