import { join } from "node:path";
import { expect, test } from "vitest";
import { fillTemplate } from "../extension/host/expand.ts";
import { REPOSITORY } from "../scripts/scratch-home.ts";
import { start, until } from "./support/index.ts";

const PI_TEMPLATES = join(REPOSITORY, "node_modules/@earendil-works/pi-coding-agent/dist/core/prompt-templates.js");

test("a template is filled as Pi fills it, for every short text of quotes, spaces and backslashes", async () => {
  const { parseCommandArgs, substituteArgs } = await import(PI_TEMPLATES);
  const braced = ["2:-none", "@:-all", "ARGUMENTS:-", "@:0", "@:2", "@:1:2", "@:1:0", "x"].map(
    (inner) => `$\{${inner}}`,
  );
  const template = ["$0", "$1", "$2", "$3", "$@", "$ARGUMENTS", ...braced].join("|");
  let texts = [""];
  for (let length = 0; length < 6; length++) {
    texts = texts.flatMap((text) => ["$1", " ", '"', "'", "\\"].map((next) => text + next));
    const differs = (text) => fillTemplate(template, text) !== substituteArgs(template, parseCommandArgs(text));
    expect(texts.filter(differs)).toEqual([]);
  }
});

test("slow: /subtask sends a template or a skill as Pi itself would, and other text as it is", async () => {
  const prepare = (world) => {
    world.write(join(world.agentDir, "prompts/audit.md"), "---\ndescription: Audit\n---\nAudit $1 for $2.\n");
    world.write(join(world.agentDir, "skills/tidy/SKILL.md"), "---\nname: tidy\ndescription: Tidy\n---\nBe tidy.\n");
  };
  const { world, pi } = await start({ prepare, ownPi: true });
  for (const [turn, command] of ["/audit cart.js", "/skill:tidy", "/etc/hosts"].entries()) {
    const script = world.script("Pi's answer", "The fork's answer");
    const typed = `${command} "${script}"`;
    await pi.say(typed);
    const { text } = (await world.request(script)).messages.at(-1);
    expect(text === typed).toBe(command === "/etc/hosts");
    await pi.say(`/subtask ${typed}`);
    const ofFork = await until(() => world.requests.find((one) => one.script === script && !one.isParent));
    expect(ofFork.messages.at(-1).text.split("Task:\n")[1]).toBe(text);
    // The result would otherwise arrive behind the next command, in the same request.
    await pi.result(undefined, turn);
    await pi.settled();
  }
});
