// How soon a worker, and a check, can run a project's tests: with what `offshoot init` proposes, and with a clean install.
import { execFile } from "node:child_process";
import { globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { REPOSITORY, type ScratchHome } from "../scripts/scratch-home.ts";
import type { ModelRequest, Reply } from "../scripts/scripted-model.ts";
import type { Measure, Readings } from "./figures.ts";
import { INSTALL_PROJECTS, type InstallProject } from "./install-projects.ts";
import { Parent } from "./parent.ts";
import { untilOnlyParent } from "./processes.ts";
import { inHome } from "./trial.ts";

const OFFSHOOT = join(REPOSITORY, "target/release/offshoot");
const LIMIT_MS = 600_000;
const POLL_MS = 200;
const MS_PER_TICK = 10;

/** The installers keep the caches and settings of the real home. */
function installerVariables(): Record<string, string | undefined> {
  const defaults = {
    npm_config_cache: ".npm",
    npm_config_userconfig: ".npmrc",
    PIP_CACHE_DIR: ".cache/pip",
    PYENV_ROOT: ".pyenv",
    CARGO_HOME: ".cargo",
    RUSTUP_HOME: ".rustup",
  };
  const own = Object.entries(process.env).filter(([name]) =>
    /^(PIP_|CARGO_HOME|RUSTUP_|PYENV_)|CERT|_PROXY$/i.test(name),
  );
  return Object.fromEntries([...Object.entries(defaults).map(([name, path]) => [name, join(homedir(), path)]), ...own]);
}

/** Of the processes whose `/proc/<pid>/stat` these lines are, with the children that they have waited for. */
function cpuMs(stats: string[]): number {
  const ticks = stats.flatMap((stat) => stat.slice(stat.lastIndexOf(")")).split(" ").slice(12, 16));
  return ticks.reduce((sum, count) => sum + Number(count), 0) * MS_PER_TICK;
}

async function run({ project, env }: ScratchHome, script: string): Promise<string> {
  return (await promisify(execFile)("sh", ["-ec", script], { cwd: project, env: { ...env, OFFSHOOT } })).stdout;
}

async function measure(
  kind: InstallProject,
  home: ScratchHome,
  requests: ModelRequest[],
  isCleanFirst: boolean,
): Promise<Readings> {
  const { project, env } = home;
  Object.assign(env, installerVariables());
  const shell = (script: string): Promise<string> => run(home, script);
  for (const [path, content] of Object.entries(kind.files)) {
    mkdirSync(dirname(join(project, path)), { recursive: true });
    writeFileSync(join(project, path), content);
  }
  // The user's own install, which also warms the cache.
  await shell(`${kind.lock ?? ":"}; ${kind.install}; git init -q; git add .
    git -c user.name=B -c user.email=b@example.com commit -qm first; "$OFFSHOOT" init --yes; sync`);

  async function clean(): Promise<Readings> {
    const began = performance.now();
    const stat = await shell(`git worktree add -q ../plain; cd ../plain; (${kind.install}) >&2; cat /proc/$$/stat`);
    return { [`${kind.name}Clean`]: performance.now() - began, [`${kind.name}CleanCpu`]: cpuMs([stat]) };
  }

  const readings: Readings = {};
  const pair = [clean, () => withOffshoot(kind, home, requests)];
  for (const take of isCleanFirst ? pair : pair.reverse()) {
    Object.assign(readings, await take());
    await shell("sync");
  }
  return readings;
}

/** A command that notes the time, and what its shell and the supervisor have used. Only its first run counts. */
function noting({ agentDir }: ScratchHome, name: string): string {
  const log = join(agentDir, "offshoot/supervisor.log");
  const supervisor = `$(grep 'supervisor started' '${log}' | tail -n 1 | cut -d ']' -f 1 | tr -d '[')`;
  return `{ date +%s%3N; cat /proc/$$/stat /proc/${supervisor}/stat; } >> "$HOME/.cache/${name}"`;
}

function noted({ root }: ScratchHome, name: string): { at: number; cpu: number } {
  const [at, ...stats] = readFileSync(join(root, ".cache", name), "utf8").split("\n", 3);
  return { at: Number(at), cpu: cpuMs(stats) };
}

const inTurn = (...commands: (string | undefined)[]): string => commands.filter(Boolean).join(" && ");

async function withOffshoot(kind: InstallProject, home: ScratchHome, requests: ModelRequest[]): Promise<Readings> {
  const [file = ""] = globSync(join(home.agentDir, "offshoot/projects/*.json"));
  const saved = JSON.parse(readFileSync(file, "utf8")) as { setup?: string; check: string };
  writeFileSync(file, JSON.stringify({ ...saved, setup: inTurn(saved.setup, kind.build, noting(home, "ready")) }));
  new Parent(home, REPOSITORY).prompt("Start a worker.");
  const result = () =>
    requests.flatMap(({ messages }) => messages).find(({ text }) => text.startsWith("<agent_result"));
  for (const end = performance.now() + LIMIT_MS; !result() && performance.now() < end; ) await sleep(POLL_MS);
  if (!result()?.text.includes("passed (exit code 0)")) throw new Error(result()?.text ?? "out of time");
  const calledAt = performance.timeOrigin + (requests[0]?.answeredAt ?? Number.NaN);
  const ready = noted(home, "ready");

  // The check gets a new supervisor, so all that one has used counts.
  await untilOnlyParent(home.root);
  writeFileSync(file, JSON.stringify({ ...saved, check: inTurn(kind.build, noting(home, "checking"), saved.check) }));
  await run(home, "sync");
  const askedAt = Date.now();
  await run(home, '"$OFFSHOOT" check change');
  const checking = noted(home, "checking");
  // Nothing of it runs into the next measurement.
  await untilOnlyParent(home.root);
  return {
    [`${kind.name}Ready`]: ready.at - calledAt,
    [`${kind.name}ReadyCpu`]: ready.cpu,
    [`${kind.name}Check`]: checking.at - askedAt,
    [`${kind.name}CheckCpu`]: checking.cpu,
  };
}

function replyTo({ messages, tools }: ModelRequest): Reply {
  if (messages.some(({ role }) => role === "assistant")) return { text: "Done." };
  const spawn = { name: "spawn_agent", args: { task_name: "change", agent_type: "worker", message: "Add notes." } };
  const write = { name: "write", args: { path: "NOTES.md", content: "A line.\n" } };
  return { calls: [tools.includes(spawn.name) ? spawn : write] };
}

export const INSTALLS: Measure[] = INSTALL_PROJECTS.map((kind) => {
  // The two take turns at going first, so that a drift in the machine's load favours neither.
  let isCleanFirst = false;
  return {
    name: `install-${kind.name}`,
    skipsWarmUp: true,
    appliesTo: ({ name }) => name === "offshoot",
    take(contender) {
      const requests: ModelRequest[] = [];
      const respond = (request: ModelRequest): Reply => {
        requests.push(request);
        return replyTo(request);
      };
      isCleanFirst = !isCleanFirst;
      return inHome(contender, respond, (home) => measure(kind, home, requests, isCleanFirst));
    },
  };
});
