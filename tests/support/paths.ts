// Releases of Pi differ in what a leading @ means. The guard and the report must agree with the one that runs.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call, start } from "./index.ts";

export async function expectPathsAsPiTakesThem(options, { written, isEscapeRefused }) {
  const { world, pi } = await start(options);
  world.template("homebound", "permission:\n  external_directory: deny");
  const write = (path) => call("write", { path, content: "new\n" });
  const replies = [write("@types/x.d.ts"), write("@../outside.txt"), "Done."];
  const { script } = await pi.finish("a", { agent_type: "homebound" }, replies);
  const answer = (await world.request(script, 2)).messages.at(-1).text;
  expect(answer.includes("must stay inside")).toBe(isEscapeRefused);
  expect(existsSync(join(world.root, "outside.txt"))).toBe(false);
  expect(existsSync(join(world.project, written))).toBe(true);
  expect(pi.results("a")[0].notes.join("\n")).toContain(` ${written}`);
}
