// Runs the internal verbs of the Rust program, each of which answers with a line of JSON.
import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { dirname } from "node:path";
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { onLines, toLine } from "../child/json-lines.ts";
import { EXTENSION_FOLDER } from "../host/paths.ts";
import { messageOf } from "../host/text.ts";
import { PROTOCOL_VERSION } from "../protocol.ts";
import { findBinary } from "./find-binary.js";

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
      detached: true,
      windowsHide: true,
      stdio: [input === undefined ? "ignore" : "pipe", "pipe", "ignore"],
    });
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
      child.unref();
      stdout.unref();
    });
  });
}
