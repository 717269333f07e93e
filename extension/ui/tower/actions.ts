// The Control Tower's keys. To add one, add a row to `ACTIONS`; its hint then shows in the footer, in this order.
import type { Keybinding, KeyId } from "@earendil-works/pi-tui";
import { keepAnswerOf } from "../../fork/keep.ts";
import type { Session } from "../../host/session.ts";
import { oneLine } from "../../host/text.ts";
import { isActive } from "../../link/roster.ts";
import type { Supervisor } from "../../link/supervisor.ts";
import type { AgentView } from "../../protocol.ts";
import type { AgentList } from "../agent-list.ts";
import type { Hint } from "../frame.ts";
import { LANDING_ACTIONS } from "./landing.ts";
import type { Listing } from "./listing.ts";
import { confirmation, livePrompt, type Prompt, textPrompt } from "./prompts.ts";

/** What an action can do to the Tower. */
export interface Controls {
  readonly session: Session;
  readonly agents: AgentList;
  readonly listing: Listing;
  readonly supervisor: Supervisor;
  readonly showsAllSessions: boolean;
  move(by: number): void;
  toggleDetails(): void;
  switchScope(): void;
  openTranscript(agent: AgentView): void;
  openDiff(agent: AgentView): void;
  takeOver(agent: AgentView): void;
  /** False if the agent has no dialog that this Pi can answer. */
  openDialog(agent: AgentView): boolean;
  close(): void;
  /** Unless another prompt is open. */
  ask(prompt: Prompt): void;
  report(text: string, tone: "success" | "error"): void;
  /** Reports the reply's text, or the error. */
  reportReply(reply: Promise<{ text: string }>, onRefusal?: () => void): void;
}

export type Action = {
  /** One of Pi's keybindings, which the user may have changed. */
  binding?: Keybinding;
  keys?: KeyId[];
  hint?: Hint | ((tower: Controls, selected: AgentView | undefined) => Hint);
} & (
  | { on: "list"; run(tower: Controls): void }
  /** "own agent": refused, and not hinted at, while all sessions are shown. */
  | {
      on: "any agent" | "own agent";
      /** Whether the key is hinted at. It runs either way, and can then say why it does not apply. */
      when?(tower: Controls, agent: AgentView): boolean;
      run(tower: Controls, agent: AgentView): void;
    }
);

const PAGE = 10;

function composeMessage(tower: Controls, to: AgentView): void {
  if (tower.openDialog(to)) return;
  function label(): string {
    const agent = tower.agents.get(to.id) ?? to;
    if (agent.question !== null) return `Answer ${oneLine(to.name)}: ${oneLine(agent.question)}`;
    return `${isActive(agent) ? "Steer" : "Resume"} ${oneLine(to.name)}`;
  }
  const draft = textPrompt(label, "send", (message) => {
    // A refused message is not lost.
    if (message.trim()) tower.reportReply(tower.supervisor.send(to.id, message, "user"), () => tower.ask(draft));
  });
  tower.ask(draft);
}

function stop(tower: Controls, agent: AgentView): void {
  if (agent.question === null) tower.reportReply(tower.supervisor.stop(agent.id, "user"));
  else {
    tower.agents.dismissQuestion(agent);
    tower.report(`The question of ${agent.name} is off the rail. m still answers it.`, "success");
  }
}

function confirmStopAll(tower: Controls): void {
  const question = () => `Stop all ${tower.agents.all.filter(isActive).length} runs?`;
  tower.ask(confirmation(question, "stop all", () => tower.reportReply(tower.supervisor.stopAll("user"))));
}

function deliverHere(tower: Controls, agent: AgentView): void {
  if (tower.agents.deliverHere(agent)) tower.report(`The result of ${agent.name} goes to this branch.`, "success");
  else tower.report(`${agent.name} has no held result.`, "error");
}

function bringIn(tower: Controls, agent: AgentView): void {
  if (agent.private) tower.reportReply(keepAnswerOf(tower.session, tower.supervisor, agent));
  else tower.report(`${agent.name} is no side question: the model gets its results anyway.`, "error");
}

function editFilter(tower: Controls): void {
  const { listing } = tower;
  tower.ask(
    livePrompt("Filter:", listing.filter, (text) => {
      listing.filter = text;
    }),
  );
}

function clearFilterOrClose(tower: Controls): void {
  if (tower.listing.filter) tower.listing.filter = "";
  else tower.close();
}

const escapeHint = (tower: Controls): Hint => ["esc", tower.listing.filter ? "clear filter" : "close"];
const messageHint = (_: Controls, agent?: AgentView): Hint => [
  "m",
  agent?.dialogs.length || agent?.question ? "answer" : "message",
];
const stopHint = (_: Controls, agent?: AgentView): Hint => ["s", agent?.question ? "dismiss" : "stop"];
const canStop = ({ agents }: Controls, agent: AgentView): boolean =>
  isActive(agent) || (agent.question !== null && agents.isOutstanding(agent));
const scopeHint = (tower: Controls): Hint => ["tab", tower.showsAllSessions ? "this session" : "all sessions"];

export const ACTIONS: Action[] = [
  { binding: "tui.select.up", keys: ["k"], hint: ["↑↓", "select"], on: "list", run: (tower) => tower.move(-1) },
  { binding: "tui.select.down", keys: ["j"], on: "list", run: (tower) => tower.move(1) },
  { binding: "tui.select.pageUp", on: "list", run: (tower) => tower.move(-PAGE) },
  { binding: "tui.select.pageDown", on: "list", run: (tower) => tower.move(PAGE) },
  { binding: "tui.select.confirm", hint: ["enter", "details"], on: "list", run: (tower) => tower.toggleDetails() },
  {
    keys: ["right", "o"],
    hint: ["→", "transcript"],
    on: "any agent",
    run: (tower, agent) => tower.openTranscript(agent),
  },
  { keys: ["tab"], hint: scopeHint, on: "list", run: (tower) => tower.switchScope() },
  { keys: ["/"], hint: ["/", "filter"], on: "list", run: editFilter },
  { binding: "tui.select.cancel", hint: escapeHint, on: "list", run: clearFilterOrClose },
  {
    keys: ["v"],
    hint: ["v", "diff"],
    on: "own agent",
    when: (_, agent) => agent.changes !== null || (agent.hasWorktree && isActive(agent)),
    run: (tower, agent) => tower.openDiff(agent),
  },
  ...LANDING_ACTIONS,
  { keys: ["m"], hint: messageHint, on: "own agent", when: (_, agent) => !agent.takenOver, run: composeMessage },
  {
    keys: ["t"],
    hint: ["t", "take over"],
    on: "own agent",
    when: (_, agent) => !isActive(agent) && !agent.takenOver,
    run: (tower, agent) => tower.takeOver(agent),
  },
  { keys: ["s"], hint: stopHint, on: "own agent", when: canStop, run: stop },
  {
    keys: ["shift+s"],
    hint: ["S", "stop all"],
    on: "own agent",
    when: (tower) => tower.agents.all.some(isActive),
    run: confirmStopAll,
  },
  {
    keys: ["d"],
    hint: ["d", "deliver here"],
    on: "own agent",
    when: (tower, agent) => tower.agents.statusOf(agent) === "held",
    run: deliverHere,
  },
  {
    keys: ["b"],
    hint: ["b", "bring into the conversation"],
    on: "own agent",
    when: (_, agent) => agent.private && agent.status === "completed",
    run: bringIn,
  },
];
