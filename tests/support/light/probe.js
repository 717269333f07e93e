// What a Pi with no extension, skill or project setting tells `offshoot run` about itself.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

const NAME = "offshoot-probe";

function describeCaller(agentDir, probeFile, modelNames) {
  const read = (name) => JSON.parse(readFileSync(join(agentDir, name), "utf8"));
  const { defaultProvider, defaultModel } = read("settings.json");
  const models = Object.entries(read("models.json").providers).flatMap(([provider, { models }]) =>
    models.map(({ id }) => ({ kind: "model", provider, id, thinking: null, isListed: true, hasKey: true })),
  );
  const meaningOf = (name) => {
    const found = models.filter(({ provider, id }) => [id, `${provider}/${id}`].includes(name));
    if (found.length !== 1) throw new Error(`A light Pi cannot resolve ${name}. This test needs a real one.`);
    return [name, found[0]];
  };
  const env = { ...process.env, OFFSHOOT_CHILD: undefined, OFFSHOOT_AGENT: undefined };
  const pi = { program: process.execPath, script: env.PI_SUBAGENT_PI_BIN, extensionFolder: join(probeFile, "../..") };
  const nothing = { extensions: [], extensionFlags: [], indirectTools: [], excludedTools: [] };
  return {
    runtime: { env, pi },
    cwd: process.cwd(),
    trust: "unasked",
    provider: defaultProvider,
    model: defaultModel,
    thinking: "medium",
    tools: ["read", "bash", "edit", "write"],
    models: models.map(({ provider, id }) => `${provider}/${id}`),
    hasModelScope: false,
    modelMeanings: Object.fromEntries(modelNames.map(meaningOf)),
    skills: {},
    setup: { ...nothing, hasContextFiles: true, hasMcp: false },
    transientKeys: [],
  };
}

export async function answerProbe(agentDir, probeFile) {
  for await (const line of createInterface(process.stdin)) {
    const { type, message } = JSON.parse(line);
    if (type === "get_commands") console.log(JSON.stringify({ command: type, data: { commands: [{ name: NAME }] } }));
    if (type !== "prompt") continue;
    const caller = describeCaller(agentDir, probeFile, JSON.parse(message.slice(`/${NAME}`.length)));
    console.log(JSON.stringify({ message: NAME + JSON.stringify({ Ok: caller }) }));
  }
}
