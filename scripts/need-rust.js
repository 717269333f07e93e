// Says what is missing before anything is fetched or built. Plain JavaScript: it runs on whatever Node there is.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

const manifest = readFileSync(new URL("../Cargo.toml", import.meta.url), "utf8");
const oldest = /rust-version = "(.+)"/.exec(manifest)?.[1] ?? "";

function problem() {
  const { error, stdout, stderr } = spawnSync("cargo", ["--version"], { encoding: "utf8" });
  if (error) return "cargo was not found. Install Rust from https://rustup.rs, open a new terminal, and try again.";
  const version = /^cargo (\S+)/.exec(stdout)?.[1];
  if (!version) return `cargo does not work: ${stderr.trim()}`;
  const isTooOld = version.localeCompare(oldest, "en", { numeric: true }) < 0;
  return isTooOld ? `this is ${version}. Run \`rustup update\`, and try again.` : undefined;
}

const found = problem();
if (found) {
  console.error(`Building Offshoot needs Rust ${oldest} or newer, but ${found}`);
  process.exit(1);
}
