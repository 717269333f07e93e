// Runs the verbs of the Rust program. Each internal one answers with a line of JSON.
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { onLines, toLine } from "../child/json-lines.ts";
import { EXTENSION_FOLDER } from "../host/paths.ts";
import { messageOf } from "../host/text.ts";
import { PROTOCOL_VERSION } from "../protocol.ts";
import { afterSeconds } from "./deadlines.ts";
import { findBinary } from "./find-binary.js";

const COMPLAINT_LENGTH = 400;
const DRAIN_MS = 500;
/** A pane's host, or a new supervisor's clean-up after a dead one, may take a while. */
const PATIENCE_SECONDS = 60;

export class MissingBinary extends Error {}

/** Resolves with the verb's first line. The process goes on by itself; errors after that go to `onLateError`. */
export function runVerb<T>(args: string[], input?: unknown, onLateError?: (message: string) => void): Promise<T> {
  return new Promise((resolve, reject) => {
    let binary: string;
    try {
      binary = findBinary(dirname(EXTENSION_FOLDER));
    } catch (error) {
      throw new MissingBinary(messageOf(error));
    }
    const common = ["--protocol", String(PROTOCOL_VERSION), "--agent-dir", getAgentDir()];
    const child = spawn(binary, [...args, ...common], {
      // A supervisor serves its own parent, even if that Pi was started by an agent's command.
      env: { ...process.env, OFFSHOOT_AGENT: undefined },
      detached: true,
      windowsHide: true,
      stdio: [input === undefined ? "ignore" : "pipe", "pipe", "ignore"],
    });
    const stopWaiting = afterSeconds(PATIENCE_SECONDS, () =>
      reject(new Error(`\`offshoot ${args[0]}\` (process ${child.pid}) does not answer. Kill it, and try again.`)),
    );
    child.on("close", stopWaiting).on("error", stopWaiting);
    child.on("error", (error) => reject(new Error(`Cannot run ${binary}: ${error.message}. Reinstall Offshoot.`)));
    child.on("close", (code, signal) => reject(new Error(`${binary} ended (${signal ?? code}). Reinstall Offshoot.`)));
    child.stdin?.on("error", reject).end(toLine(input));
    const stdout = child.stdout as Socket | null;
    if (!stdout) return;
    let answered = false;
    onLines(stdout, (line) => {
      if (!/^\{"(Ok|Err)":/.test(line)) return;
      const answer = JSON.parse(line) as { Ok: T } | { Err: string };
      if ("Ok" in answer) resolve(answer.Ok);
      else if (answered) onLateError?.(answer.Err);
      else reject(new Error(answer.Err));
      answered = true;
      stopWaiting();
      child.unref();
      stdout.unref();
    });
  });
}

/** Gives a verb this terminal, which the caller has released. Rejects with the verb's last complaint. */
export async function runInTerminal(args: string[]): Promise<void> {
  const binary = findBinary(dirname(EXTENSION_FOLDER));
  const child = spawn(binary, [...args, "--agent-dir", getAgentDir()], { stdio: ["inherit", "inherit", "pipe"] });
  let complaints = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    process.stderr.write(text);
    complaints = (complaints + text).slice(-COMPLAINT_LENGTH);
  });
  // Ctrl+C goes to every process of the terminal.
  const ignore = () => {};
  process.on("SIGINT", ignore);
  // A process that the user has left running may hold the pipe open.
  const closed = new Promise((resolve) => child.on("close", resolve));
  const [code] = await once(child, "exit").finally(() => process.off("SIGINT", ignore));
  if (code === 0) return;
  await Promise.race([closed, sleep(DRAIN_MS)]);
  throw new Error(complaints.replace(/^offshoot: /gm, "").trim() || `${binary} was ended.`);
}

/** Runs a public verb to its end. Resolves with its stdout, and gives `onProgress` each line of its stderr. */
export async function runInBackground(
  args: string[],
  cwd: string,
  onProgress: (line: string) => void,
  signal: AbortSignal,
  input = "",
): Promise<string> {
  const binary = findBinary(dirname(EXTENSION_FOLDER));
  const options = { cwd, signal, windowsHide: true };
  const child = spawn(binary, [...args, "--agent-dir", getAgentDir()], options);
  // A verb that ends without reading reports that itself.
  child.stdin.on("error", () => {}).end(input);
  const [printed, told]: [string[], string[]] = [[], []];
  onLines(child.stdout, (line) => printed.push(line));
  onLines(child.stderr, (line) => {
    told.push(line);
    onProgress(line);
  });
  const [code] = await once(child, "close");
  if (code === 0) return printed.join("\n");
  const complaint = told.slice(told.findIndex((line) => line.startsWith("offshoot: "))).join("\n");
  throw new Error(complaint.replace(/^offshoot: /, "") || `${binary} was ended.`);
}
