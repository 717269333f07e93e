// A pane that the user opens in a tmux that an agent has started.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { PI_SCRIPT, REPOSITORY } from "../scripts/scratch-home.ts";
import { bash, start } from "./support/index.ts";
import { testWith } from "./support/needs.ts";

testWith("tmux -V")("slow: a Pi in that pane has Offshoot, and one that the agent runs itself has not", async () => {
  const { world, pi } = await start({ env: { STY: "1.parents" } });
  const socket = join(world.root, "agents.sock");
  const runPi = (prompt) => `'${process.execPath}' '${PI_SCRIPT}' -e '${REPOSITORY}' -p '${prompt}'`;
  const [agents, users] = [world.script(), world.script()];
  await pi.finish("a", {}, [bash(`tmux -S '${socket}' new -d 'sleep 700'; ${runPi(agents)}`)]);
  expect((await world.request(agents)).tools).not.toContain("spawn_agent");

  const inherited = join(world.root, "inherited");
  await world.run("tmux", ["-S", socket, "new", "-d", `env > '${inherited}'; ${runPi(users)}`]);
  expect((await world.request(users)).tools).toContain("spawn_agent");
  expect(readFileSync(inherited, "utf8")).toContain("OFFSHOOT_CHILD=");
});
