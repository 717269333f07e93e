// A real Pi with Offshoot in a throw-away project, on which calls are tried. Its own model and its agents are
// scripted, so they cost nothing and run no command, and no key of the user's gets here.
import { execFileSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { globSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Message } from "@earendil-works/pi-ai";
import { convertToLlm, RpcClient } from "@earendil-works/pi-coding-agent";
import { PI_SCRIPT, type ScratchHome, scratchHome } from "../../scripts/scratch-home.ts";
import { type ModelRequest, type Reply, type ScriptedModel, startModel } from "../../scripts/scripted-model.ts";

export interface Call {
  name: string;
  args: unknown;
}

export interface Outcome {
  text: string;
  isError: boolean;
}

export interface StoredAgent {
  id: string;
  name: string;
  spec: { template: string | null; model: string; thinking: string; worktree: object | null };
}

const STEP_LIMIT_MS = 120_000;
const FILES = {
  "README.md": "# Shop\n\nA small shoping cart.\n",
  "cart.js": "export const total = (prices) => prices.reduce((sum, price) => sum + price);\n",
  "cli.js": "console.log(process.argv);\n",
};
const UNCOMMITTED = { "cart.js": `${FILES["cart.js"]}// TODO: round the total.\n` };

const call = (name: string, args: object): Reply => ({ calls: [{ name, args }] });

/** One has changes, one has a question, and those without replies run until they are waited for. */
const AGENTS: { args: { task_name: string; agent_type: string; message: string }; replies?: Reply[] }[] = [
  {
    args: { task_name: "json-flag", agent_type: "worker", message: "Add a --json flag to cli.js." },
    replies: [
      call("write", { path: "cli.js", content: "console.log(JSON.stringify(process.argv));\n" }),
      { text: "I added the flag." },
    ],
  },
  {
    args: { task_name: "docs", agent_type: "worker", message: "Rewrite README.md." },
    replies: [call("ask_parent", { question: "British or American spelling?" })],
  },
  { args: { task_name: "audit", agent_type: "explore", message: "Audit the code for security problems." } },
  { args: { task_name: "flaky", agent_type: "explore", message: "Find out why the cart test is flaky." } },
];

export class Stage {
  readonly #home: ScratchHome;
  readonly #model: ScriptedModel;
  readonly #pi: RpcClient;
  readonly #events = new EventEmitter<{ change: [] }>();
  #parentReplies: Reply[] = [];
  #outcomes: Outcome[] = [];
  #hold = Promise.withResolvers<void>();
  /** The agents whose results the parent's model has been given. */
  #reported = "";
  #isIdle = true;
  /** How it was last set, until a call is tried. */
  #untouched?: { hasAgents: boolean };

  private constructor(model: ScriptedModel, offshoot: string) {
    this.#model = model;
    // One provider, so that `main` and `other` are not ambiguous.
    const { scripted } = (model.modelsJson as { providers: { scripted: object } }).providers;
    this.#home = scratchHome({ ...model, modelsJson: { providers: { scripted } } }, { retry: { enabled: false } });
    // The client adds this process's environment to the one that it is given.
    const withheld = Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined]));
    const env = { ...withheld, ...this.#home.env, OFFSHOOT_IDLE_MS: "500" } as Record<string, string>;
    this.#pi = new RpcClient({ cliPath: PI_SCRIPT, cwd: this.#home.project, env, args: ["-e", offshoot] });
    this.#pi.onEvent((event) => {
      if (event.type === "agent_start" || event.type === "agent_settled") this.#isIdle = event.type !== "agent_start";
      if (event.type === "tool_execution_start" && event.toolName.startsWith("wait_")) this.#hold.resolve();
      if (event.type === "tool_execution_end")
        this.#outcomes.push({ text: event.result.content[0].text, isError: event.isError });
      this.#events.emit("change");
    });
  }

  /** `offshoot` is a checkout that has been built. */
  static async open(offshoot: string): Promise<Stage> {
    const stage: Stage = new Stage(await startModel((request) => stage.#respond(request)), offshoot);
    stage.write(FILES);
    stage.#git("init", "--quiet");
    stage.#git("add", "--all");
    stage.#git("-c", "user.name=User", "-c", "user.email=user@example.com", "commit", "--quiet", "--message", "Start");
    await stage.#pi.start();
    return stage;
  }

  /** Begins a new session, in the project as it was at first. */
  async reset(hasAgents: boolean): Promise<void> {
    if (this.#untouched?.hasAgents === hasAgents) return;
    this.#untouched = { hasAgents };
    await this.#pi.newSession();
    this.#hold.resolve();
    this.#hold = Promise.withResolvers();
    this.#reported = "";
    this.write({ ...FILES, ...UNCOMMITTED });
    if (!hasAgents) {
      await this.#say("From now on we keep all prices in whole cents.", { text: "Agreed: whole cents everywhere." });
      return;
    }
    const says = "Get agents going on the --json flag, the README, a security audit and the flaky test.";
    // One at a time, so that the conversation is the same in every run.
    for (const [index, { args, replies }] of AGENTS.entries()) {
      const outcome = await this.#say(index === 0 ? says : "Next.", call("spawn_agent", args), { text: "Started." });
      if (!outcome || outcome.isError) throw new Error(`The agent ${args.task_name} did not start: ${outcome?.text}`);
      const isReported = () => this.#reported.includes(`<agent_result name="${args.task_name}"`) && this.#isIdle;
      if (replies) await this.#until(`the result of ${args.task_name}`, isReported);
    }
  }

  write(files: Record<string, string>): void {
    for (const [path, content] of Object.entries(files)) writeFileSync(join(this.#home.project, path), content);
  }

  /** As Pi would send it, with the system prompt and the tools. The home gets a fixed name, which a cache can keep. */
  async conversation(): Promise<Message[]> {
    const text = JSON.stringify(convertToLlm(await this.#pi.getMessages()));
    return JSON.parse(text.replaceAll(JSON.stringify(this.#home.root).slice(1, -1), "/home/user"));
  }

  async try(says: string, tried: Call): Promise<Outcome> {
    this.#untouched = undefined;
    const outcome = await this.#say(says, { calls: [tried] });
    if (!outcome) throw new Error(`Pi did not run the call of ${tried.name}.`);
    return outcome;
  }

  /** Those of every session so far. */
  agents(): StoredAgent[] {
    const files = globSync(join(this.#home.agentDir, "offshoot/runs/*/*/agent.json"));
    return files.map((file) => JSON.parse(readFileSync(file, "utf8")));
  }

  async close(): Promise<void> {
    await this.#pi.stop();
    this.#model.close();
    // The supervisors write here until they have left, and nothing announces that.
    const addresses = join(this.#home.agentDir, "offshoot/live/*.json");
    for (const end = Date.now() + STEP_LIMIT_MS; globSync(addresses).length > 0 && Date.now() < end; ) await sleep(100);
    rmSync(this.#home.root, { recursive: true, force: true, maxRetries: 10 });
  }

  async #respond({ messages, tools }: ModelRequest): Promise<Reply> {
    const said = messages.filter(({ role }) => role === "user").map(({ text }) => text);
    const isFork = said.some((text) => text.includes("side worker"));
    if (tools.includes("spawn_agent") && !isFork) {
      this.#reported = said.join("\n");
      return this.#parentReplies.shift() ?? { text: "Noted." };
    }
    const agent = AGENTS.find(({ args }) => said.length === 1 && said[0]?.includes(args.message));
    const turn = messages.filter(({ role }) => role === "assistant").length;
    // An agent that the tried call starts is held too, so that its result cannot come between.
    return agent?.replies?.[turn] ?? { text: "Done.", hold: this.#hold.promise };
  }

  /** Gives the outcome of the first call among the replies. */
  async #say(prompt: string, ...replies: Reply[]): Promise<Outcome | undefined> {
    await this.#until("Pi to be idle", () => this.#isIdle);
    [this.#parentReplies, this.#outcomes] = [replies, []];
    await this.#pi.prompt(prompt, undefined, "steer");
    await this.#until("Pi to answer", () => this.#parentReplies.length === 0 && this.#isIdle);
    return this.#outcomes[0];
  }

  async #until(what: string, isMet: () => boolean): Promise<void> {
    const signal = AbortSignal.timeout(STEP_LIMIT_MS);
    while (!isMet())
      await once(this.#events, "change", { signal }).catch(() => {
        throw new Error(`Gave up waiting for ${what}.`);
      });
  }

  #git(...args: string[]): void {
    execFileSync("git", args, { cwd: this.#home.project, env: this.#home.env });
  }
}
