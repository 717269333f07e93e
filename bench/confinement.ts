// What confinement adds to each command of a worker.
import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { PI_SCRIPT, REPOSITORY } from "../scripts/scratch-home.ts";
import type { ModelRequest, Reply } from "../scripts/scripted-model.ts";
import type { Contender } from "./contenders.ts";
import { gap } from "./dialogue.ts";
import type { Measure } from "./figures.ts";
import { median } from "./screens.ts";
import { inHome } from "./trial.ts";

const COMMANDS = 41;
const SCRIPT = `git init -q; git -c user.name=B -c user.email=b@example.com commit -q --allow-empty -m first
  "$OFFSHOOT" run -w "Run commands." < /dev/null`;

/** The median time from the model's call of `echo` to its next request. */
function commandTime(contender: Contender, confine: boolean): Promise<number> {
  const requests: ModelRequest[] = [];
  const respond = (request: ModelRequest): Reply => {
    requests.push(request);
    const answer = request.messages.at(-1);
    if (answer?.role === "tool" && answer.text !== `confined: ${confine ? "1" : ""}\n`) return { text: answer.text };
    const command = 'echo "confined: $OFFSHOOT_CONFINED"';
    return requests.length > COMMANDS ? { text: "Done." } : { calls: [{ name: "bash", args: { command } }] };
  };
  return inHome(contender, respond, async ({ agentDir, project, env }) => {
    mkdirSync(join(agentDir, "offshoot"), { recursive: true });
    writeFileSync(join(agentDir, "offshoot/config.json"), JSON.stringify({ confine }));
    const programs = { OFFSHOOT: join(REPOSITORY, "target/release/offshoot"), PI_SUBAGENT_PI_BIN: PI_SCRIPT };
    const { stdout } = await promisify(execFile)("sh", ["-ec", SCRIPT], { cwd: project, env: { ...env, ...programs } });
    if (requests.length <= COMMANDS) throw new Error(`a command did not run as it should: ${stdout}`);
    return median(requests.slice(1).map((next, before) => gap(requests[before] ?? next, next)));
  });
}

export const CONFINEMENT: Measure = {
  name: "confinement",
  appliesTo: ({ name }) => name === "offshoot",
  async take(contender) {
    const freeCommand = await commandTime(contender, false);
    const confinedCommand = await commandTime(contender, true);
    return { freeCommand, confinement: confinedCommand - freeCommand };
  },
};
