// Runs before any test, so that the tests load the extension as an installed one is loaded.
import { execFileSync } from "node:child_process";
import { join } from "node:path";

export function setup() {
  execFileSync(process.execPath, ["--no-warnings", join(import.meta.dirname, "../../scripts/bundle.js")]);
}
