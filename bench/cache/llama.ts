// A real llama.cpp server with a small model, both installed into `target/` on first use.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, renameSync } from "node:fs";
import { request as httpRequest, type IncomingMessage } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { REPOSITORY } from "../../scripts/scratch-home.ts";

const PREFIX = join(REPOSITORY, "target/llama.cpp");
const SERVER = join(PREFIX, "bin/llama-server");
const MODEL = join(PREFIX, "model.gguf");
const PACKAGES = ["llama.cpp=*=cpu*", "python=3.12", "gguf", "numpy", "huggingface_hub", "safetensors"];

/** As the server reports them. */
export interface Timings {
  cache_n: number;
  prompt_n: number;
  prompt_ms: number;
}

function install(): void {
  const run = (program: string, ...args: string[]) => execFileSync(program, args, { stdio: ["ignore", 2, 2] });
  if (!existsSync(SERVER)) run("micromamba", "create", "-y", "-q", "-p", PREFIX, "-c", "conda-forge", ...PACKAGES);
  if (existsSync(MODEL)) return;
  run(join(PREFIX, "bin/python"), join(import.meta.dirname, "make-model.py"), `${MODEL}.part`);
  renameSync(`${MODEL}.part`, MODEL);
}

/** Gives a function that has the server read a request and write so many tokens. It ends with this process. */
export async function startLlama(settings: string[]): Promise<(request: object, tokens: number) => Promise<Timings>> {
  install();
  const template = join(import.meta.dirname, "chat.jinja");
  const args = ["-m", MODEL, "--chat-template-file", template, "--host", "127.0.0.1", "--port", "0", ...settings];
  const server = spawn(SERVER, args, { stdio: ["ignore", "ignore", "pipe"] });
  process.on("exit", () => server.kill("SIGKILL"));
  const url = await new Promise<string>((resolve, reject) => {
    const log: string[] = [];
    server.on("close", () => reject(new Error(`llama-server ended:\n${log.slice(-10).join("\n")}`)));
    createInterface(server.stderr).on("line", (line) => {
      log.push(line);
      const address = line.match(/server is listening on (\S+)/)?.[1];
      if (address) resolve(address);
    });
  });
  return async (request, tokens) => {
    const settings = { stream: false, max_tokens: tokens, max_completion_tokens: tokens, ignore_eos: true };
    const body = JSON.stringify({ ...request, ...settings, stream_options: undefined });
    // Not `fetch`, which gives up after the five minutes that a prefill can take.
    const sent = httpRequest(`${url}/v1/chat/completions`, { method: "POST" }).end(body);
    const [response] = (await once(sent, "response")) as [IncomingMessage];
    const answer = await text(response);
    if (response.statusCode !== 200) throw new Error(`llama-server answered ${response.statusCode}: ${answer}`);
    return (JSON.parse(answer) as { timings: Timings }).timings;
  };
}
