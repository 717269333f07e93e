import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { fetched } from "../support/fetched.ts";
import { bash, expectOnce, gate, start, textOf } from "../support/index.ts";
import { expectPathsAsPiTakesThem } from "../support/paths.ts";

const release = async (version) =>
  join(await fetched("@earendil-works/pi-coding-agent", version), "dist/bundle/cli.js");

let oldest, tooOld;
beforeAll(async () => {
  [oldest, tooOld] = await Promise.all([release("1.9.1"), release("1.6.0")]);
}, 600_000);

test.each(["process", "shared"])("on Pi 1.9.1, an agent's result comes back once: isolation %s", async (isolation) => {
  const { world, pi } = await start({ script: oldest, config: { isolation } });
  const hold = gate();
  const script = await pi.spawn("a", [bash("echo $((6 * 7))"), { text: "Found it.", hold }]);
  expect((await world.request(script, 1)).messages.at(-1).text.trim()).toBe("42");
  const { id, pi: installation } = world.record("a");
  expect(installation.script).toBe(oldest);
  expect(world.children().some(({ agent }) => agent === id)).toBe(isolation === "process");
  hold.open();
  await world.parentSees("Found it.");
  expect(await expectOnce(pi, "a")).toMatchObject({ outcome: "completed" });
  await world.idle();
});

test("on Pi 1.9.1, /subtask forks the conversation", async () => {
  const { world, pi } = await start({ script: oldest });
  await pi.run("Earlier answer.");
  const task = world.script("Fork's answer.");
  await pi.say(`/subtask ${task}`);
  expect(textOf(await world.request(task))).toContain("Earlier answer.");
  const { name } = await pi.result();
  expect(await expectOnce(pi, name)).toMatchObject({ outcome: "completed" });
});

test("on Pi 1.9.1, which drops a leading @, the guard and the report drop it too", async () => {
  await expectPathsAsPiTakesThem({ script: oldest }, { written: "types/x.d.ts", isEscapeRefused: true });
});

test("an older Pi gets one clear message, and no tools or commands", async () => {
  const { pi } = await start({ script: tooOld });
  expect((await pi.run("Hello.")).tools.sort()).toEqual(["bash", "edit", "read", "write"]);
  expect((await pi.send("get_commands")).commands.map(({ name }) => name)).not.toContain("subtask");
  expect(pi.notices).toEqual(["Offshoot needs Pi 1.8.0 or newer, and this is 1.6.0. Run `pi update`."]);
  expect(pi.stderr).toBe("");
});
