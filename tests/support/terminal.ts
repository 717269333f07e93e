// A real Pi in a real terminal: a tmux server of its own.
import { execFileSync } from "node:child_process";
import { globSync } from "node:fs";
import { join } from "node:path";
import { PI_SCRIPT, REPOSITORY } from "../../scripts/scratch-home.ts";
import { need } from "./needs.ts";
import { isAlive, until } from "./world.ts";

export class Terminal {
  id = "%0";

  static async start(world, { args = [], env = {}, columns = 80, rows = 24, command, ready = /\(auto\)|main/ } = {}) {
    need("tmux");
    const terminal = new Terminal();
    terminal.world = world;
    const config = world.write(
      join(world.root, "tmux.conf"),
      "set -g status off\nset -g remain-on-exit on\nset -s escape-time 0\nset -g extended-keys on\n",
    );
    const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
    const pi = command ?? [process.execPath, PI_SCRIPT, "-e", REPOSITORY, ...args];
    terminal.tmux(
      "-f",
      config,
      "new-session",
      "-d",
      "-x",
      `${columns}`,
      "-y",
      `${rows}`,
      "-c",
      world.project,
      "env",
      ...variables,
      ...pi,
    );
    await terminal.sees(ready);
    return terminal;
  }

  tmux(...args) {
    const socket = join(this.world.root, "tmux.sock");
    return execFileSync("tmux", ["-u", "-S", socket, ...args], { env: this.world.env, encoding: "utf8" });
  }

  /** A server that is still ending would take the next terminal with it. */
  async close() {
    const server = Number(this.tmux("display-message", "-p", "#{pid}"));
    this.tmux("kill-server");
    await until(() => !isAlive(server));
  }

  /** Another pane of the same tmux. */
  pane(id) {
    return Object.assign(new Terminal(), this, { id });
  }

  screen(pane = this.id, ...flags) {
    return this.tmux("capture-pane", "-p", "-t", pane, ...flags);
  }

  /** Resolves with the screen once it shows all of these. */
  sees(...wanted) {
    const shows = (screen) =>
      wanted.every((one) => (typeof one === "string" ? screen.includes(one) : one.test(screen)));
    return this.when(shows, wanted.join(" and "));
  }

  loses(text) {
    return this.when((screen) => !screen.includes(text), `no ${text}`);
  }

  when(holds, what = String(holds)) {
    const look = () => {
      const screen = this.screen();
      // A Pi that is still starting leaves what was entered in its editor.
      if (screen.includes("Startup is still in progress") && screen.includes(`─\n${this.entered}`)) this.press("Enter");
      return holds(screen) && screen;
    };
    return until(look, () => `${what} on\n${this.screen()}`);
  }

  /** By tmux's names for them. */
  press(...keys) {
    this.tmux("send-keys", "-t", this.id, ...keys);
  }

  type(text) {
    this.press("-l", "--", text);
  }

  /** Pasted, as that opens no completion menu to take the Enter. */
  enter(text) {
    this.entered = text.slice(0, 20);
    this.tmux("load-buffer", this.world.write(join(this.world.root, "paste.txt"), text));
    this.tmux("paste-buffer", "-p", "-r", "-d", "-t", this.id);
    this.press("Enter");
  }

  /** One run, whose model gives these replies and then says that it is done. */
  async run(...replies) {
    const done = `(turn ${this.world.scripts.size} over)`;
    this.enter(this.world.script(...replies, done));
    await this.sees(done);
    await this.loses("Working");
  }

  resize(columns, rows) {
    this.tmux("resize-window", "-x", `${columns}`, "-y", `${rows}`);
  }

  isRunning() {
    return this.tmux("display", "-p", "-t", "%0", "#{pane_dead}").trim() === "0";
  }

  /** Oldest first. */
  sessionFiles() {
    return globSync(join(this.world.agentDir, "sessions/*/*.jsonl")).sort();
  }
}
