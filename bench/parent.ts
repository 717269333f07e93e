// The parent Pi, driven over RPC.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { EventEmitter } from "node:events";
import { PI_SCRIPT, type ScratchHome } from "../scripts/scratch-home.ts";

interface RpcRecord {
  type: string;
  command?: string;
  success?: boolean;
  isError?: boolean;
}

export class Parent extends EventEmitter<{ change: []; failure: [reason: string] }> {
  readonly startedAt: number;
  /** When it answered its first command. */
  readyAt?: number;
  idle = true;
  stderr = "";
  readonly #process: ChildProcessWithoutNullStreams;

  constructor(home: ScratchHome, extension?: string) {
    super();
    const args = [PI_SCRIPT, "--mode", "rpc", ...(extension ? ["-e", extension] : [])];
    this.startedAt = performance.now();
    this.#process = spawn(process.execPath, args, { cwd: home.project, env: home.env });
    this.#process.on("error", (error) => this.emit("failure", error.message));
    this.#process.on("exit", (code, signal) => this.emit("failure", `the parent exited (${code ?? signal})`));
    // The exit says more than the broken pipe does.
    this.#process.stdin.on("error", () => {});
    this.#process.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.stderr = (this.stderr + text).slice(-2000);
    });
    let partial = "";
    this.#process.stdout.setEncoding("utf8").on("data", (text: string) => {
      const lines = (partial + text).split("\n");
      partial = lines.pop() ?? "";
      for (const line of lines) this.#receive(line);
    });
    this.#send({ type: "get_state" });
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  prompt(message: string): void {
    this.idle = false;
    this.#send({ type: "prompt", message });
  }

  #send(command: object): void {
    this.#process.stdin.write(`${JSON.stringify(command)}\n`);
  }

  #receive(line: string): void {
    let record: RpcRecord;
    try {
      record = JSON.parse(line);
    } catch {
      this.emit("failure", `the parent wrote something other than JSON: ${line.slice(0, 600)}`);
      return;
    }
    // A refused call would otherwise show only as a time-out, and a package that failed to load as a good figure.
    if (record.success === false || record.isError || record.type === "extension_error")
      this.emit("failure", line.slice(0, 600));
    if (record.command === "get_state") this.readyAt ??= performance.now();
    if (record.type === "agent_start") this.idle = false;
    if (record.type === "agent_settled") this.idle = true;
    this.emit("change");
  }
}
