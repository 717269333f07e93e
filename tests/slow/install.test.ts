import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, globSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { PI_SCRIPT, REPOSITORY } from "../../scripts/scratch-home.ts";
import { BINARY, bash, expectOnce, gate, newWorld, RpcPi, until } from "../support/index.ts";

const BUILDS = { timeout: 900_000 };
const PLATFORM_PACKAGE = `pi-offshoot-${process.platform}-${process.arch}`;
const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));
const { version } = readJson(REPOSITORY, "package.json");

/** Cargo's real homes, and a copy of the dependencies that the checkout has compiled. Offshoot is compiled afresh. */
function withCargo(world) {
  const buildDir = join(world.root, "build-folder");
  // What is tested is the route. Optimising would take most of its time.
  world.write(join(world.root, ".cargo/config.toml"), "[profile.release.package.offshoot]\nopt-level = 0\n");
  mkdirSync(buildDir);
  execFileSync("cp", ["-a", dirname(BINARY), buildDir]);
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
async function machine({ cargo = false } = {}) {
  const world = await newWorld();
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

/** Without it Offshoot works too, so only this shows that the first start is quick. */
async function expectCurrentBundle(folder) {
  const { bundleFile } = await import(join(folder, "entry/bundle-file.js"));
  expect(globSync(join(folder, "dist/*"))).toEqual([bundleFile()]);
}

test("the npm pack tarball works without cargo, in either isolation", BUILDS, async () => {
  const world = await machine();
  execFileSync("npm", ["pack", "--pack-destination", world.root], { cwd: REPOSITORY, stdio: "pipe" });
  const prefix = join(world.root, "prefix");
  await succeed(world, "npm", ["install", "--prefix", prefix, join(world.root, `pi-offshoot-${version}.tgz`)]);
  expect(globSync("*", { cwd: join(prefix, "node_modules") })).toEqual(["pi-offshoot"]);
  const installed = join(prefix, "node_modules/pi-offshoot");
  await piCommand(world, ["install", installed]);
  await expectCurrentBundle(installed);

  const pi = await startInstalled(world);
  for (const isolation of ["process", "shared"]) {
    world.configure({ isolation });
    const children = await expectMainJob(pi, join(installed, "target/release/offshoot"), isolation);
    expect(children.some(({ agent }) => agent === world.record(isolation).id)).toBe(isolation === "process");
  }
  const offshoot = join(prefix, "node_modules/.bin/offshoot");
  expect(await succeed(world, offshoot, ["show", "shared"])).toContain("Found it.");
  expect((await world.run(offshoot, ["no-such-verb"])).code).toBe(2);
});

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
  await expectCurrentBundle(join(modules, "pi-offshoot"));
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

test("a git URL builds, an update that wipes the build harms no run, and cargo installs it", BUILDS, async () => {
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

  const env = withCargo(world);
  expect(await piCommand(world, ["install", url], { env })).toContain("Compiling offshoot");
  const clone = join(world.agentDir, "git/127.0.0.1/owner/offshoot");
  const binary = join(clone, "target/release/offshoot");
  expect(globSync("node_modules/*/package.json", { cwd: clone })).toEqual([]);
  await expectCurrentBundle(clone);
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
    env: { ...env, PATH, PI_OFFLINE: undefined },
  });
  await Promise.race([update, until(() => !existsSync(binary))]);
  holds.during.open();
  expect(await expectOnce(pi, "during")).toMatchObject({ outcome: "completed" });
  expect(existsSync(binary)).toBe(false);
  world.write(join(world.root, "build"), "");
  await update;
  expect(existsSync(join(clone, "NEWS"))).toBe(true);

  expect(await succeed(world, binary, ["list"])).toMatch(/after.*running|running.*after/);
  holds.after.open();
  expect(await expectOnce(pi, "after")).toMatchObject({ outcome: "completed" });
  await world.idle();
  await expectMainJob(pi, binary, "later");

  const root = join(world.root, "cargo");
  await succeed(world, "cargo", ["install", "--locked", "--path", ".", "--root", root], { cwd: clone, env });
  expect(await succeed(world, join(root, "bin/offshoot"), ["--version"])).toBe(`offshoot ${version}\n`);
  expect(await succeed(world, join(root, "bin/offshoot"), ["show", "scout"])).toContain("Found it.");
});

test("without a recent Rust, setting up and building say so before they fetch anything", async () => {
  const world = await machine();
  const cwd = copyOfSources(join(world.root, "source"));
  const refusal = (text) => ({ code: 1, stderr: expect.stringContaining(text) });
  for (const script of ["setup", "build"])
    expect(await world.run("npm", ["run", script], { cwd })).toMatchObject(refusal("Install Rust from"));
  world.write(join(world.env.PATH, "cargo"), "#!/bin/sh\necho 'cargo 1.80.1 (abc 2024-07-16)'", 0o755);
  expect(await world.run("npm", ["run", "setup"], { cwd })).toMatchObject(
    refusal("this is 1.80.1. Run `rustup update`"),
  );
  expect(existsSync(join(cwd, "node_modules"))).toBe(false);
});

test("pi install . uses the checkout in place", async () => {
  const world = await machine();
  await piCommand(world, ["install", "."], { cwd: REPOSITORY });
  await expectMainJob(await startInstalled(world), BINARY);
});

test("an edit outdates the bundle; a missing binary is explained at first use, and then needs no restart", async () => {
  const world = await machine();
  const source = copyOfSources(join(world.root, "source"));
  cpSync(join(REPOSITORY, "dist"), join(source, "dist"), { recursive: true });
  await expectCurrentBundle(source);
  const edited = join(source, "extension/tools/wait-agent.ts");
  writeFileSync(edited, readFileSync(edited, "utf8").replace(/description:\s*["`]/, "$&EDITED "));
  await piCommand(world, ["install", source]);
  const pi = await startInstalled(world);
  expect(JSON.stringify((await pi.run("Hello.")).body.tools)).toContain("EDITED");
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
