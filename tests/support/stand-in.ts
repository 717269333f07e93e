// A stand-in for a child Pi, for faults that a real one cannot give.
import { join } from "node:path";
import { start } from "./index.ts";

/** A Pi whose children are whatever `standIn` last wrote. */
export const startWithStandIn = (config) =>
  start({ config, prepare: (world) => Object.assign(world.env, standIn(world, {})) });

/** `onPrompt` is JavaScript, with `send`, `answer` and `command` at hand. `atStart` runs before anything is read. */
export function standIn(world, { atStart = "", onPrompt = "answer('fine');" }) {
  const source = `
    import { appendFileSync } from "node:fs";
    import { createInterface } from "node:readline";
    const send = (record) => process.stdout.write(JSON.stringify(record) + "\\n");
    const respond = (data) => send({ type: "response", id: command.id, command: command.type, success: true, data });
    const refuse = (error) => send({ type: "response", id: command.id, command: command.type, success: false, error });
    const begin = () => {
      respond({ disposition: "started" });
      try {
        appendFileSync(process.argv[process.argv.indexOf("--session") + 1], "{}\\n");
      } catch {} // Some tests make it unwritable.
      send({ type: "message_end", message: { role: "user", content: command.message } });
    };
    const answer = (text) => {
      send({ type: "message_end", message: { role: "assistant", stopReason: "stop", content: [{ type: "text", text }] } });
      send({ type: "agent_settled" });
    };
    const flood = async (stream, chunk) => { for (;;) await new Promise((done) => stream.write(chunk, done)); };
    const never = () => new Promise(() => setInterval(() => {}, 1000));
    let command, prompts = 0;
    ${atStart}
    for await (const line of createInterface(process.stdin)) {
      command = JSON.parse(line);
      if (command.type === "get_state") respond({});
      if (command.type === "prompt") { prompts++; ${onPrompt} }
    }`;
  return { PI_SUBAGENT_PI_BIN: world.write(join(world.root, "stand-in.mjs"), source) };
}
