// `npm run bench:cache -- [llama-server's settings]`: how much of each fork's first request a real server has cached.
// The model is too small to call tools, so the replies are scripted, and the server reads every request first.
import { execFileSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { PI_SCRIPT, REPOSITORY, type ScratchHome } from "../../scripts/scratch-home.ts";
import type { ModelRequest, Reply } from "../../scripts/scripted-model.ts";
import { BARE } from "../contenders.ts";
import { inHome } from "../trial.ts";
import { startLlama, type Timings } from "./llama.ts";

const TARGET_SHARE = 0.95;
/** Of the manual. With the system prompt and the tools, about 11,000 tokens. */
const CONVERSATION_CHARACTERS = 36_000;
/** What the parent writes after its `subtask` call, which keeps it busy as the fork starts. */
const BUSY_TOKENS = 100;
const LIMIT_MS = 900_000;
const START = "Read me the manual.";
const DELEGATE = "Have a fork look into it.";
const QUESTION = "Which limit does the manual name first?";

const settings = process.argv.length > 2 ? process.argv.slice(2) : ["-np", "1"];
const complete = await startLlama(settings);
const timings = new EventEmitter<{ parent: [Timings]; fork: [Timings] }>();
const manual = ["extensions", "sdk", "rpc", "settings"]
  .map((page) => readFileSync(join(PI_SCRIPT, `../../../docs/${page}.md`), "utf8"))
  .join("\n")
  .slice(0, CONVERSATION_CHARACTERS);

async function respond({ body, messages }: ModelRequest): Promise<Reply> {
  const { role, text = "" } = messages.at(-1) ?? {};
  const isFork = role === "user" && text.includes(QUESTION) && !text.startsWith("<agent_result");
  timings.emit(isFork ? "fork" : "parent", await complete(body, role === "tool" ? BUSY_TOKENS : 1));
  if (text === START) return { text: `${manual}\n\nThat is all.` };
  if (text === DELEGATE) return { calls: [{ name: "subtask", args: { task: QUESTION } }] };
  return { text: text.startsWith("<agent_result") ? `Result ${messages.length} is in.` : "Noted." };
}

async function measure({ root, project, env }: ScratchHome): Promise<Record<string, Timings>> {
  const signal = AbortSignal.timeout(LIMIT_MS);
  const tmux = (...args: string[]): string =>
    execFileSync("tmux", ["-u", "-S", join(root, "tmux"), ...args], { env, cwd: project, encoding: "utf8" });
  const idleAfter = async (shown: RegExp): Promise<void> => {
    for (let screen = ""; !shown.test(screen) || screen.includes("Working"); await sleep(200, null, { signal }))
      screen = tmux("capture-pane", "-p");
  };
  const ask = async (text: string, reader: "parent" | "fork"): Promise<Timings> => {
    const read = once(timings, reader, { signal });
    tmux("send-keys", `\x1b[200~${text}\x1b[201~`, "Enter");
    return (await read)[0];
  };

  tmux("new-session", "-d", "-x", "160", "-y", "60", process.execPath, PI_SCRIPT, "-e", REPOSITORY);
  await idleAfter(/\(auto\)/);
  await ask(START, "parent");
  await idleAfter(/That is all\./);
  const parent = await ask("Thank you.", "parent");
  await idleAfter(/Noted\./);
  const command = await ask(`/subtask ${QUESTION}`, "fork");
  await idleAfter(/is in\./);
  const tool = await ask(DELEGATE, "fork");
  await idleAfter(/is in\.[\s\S]*is in\./);
  const side = await ask(`/btw ${QUESTION}`, "fork");
  return {
    "The parent, reading the conversation": parent,
    "`/subtask`": command,
    "The `subtask` tool": tool,
    "`/btw`": side,
  };
}

for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => process.exit(1));
const rows = Object.entries(await inHome(BARE, respond, measure));
const shareOf = ({ cache_n, prompt_n }: Timings): number => cache_n / (cache_n + prompt_n);
console.log(`llama-server ${settings.join(" ")}\n\n| | Tokens | Cached | Prefill |\n| --- | --- | --- | --- |`);
for (const [title, row] of rows) {
  const cells = [
    row.cache_n + row.prompt_n,
    `${(shareOf(row) * 100).toFixed(1)}%`,
    `${(row.prompt_ms / 1000).toFixed(1)} s`,
  ];
  console.log(`| ${title} | ${cells.join(" | ")} |`);
}
const misses = rows.slice(1).filter(([, row]) => shareOf(row) < TARGET_SHARE);
for (const [title] of misses) console.log(`\n${title} is below the target of ${TARGET_SHARE * 100}%.`);
process.exit(misses.length > 0 ? 1 : 0);
