// Lays out a release: node scripts/release.ts BINARIES OUT [REPOSITORY_URL]
// BINARIES holds a folder for each platform, such as linux-x64/offshoot. OUT gets a folder for each package.
// npm trusts a workflow only with packages that name the workflow's own repository.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const REPOSITORY = join(import.meta.dirname, "..");
/** As `process.platform` and `process.arch` name them. The release workflow builds each. */
const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "win32-x64"];

interface Manifest {
  name: string;
  version: string;
  license: string;
  files: string[];
  [field: string]: unknown;
}

const binaryName = (platform: string): string => (platform.startsWith("win32") ? "offshoot.exe" : "offshoot");

function writePackage(folder: string, manifest: Manifest, copied: string[]): void {
  for (const path of copied) cpSync(join(REPOSITORY, path), join(folder, path), { recursive: true });
  writeFileSync(join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
}

/** Returns the package's name. */
function platformPackage(main: Manifest, platform: string, binaries: string, out: string): string {
  const [name, file] = [`${main.name}-${platform}`, binaryName(platform)];
  const [os, cpu] = platform.split("-");
  const { version, license, repository } = main;
  const description = `The ${platform} binary of ${main.name}`;
  const manifest = { name, version, description, license, repository, os: [os], cpu: [cpu], files: [file] };
  writePackage(join(out, name), manifest, ["LICENSE"]);
  cpSync(join(binaries, platform, file), join(out, name, file));
  // A workflow's artifacts lose their modes.
  chmodSync(join(out, name, file), 0o755);
  return name;
}

function mainPackage(main: Manifest, platformPackages: string[], out: string): void {
  const { scripts: _scripts, devDependencies: _dev, allowScripts: _allowed, ...published } = main;
  const files = main.files.filter((path) => !path.startsWith("target/"));
  const optionalDependencies = Object.fromEntries(platformPackages.map((name) => [name, main.version]));
  const copied = [...files, "LICENSE", "README.md"].filter((path) => existsSync(join(REPOSITORY, path)));
  writePackage(join(out, main.name), { ...published, files, optionalDependencies }, copied);
}

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}

const [binaries, out, address] = process.argv.slice(2);
if (!binaries || !out) fail("Usage: node scripts/release.ts BINARIES OUT [REPOSITORY_URL]");
if (existsSync(out)) fail(`${out} exists. Name a new folder, so that nothing stale is published.`);
const missing = PLATFORMS.map((name) => join(binaries, name, binaryName(name))).filter((file) => !existsSync(file));
if (missing.length > 0) fail(`A release needs every platform's binary. Missing: ${missing.join(", ")}`);

execFileSync(process.execPath, ["--no-warnings", join(REPOSITORY, "scripts/bundle.js")]);
const main = JSON.parse(readFileSync(join(REPOSITORY, "package.json"), "utf8")) as Manifest;
if (address) main.repository = { type: "git", url: `git+${address}.git` };
const platformPackages = PLATFORMS.map((platform) => platformPackage(main, platform, binaries, out));
mainPackage(main, platformPackages, out);
