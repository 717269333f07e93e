// `/btw --keep`: a side question and its answer become a result of the conversation that it was asked from.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { type Origin, piProcess } from "../host/pi-process.ts";
import type { Session } from "../host/session.ts";
import { readEntries } from "../host/session-file.ts";
import { relay } from "../link/elsewhere.ts";
import { isActive } from "../link/roster.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { AgentView, Text } from "../protocol.ts";
import { describeFork } from "./background.ts";
import { originHere, originOf } from "./origin.ts";
import { newHeader, withSnapshot } from "./snapshot.ts";

/** A side conversation, and where its answer would go. */
interface Side {
  branch: SessionEntry[];
  inherited: number;
  origin: Origin;
  /** In the background, where the question came wrapped in instructions. */
  agent?: AgentView;
}

const NO_ANSWER = "The latest side question has no answer yet. Keep it when it has one.";

/** Only reads: another Pi may be writing the file. */
function lastBranchIn(file: string): SessionEntry[] {
  const entries = readEntries(file);
  const branch: SessionEntry[] = [];
  for (const entry of entries.toReversed())
    if (entry.type !== "session" && (branch.length === 0 || entry.id === branch.at(-1)?.parentId)) branch.push(entry);
  return branch.reverse();
}

function textOf(entry: SessionEntry | undefined): string {
  if (entry?.type !== "message" || !("content" in entry.message)) return "";
  const { content } = entry.message;
  return typeof content === "string" ? content : content.map((part) => ("text" in part ? part.text : "")).join("");
}

const isQuestion = (entry: SessionEntry): boolean => entry.type === "message" && entry.message.role === "user";

const isAnswer = (entry: SessionEntry): boolean =>
  entry.type === "message" &&
  entry.message.role === "assistant" &&
  ["stop", "length"].includes(entry.message.stopReason) &&
  textOf(entry).trim() !== "";

function askedAt({ branch, inherited, agent }: Side): number {
  return (
    agent?.queuedAt ?? Date.parse((branch.slice(inherited).findLast(isQuestion) ?? branch.at(-1))?.timestamp ?? "")
  );
}

function inBackground(session: Session, agent: AgentView): Side {
  const branch = lastBranchIn(agent.sessionFile);
  return { branch, inherited: agent.inherited ?? 0, origin: originHere(session), agent };
}

/** Of this conversation itself, the last that was opened from it, and the last in its background. */
function latestSide(session: Session, agents: AgentView[]): Side | undefined {
  const sides: Side[] = [];
  const own = session.ctx.sessionManager.getBranch();
  const ownOrigin = originOf(own);
  if (ownOrigin) sides.push({ branch: own, ...ownOrigin });
  const opened = lastBranchIn(piProcess.sideSessions?.get(session.id) ?? "");
  const openedOrigin = originOf(opened);
  if (openedOrigin) sides.push({ branch: opened, inherited: openedOrigin.inherited, origin: originHere(session) });
  const [agent] = agents.filter((one) => one.private).sort((a, b) => b.queuedAt - a.queuedAt);
  if (agent) sides.push(inBackground(session, agent));
  return sides.sort((a, b) => askedAt(b) - askedAt(a))[0];
}

async function keep(session: Session, supervisor: Supervisor, side: Side): Promise<Text> {
  const { branch, inherited, origin, agent } = side;
  const asked = branch.findLastIndex(isQuestion);
  const answer = branch.slice(asked).findLast(isAnswer);
  if (asked < inherited || !answer || (agent && isActive(agent))) throw new Error(NO_ANSWER);
  const { fork, caller } = describeFork(session, supervisor, "readOnly", inherited);
  const header = newHeader(session.ctx.cwd, origin.sessionFile ?? undefined);
  const reply = await withSnapshot(header, branch.slice(0, branch.indexOf(answer) + 1), (snapshot) =>
    relay(origin.parent, {
      op: "keep",
      // The same from wherever it is kept, so that it arrives once.
      run: `kept-${answer.id}-${Date.parse(answer.timestamp)}`,
      question: agent ? (agent.message ?? agent.task) : textOf(branch[asked]),
      answer: textOf(answer),
      snapshot,
      fork,
      caller: { ...caller, sessionFile: origin.sessionFile, anchor: origin.anchor },
    }),
  );
  if (origin.parent === session.id) await supervisor.refreshRoster();
  return reply;
}

export function keepAnswerOf(session: Session, supervisor: Supervisor, agent: AgentView): Promise<Text> {
  return keep(session, supervisor, inBackground(session, agent));
}

export async function keepLatestAnswer(session: Session, supervisor: Supervisor): Promise<Text> {
  await supervisor.ready;
  await supervisor.refreshRoster();
  const side = latestSide(session, supervisor.roster.agents);
  if (!side)
    throw new Error(
      "There is no side question to keep. Ask one with /btw <question>, or keep one from inside its fork.",
    );
  return keep(session, supervisor, side);
}
