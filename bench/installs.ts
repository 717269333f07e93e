// How soon a worktree can run a project's tests: with what `offshoot init` proposes, and with a clean install.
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

async function measure(
  kind: InstallProject,
  home: ScratchHome,
  requests: ModelRequest[],
  isCleanFirst: boolean,
): Promise<Readings> {
  const { project, env } = home;
  Object.assign(env, installerVariables());
  const shell = async (script: string): Promise<string> =>
    (await promisify(execFile)("sh", ["-ec", script], { cwd: project, env: { ...env, OFFSHOOT } })).stdout;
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
  const pair = [clean, () => ready(kind, home, requests)];
  for (const take of isCleanFirst ? pair : pair.reverse()) {
    Object.assign(readings, await take());
    await shell("sync");
  }
  return readings;
}

async function ready(kind: InstallProject, home: ScratchHome, requests: ModelRequest[]): Promise<Readings> {
  const { root, agentDir } = home;
  // The set-up ends by noting the time, and what it and the supervisor have used.
  const [file = ""] = globSync(join(agentDir, "offshoot/projects/*.json"));
  const saved = JSON.parse(readFileSync(file, "utf8")) as { setup: string };
  const log = join(agentDir, "offshoot/supervisor.log");
  const supervisor = `$(grep 'supervisor started' '${log}' | tail -n 1 | cut -d ']' -f 1 | tr -d '[')`;
  const note = `{ date +%s%3N; cat /proc/$$/stat /proc/${supervisor}/stat; } > "$HOME/.cache/ready"`;
  const setup = [saved.setup, kind.build, note].filter(Boolean).join(" && ");
  writeFileSync(file, JSON.stringify({ ...saved, setup }));
  new Parent(home, REPOSITORY).prompt("Start a worker.");
  // Its check passes too, and nothing of it runs into the next measurement.
  const result = () =>
    requests.flatMap(({ messages }) => messages).find(({ text }) => text.startsWith("<agent_result"));
  for (const end = performance.now() + LIMIT_MS; !result() && performance.now() < end; ) await sleep(POLL_MS);
  if (!result()?.text.includes("passed (exit code 0)")) throw new Error(result()?.text ?? "out of time");
  const [readyAt, ...stats] = readFileSync(join(root, ".cache/ready"), "utf8").trim().split("\n");
  const calledAt = performance.timeOrigin + (requests[0]?.answeredAt ?? Number.NaN);
  return { [`${kind.name}Ready`]: Number(readyAt) - calledAt, [`${kind.name}ReadyCpu`]: cpuMs(stats) };
}

function replyTo({ messages }: ModelRequest): Reply {
  if (messages.at(-1)?.text !== "Start a worker.") return { text: "Done." };
  return { calls: [{ name: "spawn_agent", args: { task_name: "change", agent_type: "worker", message: "Look." } }] };
}

export const INSTALLS: Measure[] = INSTALL_PROJECTS.map((kind) => {
  // The two take turns at going first, so that a drift in the machine's load favours neither.
  let isCleanFirst = false;
  return {
    name: `install-${kind.name}`,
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
