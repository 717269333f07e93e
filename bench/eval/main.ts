// `npm run eval`: how often a real model's first call is accepted, and does what the user asked.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { createAgentSessionServices, getAgentDir, resolveCliModel } from "@earendil-works/pi-coding-agent";
import { messageOf, oneLine } from "../../extension/host/text.ts";
// Pi does not export these, and without them a request would go round the user's proxy.
import {
  applyHttpProxySettings,
  configureHttpDispatcher,
} from "../../node_modules/@earendil-works/pi-coding-agent/dist/core/http-dispatcher.js";
import { REPOSITORY } from "../../scripts/scratch-home.ts";
import { REQUESTS, type Request } from "./requests.ts";
import { type Ask, type Attempt, type Scene, score } from "./score.ts";
import { Stage } from "./stage.ts";

const USAGE = `npm run eval -- --model PROVIDER/ID[:THINKING] [--only a,b] [--offshoot FOLDER]

  --model     Any model that your Pi can reach. It gets one or two requests for each of those below.
  --only      A half (tune, held), or requests: ${REQUESTS.map(({ id }) => id).join(", ")}
  --offshoot  Another checkout, already built, to measure in place of this one`;
const SHOWN_CHARACTERS = 400;
/** A model on a processor can take many minutes to read the first request. */
const RESPONSE_LIMIT_MS = 3_600_000;

function chosen(only: string | undefined): Request[] {
  const words = only?.split(",") ?? ["tune", "held"];
  const unknown = words.find((word) => !REQUESTS.some(({ id, half }) => word === id || word === half));
  if (unknown !== undefined) throw new Error(`There is no request or half "${unknown}".\n\n${USAGE}`);
  return REQUESTS.filter(({ id, half }) => words.includes(id) || words.includes(half));
}

/** With the user's own keys, and the providers of their extensions. */
async function connect(name: string): Promise<Ask> {
  const { modelRuntime, settingsManager, diagnostics } = await createAgentSessionServices({ cwd: getAgentDir() });
  applyHttpProxySettings(settingsManager.getGlobalSettings().httpProxy);
  configureHttpDispatcher(RESPONSE_LIMIT_MS);
  for (const { message } of diagnostics) console.error(message);
  const { model, thinkingLevel, warning, error } = resolveCliModel({ cliModel: name, modelRuntime });
  if (!model) throw new Error(error ?? `There is no model "${name}". \`pi --list-models\` lists them.`);
  if (warning) console.error(warning);
  const reasoning = thinkingLevel === "off" ? undefined : thinkingLevel;
  console.log(`${model.provider}/${model.id}, thinking ${reasoning ?? "off"}. The answers are model-labelled.\n`);
  return async (messages) => {
    const response = await modelRuntime.completeSimple(
      model,
      { messages },
      { reasoning, timeoutMs: RESPONSE_LIMIT_MS },
    );
    // A provider's failure says nothing about the tools, so it must not count as a miss.
    if (response.stopReason === "error") throw new Error(`${name} failed: ${response.errorMessage}`);
    return response;
  };
}

function printAttempts({ id, half }: Request, attempts: Attempt[]): void {
  const shown = (text: string) => oneLine(text).slice(0, SHOWN_CHARACTERS);
  console.log(`${id} (${half}): ${attempts.map(({ verdict }) => verdict).join(", then ")}`);
  for (const { wrote, error } of attempts) console.log(`  ${shown(wrote)}${error ? `\n    ${shown(error)}` : ""}`);
}

function printTotals(scored: Map<Request, Attempt[]>): void {
  console.log("\n| Half | Requests | Accepted at once | Right at once | Right within one retry |");
  console.log("| --- | --- | --- | --- | --- |");
  for (const [half, rows] of Map.groupBy(scored, ([request]) => request.half)) {
    const count = (counts: (attempts: Attempt[]) => boolean) => rows.filter(([, attempts]) => counts(attempts)).length;
    const accepted = count(([first]) => first?.verdict === "right" || first?.verdict === "wrong");
    const atOnce = count(([first]) => first?.verdict === "right");
    const inTheEnd = count((attempts) => attempts.at(-1)?.verdict === "right");
    console.log(`| ${[half, rows.length, accepted, atOnce, inTheEnd].join(" | ")} |`);
  }
}

async function evaluate(requests: Request[], stage: Stage, ask: Ask): Promise<void> {
  const scored = new Map<Request, Attempt[]>();
  for (const [hasAgents, alike] of Map.groupBy(requests, (request) => request.hasAgents)) {
    await stage.reset(hasAgents);
    const scene: Scene = { messages: await stage.conversation(), agents: stage.agents() };
    for (const request of alike) {
      const attempts = await score(request, scene, stage, ask);
      scored.set(request, attempts);
      printAttempts(request, attempts);
    }
  }
  printTotals(scored);
}

async function main(): Promise<void> {
  const text = { type: "string" } as const;
  const { values } = parseArgs({ options: { model: text, only: text, offshoot: text, help: { type: "boolean" } } });
  if (values.help) return console.log(USAGE);
  if (!values.model) throw new Error(`Name a model.\n\n${USAGE}`);
  const requests = chosen(values.only);
  const ask = await connect(values.model);
  const stage = await Stage.open(resolve(process.env.INIT_CWD ?? ".", values.offshoot ?? REPOSITORY));
  const interrupted = new Promise<never>((_, reject) => {
    for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => reject(new Error("Interrupted.")));
  });
  await Promise.race([evaluate(requests, stage, ask), interrupted]).finally(() => stage.close());
}

// An extension of the user's may have left a timer running.
await main().then(
  () => process.exit(0),
  (error) => {
    console.error(messageOf(error));
    process.exit(1);
  },
);
