// Runs the internal verbs of the Rust program, each of which answers with a line of JSON.
import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { findBinary } from "./find-binary.js";
import { PROTOCOL_VERSION } from "./protocol.ts";

export const EXTENSION_FOLDER = dirname(fileURLToPath(import.meta.url));

export class MissingBinary extends Error {}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The name of a session in Offshoot's home, as `parent_key` in src/store/mod.rs. */
export const fileKey = (sessionId: string): string => sessionId.replace(/[^\w.-]/gu, "_");

export const homePath = (...parts: string[]): string => join(getAgentDir(), "offshoot", ...parts);

/** Rust strings cannot hold a lone surrogate. */
export const toLine = (value: unknown): string =>
  `${JSON.stringify(value, (_key, item: unknown) => (typeof item === "string" ? item.toWellFormed() : item))}\n`;

/** Splits at line feeds only: `readline` also splits at U+2028, which JSON leaves as it is. */
export function onLines(stream: NodeJS.ReadableStream, handle: (line: string) => void): void {
  let rest = "";
  stream.setEncoding("utf8").on("data", (chunk: string) => {
    const lines = chunk.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) handle(line);
  });
}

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
