// The output of an agent's set-ups and checks, which is read without its supervisor.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname } from "node:path";
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { EXTENSION_FOLDER } from "../host/paths.ts";
import type { AgentView } from "../protocol.ts";
import { findBinary } from "./find-binary.js";

/** Gives `onText` the latest log, and what is added to it. Resolves once the agent has nothing under way. */
export async function followLog({ id }: AgentView, onText: (text: string) => void, signal: AbortSignal): Promise<void> {
  const args = ["log", "--follow", "--agent-dir", getAgentDir(), id];
  const child = spawn(findBinary(dirname(EXTENSION_FOLDER)), args, { signal, windowsHide: true });
  let complaints = "";
  child.stdout.setEncoding("utf8").on("data", onText);
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    complaints += text;
  });
  const [code] = await once(child, "close");
  if (code !== 0) throw new Error(complaints.replace(/^offshoot: /gm, "") || "`offshoot log` was ended.");
}
