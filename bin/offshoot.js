#!/usr/bin/env node
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { findBinary } from "../extension/link/find-binary.js";

// Ctrl-C reaches the binary too, which may have runs to stop before the prompt comes back.
const outlast = () => {};
process.on("SIGINT", outlast);

try {
  const binary = findBinary(fileURLToPath(new URL("..", import.meta.url)));
  const { error, signal, status } = spawnSync(binary, process.argv.slice(2), { stdio: "inherit" });
  if (error) throw error;
  if (signal) process.off("SIGINT", outlast).kill(process.pid, signal);
  process.exitCode = status ?? 1;
} catch (error) {
  console.error(`offshoot: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
