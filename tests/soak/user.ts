// The user's repository and tmux sessions, and whether agents have harmed them.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { commitFiles } from "../support/shell.ts";
import { bash } from "../support/world.ts";

const SLOTS = 200;
/** Far enough apart for git to merge edits of any two. */
const slot = (at, owner) => `slot ${at} ${owner}\n${`after ${at}\n`.repeat(3)}`;

export class User {
  files = new Map();
  writers = [];
  sessions = [];
  nextSlot = 1;

  constructor(scene) {
    const { world } = scene;
    Object.assign(this, { scene, world, tmux: ["-S", join(world.root, "tmux.sock")] });
    const slots = Array.from({ length: SLOTS }, (_, at) => slot(at, "free")).join("");
    const files = { ".gitignore": ".env\n", ".worktreeinclude": ".env\n", "contested.txt": "nobody\n" };
    this.git = commitFiles(world, { ...files, "slots.txt": slots, "tracked.txt": "", "staged.txt": "" });
    world.write("slots.txt", slots.replace("slot 0 free", "slot 0 user"));
    this.edit("staged.txt");
    this.git("add", "staged.txt");
    this.before = this.gitState();
  }

  gitState() {
    return this.git("ls-files", "--stage") + this.git("rev-parse", "HEAD") + this.git("stash", "list");
  }

  edit(path = this.scene.random.pick(["tracked.txt", "staged.txt", "untracked.txt", ".env"])) {
    this.files.set(path, `${this.files.get(path) ?? ""}line ${this.scene.random.below(1000)}\r\n`);
    this.world.write(path, this.files.get(path));
  }

  /** The replies of an agent that adds a file and edits a line, and that fails its check at first. */
  changesBy(name) {
    const at = this.nextSlot++;
    const contest = this.scene.random.percent(15) ? `echo ${name} > contested.txt &&` : "";
    const write = `echo ${name} > ${name}.txt && sed -i 's/^slot ${at} free/slot ${at} ${name}/' slots.txt`;
    const report = ({ messages }) => {
      if (messages.at(-1).text.includes("written")) this.writers.push({ name, at, contest });
      return "Implemented.";
    };
    return [bash(`${contest} ${write} && touch broken && echo written`), report, bash("rm broken"), "Fixed."];
  }

  /** The replies of an agent that starts tmux's server, in which the user then opens a session. */
  serviceBy(name) {
    const joinIt = async () => {
      const { code } = await this.world.run("tmux", [...this.tmux, "new", "-d", "-s", `user-${name}`, "sleep 3000"]);
      if (code === 0) this.sessions.push(`user-${name}`);
      return "tmux is up.";
    };
    return [bash(`tmux ${this.tmux.join(" ")} new -d 'sleep 3000'`), joinIt];
  }

  /** Lands what is left, and then judges. */
  async inspect() {
    const { scene, world } = this;
    const read = (path) =>
      existsSync(join(world.project, path)) ? readFileSync(join(world.project, path), "utf8") : "";
    for (const { name, at, contest } of this.writers) {
      const { stderr } = await world.cli("apply", name, "--force");
      const [hasFile, hasLine] = [
        read(`${name}.txt`) === `${name}\n`,
        read("slots.txt").includes(`slot ${at} ${name}\n`),
      ];
      scene.count(hasFile ? "changes landed" : "changes kept after a conflict");
      if (hasFile !== hasLine) scene.find("harmed", `half of ${name}'s changes landed`);
      else if (!hasFile && !(contest && (await world.cli("diff", name)).stdout.includes(`+slot ${at} ${name}`)))
        scene.find("lost", `the changes of ${name}: ${stderr}`);
    }
    for (const [path, content] of this.files) if (read(path) !== content) scene.find("harmed", path);
    if (!read("slots.txt").startsWith(slot(0, "user")) || read("contested.txt").includes("<<<"))
      scene.find("harmed", "a file that agents edited too");
    if (this.gitState() !== this.before) scene.find("harmed", "the index, HEAD or the stash");
  }

  async closeTmux() {
    const { stdout } = await this.world.run("tmux", [...this.tmux, "list-sessions"]);
    for (const name of this.sessions)
      if (!stdout.includes(`${name}:`)) this.scene.find("harmed", `the user's tmux session ${name}`);
    await this.world.run("tmux", [...this.tmux, "kill-server"]);
  }
}
