// The Control Tower's keys. To add one, add a row to `ACTIONS`; its hint then shows in the footer, in this order.
import type { Keybinding, KeyId } from "@earendil-works/pi-tui";
import { oneLine } from "../../host/text.ts";
import { isActive } from "../../link/roster.ts";
import type { Supervisor } from "../../link/supervisor.ts";
import type { AgentView } from "../../protocol.ts";
import type { AgentList } from "../agent-list.ts";
import type { Hint } from "../frame.ts";
import { confirmation, type Prompt, textPrompt } from "./prompts.ts";

/** What an action can do to the Tower. */
export interface Controls {
  readonly agents: AgentList;
  readonly supervisor: Supervisor;
  readonly showsAllSessions: boolean;
  move(by: number): void;
  toggleDetails(): void;
  switchScope(): void;
  openTranscript(agent: AgentView): void;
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
  hint?: Hint | ((tower: Controls) => Hint);
} & (
  | { on: "list"; run(tower: Controls): void }
  /** "own agent": refused, and not hinted at, while all sessions are shown. */
  | { on: "any agent" | "own agent"; run(tower: Controls, agent: AgentView): void }
);

const PAGE = 10;

function composeMessage(tower: Controls, to: AgentView): void {
  const label = () => `${isActive(tower.agents.get(to.id) ?? to) ? "Steer" : "Resume"} ${oneLine(to.name)}`;
  const draft = textPrompt(label, "send", (message) => {
    // A refused message is not lost.
    if (message.trim()) tower.reportReply(tower.supervisor.send(to.id, message, "user"), () => tower.ask(draft));
  });
  tower.ask(draft);
}

function stop(tower: Controls, agent: AgentView): void {
  tower.reportReply(tower.supervisor.stop(agent.id, "user"));
}

function confirmStopAll(tower: Controls): void {
  const question = () => `Stop all ${tower.agents.all.filter(isActive).length} runs?`;
  tower.ask(confirmation(question, "stop all", () => tower.reportReply(tower.supervisor.stopAll("user"))));
}

function deliverHere(tower: Controls, agent: AgentView): void {
  if (tower.agents.deliverHere(agent)) tower.report(`The result of ${agent.name} goes to this branch.`, "success");
  else tower.report(`${agent.name} has no held result.`, "error");
}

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
  { binding: "tui.select.cancel", hint: ["esc", "close"], on: "list", run: (tower) => tower.close() },
  { keys: ["m"], hint: ["m", "message"], on: "own agent", run: composeMessage },
  { keys: ["s"], hint: ["s", "stop"], on: "own agent", run: stop },
  { keys: ["shift+s"], hint: ["S", "stop all"], on: "own agent", run: confirmStopAll },
  { keys: ["d"], hint: ["d", "deliver here"], on: "own agent", run: deliverHere },
];
