import { expect, test } from "vitest";
import { start } from "./support/index.ts";

test("agents on the shared worker that meet a rate limit together each wait for another time", async () => {
  const { world, pi } = await start({
    config: { isolation: "shared" },
    settings: { retry: { enabled: true, baseDelayMs: 1000 } },
  });
  const limited = { error: { status: 429, message: "rate limit" } };
  const names = ["a", "b", "c", "d"];
  const calls = names.map((task_name) => ({
    name: "spawn_agent",
    args: { task_name, message: world.script(limited, "through") },
  }));
  await pi.run({ calls });
  for (const name of names) expect((await pi.result(name)).outcome).toBe("completed");
  const delays = [...world.log().matchAll(/Pi retries.* delay_ms=(\d+)/g)].map((match) => Number(match[1]));
  expect(delays).toHaveLength(names.length);
  expect(new Set(delays).size).toBeGreaterThan(1);
  for (const delay of delays) expect(delay).toSatisfy((ms) => ms >= 1000 && ms <= 2000);
});
