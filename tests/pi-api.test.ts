// What Offshoot takes from Pi, and what it does without.
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseEntries } from "../extension/host/session-file.ts";
import { REPOSITORY } from "../scripts/scratch-home.ts";
import { call, start } from "./support/index.ts";
import { expectPathsAsPiTakesThem } from "./support/paths.ts";

test("a leading @ is part of a file's name, for the guard and in the report", async () => {
  await expectPathsAsPiTakesThem({}, { written: "@types/x.d.ts", isEscapeRefused: false });
});

test("the guard judges the file that Pi finds under another spelling", async () => {
  const { world, pi } = await start();
  world.template("homebound", "permission:\n  external_directory: deny");
  const secret = world.write(join(world.root, "secret.txt"), "the secret");
  await world.run("ln", ["-s", secret, "my link"]);
  const replies = [call("read", { path: "my\u00a0link" }), "Done."];
  const { script } = await pi.finish("a", { agent_type: "homebound" }, replies);
  expect((await world.request(script, 1)).messages.at(-1).text).toContain("must stay inside");
});

test("only one file uses what Pi does not promise to keep, and it imports none of that statically", () => {
  const read = (file) => readFileSync(join(REPOSITORY, file), "utf8");
  const internal = /pi-ai\/compat|parseSessionEntries|preflightResult/;
  const users = globSync("{entry,extension}/**/*.{ts,js}", { cwd: REPOSITORY }).filter((file) =>
    internal.test(read(file)),
  );
  expect(users).toEqual(["extension/child/pi-internals.ts"]);
  expect(read(users[0])).not.toMatch(/^import (?!type )/m);
});

test("a session's broken lines are no entries", () => {
  expect(parseEntries(['{"type":"custom","id":"a"}', "", "null", '{"type":"mess'])).toEqual([
    { type: "custom", id: "a" },
  ]);
});
