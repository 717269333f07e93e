// Makes a long history out of one agent that Offshoot really ran and stored.
import { randomBytes } from "node:crypto";
import { appendFileSync, cpSync, globSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export const CLONE_PREFIX = "stored";

interface StoredAgent {
  id: string;
  name: string;
  runs: { id: string }[];
}

interface SessionEntry {
  type: string;
  id: string;
  message?: { role: string };
}

const newId = (bytes: number): string => randomBytes(bytes).toString("hex");

export function onlyAgentFolder(agentDir: string): string {
  const [record, ...others] = globSync("offshoot/runs/*/*/agent.json", { cwd: agentDir });
  if (!record || others.length > 0) throw new Error("expected exactly one stored agent");
  return dirname(join(agentDir, record));
}

/** Adds copies beside the agent until there are `total`. */
export function cloneAgent(folder: string, total: number): void {
  const text = readFileSync(join(folder, "agent.json"), "utf8");
  const original: StoredAgent = JSON.parse(text);
  for (let number = 1; number < total; number++) {
    const id = newId(16);
    // As text, so that any path that holds the id follows it.
    const agent: StoredAgent = JSON.parse(text.replaceAll(original.id, id));
    agent.name = `${CLONE_PREFIX}${number}`;
    for (const run of agent.runs) run.id = newId(16);
    const copy = join(dirname(folder), id);
    cpSync(folder, copy, { recursive: true });
    writeFileSync(join(copy, "agent.json"), JSON.stringify(agent));
  }
}

/** Appends questions and answers, shaped like the real ones, until the session has `total` of them. */
export function growTranscript(folder: string, total: number): void {
  const file = join(folder, "session.jsonl");
  const lines = readFileSync(file, "utf8").trim().split("\n");
  const entries = lines.map((line): SessionEntry => JSON.parse(line));
  const [question, answer] = ["user", "assistant"].map((role) => entries.find(({ message }) => message?.role === role));
  if (!question || !answer) throw new Error("the stored session lacks a question or an answer");
  let parentId = entries.at(-1)?.id;
  let added = "";
  for (let count = 2; count < total; count++) {
    const model = count % 2 === 0 ? question : answer;
    const content = [{ type: "text", text: `Message ${count + 1}. ${"Some words about the parser. ".repeat(7)}` }];
    const id = newId(8);
    added += `${JSON.stringify({ ...model, id, parentId, message: { ...model.message, content } })}\n`;
    parentId = id;
  }
  appendFileSync(file, added);
}
