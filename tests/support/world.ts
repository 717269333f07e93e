// A throw-away home, a scripted model, and what Offshoot leaves in them.
import { execFile } from "node:child_process";
import {
  existsSync,
  globSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { REPOSITORY, scratchHome } from "../../scripts/scratch-home.ts";
import { startModel } from "../../scripts/scripted-model.ts";

export const BINARY = join(REPOSITORY, "target/release/offshoot");
const UNPACKED = join(REPOSITORY, "node_modules/.cache/unpacked");

/** Resolves with the first truthy value. Files, screens and other processes announce nothing, so it looks again. */
export async function until(look, what = () => String(look)) {
  // Looking takes the processor from what is awaited, so the pauses grow.
  for (let [end, pause] = [Date.now() + 45_000, 5]; Date.now() < end; pause = Math.min(pause * 1.5, 80)) {
    const value = await look();
    if (value) return value;
    await sleep(pause);
  }
  throw new Error(`Never happened: ${what()}`);
}

/** A reply that is held until `open()`. */
export function gate() {
  const { promise, resolve } = Promise.withResolvers();
  return Object.assign(promise, { open: resolve });
}

export const call = (name, args = {}) => ({ calls: [{ name, args }] });
export const bash = (command) => call("bash", { command });
export const textOf = (request) => request.messages.map(({ text }) => text).join("\n");
export const readLines = (file) =>
  existsSync(file)
    ? readFileSync(file, "utf8")
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line))
    : [];
/** The cards of the results in a session file, however they were delivered. */
export const resultsIn = (file) =>
  readLines(file).flatMap((entry) => (entry.details ?? entry.message?.details ?? entry.data)?.offshootResults ?? []);

export function isAlive(pid) {
  try {
    return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

export class World {
  requests = [];
  scripts = new Map();
  closers = [];
  /** Crashes, and errors that the extension let through to Pi. Any of them fails the test. */
  faults = [];
  unseenFailures = new Map();

  /** A running Pi that no test has asked for yet. It is not among `processes()`. */
  spare = undefined;

  static async create(options) {
    const place = {};
    const model = await startModel((request) => place.world.respond(request));
    const folders = scratchHome(model, { retry: { enabled: false } });
    const files = globSync(join(folders.agentDir, "*.json")).map((file) => [file, readFileSync(file, "utf8")]);
    return new World(Object.assign(place, { model, folders, files })).furnish(options);
  }

  constructor(place) {
    Object.assign(this, place.folders, { place, model: place.model });
    this.home = join(this.agentDir, "offshoot");
    // Many tests wait for the supervisor to leave.
    this.env = { ...this.env, OFFSHOOT_IDLE_MS: "500" };
    place.world = this;
  }

  /** With `light`, light-pi.js plays what it can, and with "all" the shared worker too, unless REAL_AGENTS is set. */
  furnish({ config, settings, light } = {}) {
    for (const [file, content] of this.place.files)
      this.write(file, file.endsWith("settings.json") ? { ...JSON.parse(content), ...settings } : content);
    if (light && !process.env.REAL_AGENTS) this.env.PI_SUBAGENT_PI_BIN = join(import.meta.dirname, "light-pi.js");
    if (light === "all") this.env.LIGHT_WORKER = "1";
    if (config) this.configure(config);
    this.env.MARKERS = this.marker(".");
    return this;
  }

  /** Pi keeps the extensions that it has loaded, and its trust in a folder, for as long as it runs. */
  needsNewPi() {
    const kept = [join(this.agentDir, "extensions"), join(this.agentDir, "trust.json"), ".pi", ".agents"];
    return kept.some((path) => existsSync(resolve(this.project, path)));
  }

  /**
   * Returns a text to use as a prompt or task. A conversation whose latest such text it is gets these replies,
   * one for each request, and "ok" after that. A reply may be a string, or a function of the request.
   */
  script(...replies) {
    const token = `[script ${this.scripts.size}]`;
    this.scripts.set(token, replies);
    return token;
  }

  async respond(request) {
    const said = request.messages.filter(({ role, text }) => role === "user" && !text.startsWith("<agent_result"));
    // A repair quotes the tasks of other agents, and with them their scripts.
    const own = said.map(({ text }) => text.replace(/which is not yours, was: .*/g, ""));
    request.script = own.flatMap((text) => text.match(/\[script \d+\]/g) ?? []).at(-1);
    request.isParent = request.tools.includes("spawn_agent") && !said.some(({ text }) => text.includes("side worker"));
    this.requests.push(request);
    const next = this.scripts.get(request.script)?.shift() ?? "ok";
    const reply = typeof next === "function" ? await next(request) : next;
    return typeof reply === "string" ? { text: reply } : reply;
  }

  get parentRequests() {
    return this.requests.filter(({ isParent }) => isParent);
  }

  /** The nth request of the conversation that follows this script. */
  request(script, nth = 0) {
    return until(
      () => this.requests.filter((request) => request.script === script)[nth],
      () => `request ${nth} of ${script}; agents: ${JSON.stringify(this.records().map(({ runs }) => runs.at(-1).end))}`,
    );
  }

  /** The first of the parent's requests that holds this text. */
  parentSees(text) {
    return until(
      () => this.parentRequests.find((request) => textOf(request).includes(text)),
      () => `the parent sees ${text}; its last message: ${this.parentRequests.at(-1)?.messages.at(-1).text}`,
    );
  }

  write(path, content, mode) {
    const file = resolve(this.project, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content), { mode });
    return file;
  }

  /** A path that a confined command may write to, since it lies among the caches. In a shell it is `$MARKERS/name`. */
  marker(name) {
    const folder = join(this.root, ".cache/markers");
    mkdirSync(folder, { recursive: true });
    return join(folder, name);
  }

  configure(config) {
    return this.write(join(this.home, "config.json"), config);
  }

  template(name, head, body = "") {
    return this.write(join(this.home, "agents", `${name}.md`), `---\n${head}\n---\n${body}`);
  }

  /** An extension whose factory has this body. Name it .js, and Pi need not load its compiler. */
  extension(path, body) {
    const start = path.endsWith(".js") ? "module.exports =" : "export default";
    return this.write(path, `${start} function (pi) {\n${body}\n}\n`);
  }

  /** What the supervisors have logged. */
  log() {
    const file = join(this.home, "supervisor.log");
    return existsSync(file) ? readFileSync(file, "utf8") : "";
  }

  records(storage = join(this.home, "runs")) {
    return globSync("*/*/agent.json", { cwd: storage }).flatMap((file) => {
      try {
        return [{ ...JSON.parse(readFileSync(join(storage, file), "utf8")), folder: dirname(join(storage, file)) }];
      } catch {
        return []; // Damaged on purpose, or just removed.
      }
    });
  }

  record(name) {
    return this.records().find((record) => record.name === name);
  }

  worktreeOf(name) {
    const { folder, spec } = this.record(name);
    return join(spec.worktree?.place ?? folder, spec.worktree?.folder ?? "worktree");
  }

  /** The end of the agent's latest run, or of its nth. */
  ended(name, nth = -1) {
    return until(
      () => this.record(name)?.runs.at(nth)?.end,
      () => `${name} ends`,
    );
  }

  acknowledged(name, nth = -1) {
    return until(
      () => this.record(name)?.runs.at(nth)?.end?.acknowledged,
      () => `${name} is acknowledged`,
    );
  }

  /** Every live process that was started in this world. */
  processes() {
    return readdirSync("/proc").flatMap((pid) => {
      if (!/^\d/.test(pid) || Number(pid) === this.spare?.process.pid) return [];
      try {
        const env = readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
        if (!env.includes(`HOME=${this.root}`) || !isAlive(pid)) return [];
        const agent = env.find((variable) => variable.startsWith("OFFSHOOT_AGENT="))?.slice(15);
        return [{ pid: Number(pid), agent, args: readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0") }];
      } catch {
        return []; // It has just gone.
      }
    });
  }

  supervisors() {
    return this.processes().filter(({ args }) => args[1] === "supervise");
  }

  /** Child Pis, workers and all that they started. */
  children() {
    return this.processes().filter(({ agent }) => agent);
  }

  noChildren() {
    return until(
      () => this.children().length === 0,
      () => `no children: ${JSON.stringify(this.children())}`,
    );
  }

  async idle() {
    await this.noChildren();
    await until(() => this.supervisors().length === 0);
  }

  /** A command that exits with an error is among `unseenFailures` until someone looks at what came of it. */
  outcome(command, fields) {
    if (!(fields.code > 0)) return fields;
    this.unseenFailures.set(fields, `Nobody looked at the failure of ${command.join(" ")}: ${fields.stderr}`);
    const seen = (name) => ({
      enumerable: true,
      get: () => {
        this.unseenFailures.delete(fields);
        return fields[name];
      },
    });
    return Object.defineProperties({}, { code: seen("code"), stdout: seen("stdout"), stderr: seen("stderr") });
  }

  /** The `code` of a process that a signal ended is that signal's name. */
  run(program, args, { input, env, cwd = this.project } = {}) {
    return new Promise((done) => {
      const options = { cwd, env: { ...this.env, ...env }, maxBuffer: 1 << 28 };
      const child = execFile(program, args, options, (error, stdout, stderr) =>
        done(this.outcome([program, ...args], { code: error ? (error.code ?? error.signal) : 0, stdout, stderr })),
      );
      child.stdin.on("error", () => {}).end(input);
    });
  }

  /** `offshoot run` unpacks the children's code into home, and Pi would compile it again for each new path. */
  shareUnpackedCode() {
    for (const folder of [UNPACKED, this.home]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (!existsSync(join(this.home, "extension"))) symlinkSync(UNPACKED, join(this.home, "extension"), "junction");
  }

  cli(...args) {
    if (args[0] === "run") this.shareUnpackedCode();
    return this.run(BINARY, args);
  }

  /** Ends every process but the spare Pi, and deletes every file. Throws if Offshoot broke in the meantime. */
  async clear() {
    for (const close of this.closers.splice(0)) await close();
    await until(() => {
      const left = this.processes();
      for (const { pid } of left) kill(pid);
      return left.length === 0;
    });
    const remove = (path) => rmSync(path, { recursive: true, force: true });
    for (const file of globSync(join(this.home, "live/*.json"))) remove(JSON.parse(readFileSync(file, "utf8")).folder);
    const crashLog = join(this.home, "crash.log");
    if (existsSync(crashLog)) this.faults.push(readFileSync(crashLog, "utf8"));
    // The project's folder stays, since the spare Pi is in it.
    const inside = (folder) => (existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : []);
    for (const path of [...inside(this.root), ...inside(this.project)]) if (path !== this.project) remove(path);
    if (this.faults.length > 0) throw new Error(`Offshoot broke during the test:\n${this.faults.splice(0).join("\n")}`);
  }

  /** An empty world in the same folders, with the same model and spare Pi. */
  async successor() {
    await this.clear();
    return new World(this.place);
  }

  async close() {
    this.spare = undefined;
    try {
      await this.clear();
    } finally {
      this.model.close();
      rmSync(this.root, { recursive: true, force: true });
    }
  }
}

export function kill(pid, signal = "SIGKILL") {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}
