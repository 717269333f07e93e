// The dialogs of children's extensions, on the real Pi in tmux.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { isMeantForChoices, QUIET_MS } from "../extension/ui/keyboard.ts";
import { bash, gate, textOf, until } from "./support/index.ts";
import { forever, open } from "./support/screens.ts";

test("children's dialogs reach the user one at a time, also from under the Control Tower", async () => {
  const { world, terminal, spawn } = await open();
  const asks = `pi.on("tool_call", async (_event, { ui }) => {
    const answers = [await ui.confirm("Proceed?", "\\x1b]0;x\\x07Sure?"), await ui.select("Which?", ["one two", "one\\ntwo"]), await ui.input("Name?"), await ui.editor("Text?", "pre")];
    return { block: true, reason: JSON.stringify(answers) };
  });`;
  world.template("asks", `extensions: ${world.extension("asks.js", asks)}`);
  world.template(
    "hasty",
    `extensions: ${world.extension("hasty.js", 'pi.on("tool_call", async (_event, { ui }) => void (await ui.confirm("Other?", "")));')}`,
  );
  const [first, second] = [gate(), gate()];
  await spawn(
    { a: [{ ...bash("true"), hold: first }, ...forever()], b: [{ ...bash("true"), hold: second }] },
    { a: { agent_type: "asks" }, b: { agent_type: "hasty" } },
  );
  terminal.enter("/subagents");
  await terminal.sees("Agents · 2 active");
  first.open();
  await terminal.sees(/→ \? a .*needs you/, "m answer");
  terminal.press("m");
  await terminal.sees("a asks: Proceed?", "Sure?");
  second.open();
  expect(await terminal.sees(/\? b .*needs you: Other/)).not.toContain("b asks");
  terminal.press("Enter");
  await terminal.sees("Agents · 2 active");
  await world.cli("stop", "b");
  terminal.press("Escape");
  await terminal.sees("a asks: Which?");
  terminal.press("Down", "Enter");
  for (const [title, text] of [
    ["Name?", "Ada"],
    ["Text?", "fixed"],
  ]) {
    await terminal.sees(`needs you: ${title}`);
    terminal.press("M-a");
    await terminal.sees(`a asks: ${title}`);
    terminal.enter(text);
  }
  await until(() => world.requests.some((request) => textOf(request).includes('[true,"one\\ntwo","Ada","prefixed"]')));
});

test.each(["rail", "off"])(
  'slow: "activity": "%s": a dialog takes no key that is meant for the editor',
  async (activity) => {
    const { world, terminal, spawn } = await open({ config: { activity } });
    const guard = 'pi.on("tool_call", async (_event, { ui }) => ({ block: !(await ui.confirm("Delete?", "")) }));';
    world.template("guarded", `extensions: ${world.extension("guard.js", guard)}`);
    const hold = gate();
    await spawn({ a: [{ ...bash("touch allowed"), hold }] }, { a: { agent_type: "guarded" } });
    const staysShut = async () => {
      await sleep(QUIET_MS + 500);
      expect(terminal.screen()).not.toContain("a asks");
    };

    terminal.type("half a thou");
    hold.open();
    await terminal.sees("alt+a to answer");
    await staysShut();
    terminal.type("ght\r");
    await world.parentSees("half a thought");

    // It has opened by itself, and the user types without looking. j and k would move its selection.
    await terminal.sees("a asks: Delete?");
    terminal.type("just kidding\r");
    await world.parentSees("just kidding");
    await terminal.sees("a asks: Delete?");
    terminal.enter("pasted");
    await world.parentSees("pasted");

    terminal.enter("/model");
    await terminal.sees("other");
    await staysShut();
    terminal.press("Escape");
    await terminal.loses("other");
    terminal.type("my draft");
    expect([existsSync(join(world.project, "allowed")), world.record("a").runs[0].end]).toEqual([false, null]);
    terminal.press("M-a");
    await terminal.sees("a asks: Delete?");
    terminal.press("j", "k", "Enter");
    await terminal.sees(/─\nmy draft/, "✓ a completed");
    expect(existsSync(join(world.project, "allowed"))).toBe(true);
  },
);

test("an Enter that was on its way when a dialog opened by itself does not answer it", () => {
  expect([50, 5000].map((shownForMs) => isMeantForChoices("\r", shownForMs))).toEqual([false, true]);
});
