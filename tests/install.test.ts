import { execFileSync } from "node:child_process";
import { once } from "node:events";
import {
  cpSync,
  existsSync,
  globSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { PI_SCRIPT, REPOSITORY } from "../scripts/scratch-home.ts";
import { BINARY, bash, expectOnce, gate, newWorld, RpcPi, until } from "./support/index.ts";

const BUILDS = { timeout: 900_000 };
const PLATFORM_PACKAGE = `pi-offshoot-${process.platform}-${process.arch}`;
const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));
const { version } = readJson(REPOSITORY, "package.json");

const buildDir = mkdtempSync(join(tmpdir(), "offshoot-build-"));
afterAll(() => rmSync(buildDir, { recursive: true, force: true }));

/** Cargo's real homes, and a copy of the dependencies that the checkout has compiled. Offshoot is compiled afresh. */
function withCargo(world) {
  // What is tested is the route. Optimising would take most of its time.
  world.write(join(world.root, ".cargo/config.toml"), "[profile.release.package.offshoot]\nopt-level = 0\n");
  if (!existsSync(join(buildDir, "release"))) execFileSync("cp", ["-a", dirname(BINARY), buildDir]);
  for (const path of globSync(join(buildDir, "release/.fingerprint/offshoot-*"))) rmSync(path, { recursive: true });
  return {
    CARGO_HOME: join(homedir(), ".cargo"),
    RUSTUP_HOME: join(homedir(), ".rustup"),
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => /^(CARGO_|RUST)/.test(name))),
    CARGO_BUILD_BUILD_DIR: buildDir,
    CARGO_NET_OFFLINE: "true",
  };
}

/** A world in which npm can fetch nothing, and whose PATH has no cargo unless that is asked for. */
async function machine({ cargo = false, config } = {}) {
  const world = await newWorld({ config });
  Object.assign(world.env, { npm_config_offline: "true", npm_config_audit: "0", npm_config_update_notifier: "0" });
  if (cargo) return world;
  world.env.PATH = join(world.root, "bin");
  mkdirSync(world.env.PATH);
  for (const program of ["node", "npm", "sh", "bash"]) {
    const path = execFileSync("sh", ["-c", `command -v ${program}`], { encoding: "utf8" }).trim();
    symlinkSync(path, join(world.env.PATH, program));
  }
  return world;
}

async function succeed(world, program, args, options) {
  const { code, stdout, stderr } = await world.run(program, args, options);
  expect(code, `${program} ${args.join(" ")}\n${stdout}${stderr}`).toBe(0);
  return stdout + stderr;
}

const piCommand = (world, args, options) => succeed(world, process.execPath, [PI_SCRIPT, ...args], options);
const startInstalled = (world) => RpcPi.start(world, { offshoot: [] });

/** The working tree, less what git ignores. */
function copyOfSources(folder) {
  const list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
  for (const path of execFileSync("git", list, { cwd: REPOSITORY, encoding: "utf8" }).split("\0"))
    if (path && existsSync(join(REPOSITORY, path))) cpSync(join(REPOSITORY, path), join(folder, path));
  return folder;
}

/** Serves a folder on loopback, and returns its URL. */
async function serve(world, folder) {
  const server = createServer((request, response) => {
    const file = join(folder, new URL(request.url, "http://127.0.0.1").pathname);
    if (existsSync(file)) response.end(readFileSync(file));
    else response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  world.closers.push(() => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

/** An agent runs a real tool and its result comes back once, through this binary. Returns the child processes. */
async function expectMainJob(pi, binary, name = "scout") {
  const { world } = pi;
  const hold = gate();
  const script = await pi.spawn(name, [bash(`echo made > ${name}.txt`), { text: "Found it.", hold }]);
  await world.request(script, 1);
  expect(world.supervisors().map(({ args }) => args[0])).toContain(binary);
  const children = world.children();
  hold.open();
  expect(await expectOnce(pi, name)).toMatchObject({ outcome: "completed" });
  expect(readFileSync(join(world.project, `${name}.txt`), "utf8")).toBe("made\n");
  return children;
}

test.each(["process", "shared"])(
  "the npm pack tarball works without cargo: isolation %s",
  BUILDS,
  async (isolation) => {
    const world = await machine({ config: { isolation } });
    execFileSync("npm", ["pack", "--pack-destination", world.root], { cwd: REPOSITORY, stdio: "pipe" });
    const prefix = join(world.root, "prefix");
    await succeed(world, "npm", ["install", "--prefix", prefix, join(world.root, `pi-offshoot-${version}.tgz`)]);
    expect(globSync("*", { cwd: join(prefix, "node_modules") })).toEqual(["pi-offshoot"]);
    const installed = join(prefix, "node_modules/pi-offshoot");
    await piCommand(world, ["install", installed]);

    const children = await expectMainJob(await startInstalled(world), join(installed, "target/release/offshoot"));
    expect(children.some(({ agent }) => agent === world.record("scout").id)).toBe(isolation === "process");
    const offshoot = join(prefix, "node_modules/.bin/offshoot");
    expect(await succeed(world, offshoot, ["show", "scout"])).toContain("Found it.");
    expect((await world.run(offshoot, ["no-such-verb"])).code).toBe(2);
  },
);

/** Lays out a release, with stand-ins for the other platforms' binaries, and makes it this world's npm registry. */
async function publishRelease(world) {
  const [binaries, release, registry] = ["binaries", "release", "registry"].map((name) => join(world.root, name));
  const workflow = readFileSync(join(REPOSITORY, ".github/workflows/release.yml"), "utf8");
  for (const [, platform, suffix = ""] of workflow.matchAll(/\{ platform: ([\w-]+),.*?(?:suffix: (\S+))? \}/g))
    world.write(join(binaries, platform, `offshoot${suffix}`), "for another platform");
  const own = join(binaries, `${process.platform}-${process.arch}`, "offshoot");
  writeFileSync(own, readFileSync(BINARY));
  await succeed(world, "node", [join(REPOSITORY, "scripts/release.ts"), binaries, release, "https://example.com/o/r"]);

  mkdirSync(registry);
  const url = await serve(world, registry);
  const names = globSync("*", { cwd: release });
  await succeed(world, "npm", ["pack", ...names.map((name) => join(release, name))], { cwd: registry });
  for (const name of names) {
    const manifest = { ...readJson(release, name, "package.json"), dist: { tarball: `${url}/${name}-${version}.tgz` } };
    expect(manifest.repository).toEqual({ type: "git", url: "git+https://example.com/o/r.git" });
    world.write(join(registry, name), { name, "dist-tags": { latest: version }, versions: { [version]: manifest } });
  }
  Object.assign(world.env, { npm_config_registry: url, npm_config_offline: "false" });
}

test("a release installs only this platform's binary, beside a main package without one", async () => {
  const world = await machine();
  await publishRelease(world);
  await piCommand(world, ["install", "npm:pi-offshoot"]);
  const modules = join(world.agentDir, "npm/node_modules");
  expect(globSync("*", { cwd: modules }).sort()).toEqual(["pi-offshoot", PLATFORM_PACKAGE]);
  expect(existsSync(join(modules, "pi-offshoot/target"))).toBe(false);
  expect(Object.values(readJson(modules, "pi-offshoot/package.json").optionalDependencies)).toEqual(
    Array(5).fill(version),
  );
  expect(readJson(REPOSITORY, "package.json").optionalDependencies).toBeUndefined();
  await expectMainJob(await startInstalled(world), join(modules, PLATFORM_PACKAGE, "offshoot"));
  expect(await succeed(world, join(modules, ".bin/offshoot"), ["list"])).toContain("scout");

  rmSync(join(modules, PLATFORM_PACKAGE), { recursive: true });
  const { code, stderr } = await world.run(join(modules, ".bin/offshoot"), ["list"]);
  expect(code).toBe(1);
  const remedy = /Run `npm (.+?)` in (\S+?),/.exec(stderr);
  await succeed(world, "npm", remedy[1].split(" "), { cwd: remedy[2] });
  expect(await succeed(world, join(modules, ".bin/offshoot"), ["list"])).toContain("scout");
});

test("a release that lacks a platform's binary is refused", async () => {
  const world = await machine();
  const { code, stderr } = await world.run("node", [join(REPOSITORY, "scripts/release.ts"), "binaries", "release"]);
  expect(code).toBe(1);
  expect(stderr).toContain("binaries/win32-x64/offshoot.exe");
  expect(existsSync(join(world.project, "release"))).toBe(false);
});

test("pi install builds from a git URL, and an update that wipes the build harms no run", BUILDS, async () => {
  const world = await machine({ cargo: true });
  const source = copyOfSources(join(world.root, "source"));
  const git = (...args) =>
    succeed(world, "git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], { cwd: source });
  const commit = async () => {
    await git("add", "--all");
    await git("commit", "--message", "Change");
    await git("update-server-info");
  };
  await git("init", "--initial-branch", "main");
  await commit();
  mkdirSync(join(world.root, "served/owner"), { recursive: true });
  symlinkSync(join(source, ".git"), join(world.root, "served/owner/offshoot.git"));
  const url = `${await serve(world, join(world.root, "served"))}/owner/offshoot.git`;

  expect(await piCommand(world, ["install", url], { env: withCargo(world) })).toContain("Compiling offshoot");
  const clone = join(world.agentDir, "git/127.0.0.1/owner/offshoot");
  const binary = join(clone, "target/release/offshoot");
  expect(globSync("node_modules/*/package.json", { cwd: clone })).toEqual([]);
  const pi = await startInstalled(world);
  await expectMainJob(pi, binary);

  const holds = { during: gate(), after: gate() };
  for (const [name, hold] of Object.entries(holds))
    await world.request(await pi.spawn(name, [{ ...bash("true"), hold }, "Survived."]));
  world.write(join(source, "NEWS"), "A new commit.");
  await commit();
  // The update's cargo waits, so that one run ends while there is no binary at all.
  const cargo = execFileSync("sh", ["-c", "command -v cargo"], { encoding: "utf8" }).trim();
  const wait = `#!/bin/sh\nuntil [ -e "$HOME/build" ]; do sleep 0.05; done\nexec "${cargo}" "$@"\n`;
  const PATH = `${dirname(world.write(join(world.root, "held/cargo"), wait, 0o755))}:${world.env.PATH}`;
  const update = piCommand(world, ["update", "--extensions"], {
    env: { ...withCargo(world), PATH, PI_OFFLINE: undefined },
  });
  await Promise.race([update, until(() => !existsSync(binary))]);
  holds.during.open();
  expect(await expectOnce(pi, "during")).toMatchObject({ outcome: "completed" });
  expect(existsSync(binary)).toBe(false);
  world.write(join(world.root, "build"), "");
  expect(await update).toContain("Compiling offshoot");
  expect(existsSync(join(clone, "NEWS"))).toBe(true);

  expect(await succeed(world, binary, ["list"])).toMatch(/after.*running|running.*after/);
  holds.after.open();
  expect(await expectOnce(pi, "after")).toMatchObject({ outcome: "completed" });
  await world.idle();
  await expectMainJob(pi, binary, "later");
});

test("pi install . uses the checkout in place, and cargo install gives a command for it", BUILDS, async () => {
  const world = await machine({ cargo: true });
  await piCommand(world, ["install", "."], { cwd: REPOSITORY });
  await expectMainJob(await startInstalled(world), BINARY);

  const [cwd, root] = [copyOfSources(join(world.root, "source")), join(world.root, "cargo")];
  await succeed(world, "cargo", ["install", "--locked", "--path", ".", "--root", root], { cwd, env: withCargo(world) });
  expect(await succeed(world, join(root, "bin/offshoot"), ["--version"])).toBe(`offshoot ${version}\n`);
  expect(await succeed(world, join(root, "bin/offshoot"), ["show", "scout"])).toContain("Found it.");
});

test("a missing binary is explained at first use, not at start, and needs no restart once it is there", async () => {
  const world = await machine();
  const source = copyOfSources(join(world.root, "source"));
  await piCommand(world, ["install", source]);
  const pi = await startInstalled(world);
  await pi.run("Hello.");
  expect({ notices: pi.notices, stderr: pi.stderr }).toEqual({ notices: [], stderr: "" });

  const remedy = `Run \`npm run build\` in ${source}`;
  const explained = expect.stringContaining(remedy);
  expect(await pi.tool("spawn_agent", { task_name: "a", message: "Go." })).toEqual({ isError: true, text: explained });
  await pi.say("/subtask Go.");
  await pi.notice(remedy);
  expect(await world.run("node", [join(source, "bin/offshoot.js"), "list"])).toMatchObject({
    code: 1,
    stderr: explained,
  });

  const binary = join(source, "target/release/offshoot");
  cpSync(BINARY, binary);
  await expectMainJob(pi, binary);
});
