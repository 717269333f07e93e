// A real Pi with Offshoot loaded, driven over RPC.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { PI_SCRIPT, REPOSITORY } from "../../scripts/scratch-home.ts";
import { call, resultsIn, until } from "./world.ts";

const CONTROLS = join(import.meta.dirname, "controls.ts");

export class RpcPi {
  events = [];
  stderr = "";
  lastId = 0;

  /** The world's spare Pi in a new session, unless `ownPi`, an option or the world's files need a new process. */
  static async start(world, { env = {}, ...options } = {}) {
    const { spare } = world;
    if (!spare || Object.keys(options).length > 0 || world.needsNewPi()) return RpcPi.launch(world, env, options);
    world.spare = undefined;
    const dropped = Object.fromEntries(Object.keys(spare.env).map((name) => [name, undefined]));
    spare.env = { ...world.env, ...env };
    await spare.say(`/test-env ${JSON.stringify(Object.entries({ ...dropped, ...spare.env }))}`);
    Object.assign(spare, { events: [], stderr: "" });
    await spare.send("new_session");
    await spare.state();
    return spare;
  }

  static async launch(world, env, { args = [], script = PI_SCRIPT, offshoot = ["-e", REPOSITORY], cwd }) {
    const pi = Object.assign(new RpcPi(), { world, env: { ...world.env, ...env } });
    pi.process = spawn(process.execPath, [script, "--mode", "rpc", ...offshoot, "-e", CONTROLS, ...args], {
      cwd: cwd ?? world.project,
      env: pi.env,
    });
    pi.exited = once(pi.process, "exit");
    let rest = "";
    pi.process.stdout.setEncoding("utf8").on("data", (chunk) => {
      const lines = (rest + chunk).split("\n");
      rest = lines.pop();
      for (const line of lines) {
        pi.events.push(JSON.parse(line));
        if (pi.events.at(-1).type === "extension_error") pi.world.faults.push(line);
      }
    });
    pi.process.stderr.on("data", (chunk) => {
      pi.stderr += chunk;
    });
    pi.process.stdin.on("error", () => {});
    await pi.state();
    return pi;
  }

  write(record) {
    this.process.stdin.write(`${JSON.stringify(record)}\n`);
  }

  /** The first matching event from the `from`th on. */
  event(matches, from = 0) {
    return until(
      () => this.events.slice(from).find(matches),
      () => `${matches}\nnotices: ${this.notices.join("\n")}\nstderr: ${this.stderr}`,
    );
  }

  async send(type, fields = {}) {
    const [id, from] = [`r${++this.lastId}`, this.events.length];
    this.write({ id, type, ...fields });
    const response = await this.event((event) => event.type === "response" && event.id === id, from);
    if (!response.success) throw new Error(response.error);
    return response.data;
  }

  async state() {
    const state = await this.send("get_state");
    this.file = state.sessionFile;
    this.sessionId = state.sessionId;
    return state;
  }

  /** Does not wait for the run. Also runs commands. */
  say(message) {
    return this.send("prompt", { message, streamingBehavior: "steer" });
  }

  settled() {
    return until(async () => !(await this.state()).isStreaming);
  }

  /** One run, whose model gives these replies. Returns its first request. */
  async run(...replies) {
    const script = this.world.script(...replies);
    await this.settled();
    await this.say(script);
    const request = await this.world.request(script);
    await this.settled();
    return request;
  }

  /** The outcomes of the tool calls from the `from`th event on. */
  toolResults(from = 0) {
    const ends = this.events.slice(from).filter(({ type }) => type === "tool_execution_end");
    return ends.map(({ result, isError }) => ({ text: result.content[0].text, isError }));
  }

  async tool(name, args) {
    const from = this.events.length;
    await this.run(call(name, args));
    return this.toolResults(from)[0];
  }

  /** Spawns an agent whose model gives these replies, and returns its script. */
  async spawn(name, replies, options = {}) {
    const message = this.world.script(...replies);
    const receipt = await this.tool("spawn_agent", { task_name: name, ...options, message });
    if (receipt.isError) throw new Error(receipt.text);
    this.receipt = receipt.text;
    return message;
  }

  /** Spawns an agent, and returns its first request once its result is in. */
  async finish(name, options = {}, replies = ["done"]) {
    const script = await this.spawn(name, replies, options);
    await this.world.acknowledged(name);
    await this.settled();
    return this.world.request(script);
  }

  /** Without the one that says that agents lack the tests' own extension. */
  get notices() {
    const all = this.events.filter(({ method }) => method === "notify").map(({ message }) => message);
    return all.filter((message) => !message.includes(`extensions: ${CONTROLS}. `));
  }

  notice(pattern) {
    return until(
      () => this.notices.find((message) => message.match(pattern)),
      () => `${pattern} in ${this.notices}`,
    );
  }

  results(name) {
    return resultsIn(this.file).filter((card) => name === undefined || card.name === name);
  }

  async result(name, nth = 0) {
    return until(
      () => this.results(name)[nth],
      () => `result ${nth} of ${name}; ${this.notices} ${this.stderr}`,
    );
  }

  async leaf() {
    return (await this.send("get_entries")).leafId;
  }

  async kill() {
    this.process.kill("SIGKILL");
    await this.exited;
  }

  async quit() {
    this.process.stdin.end();
    await this.exited;
  }

  /** Another Pi on the same session file. */
  reopen(options = {}) {
    return RpcPi.start(this.world, { ...options, args: ["--session", this.file, ...(options.args ?? [])] });
  }
}
