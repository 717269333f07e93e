// Installs and builds whatever is missing or stale. Plain JavaScript: it runs before Node 22 is installed.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";
// First, since `npm ci` fetches half a gigabyte before it builds.
import "./need-rust.js";

/** @param {string} path */
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

const stale = changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json");
// `npm ci` builds too, through the prepare script.
execSync(stale ? "npm ci --include=dev --foreground-scripts" : "npm run --silent build", { stdio: "inherit" });
