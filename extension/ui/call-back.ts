// Calls a person who has turned to something else back to the terminal.
import { oneLine } from "../host/text.ts";
import { isActive } from "../link/roster.ts";
import type { AgentView } from "../protocol.ts";
import { shownStatus } from "./text.ts";

/** What follows a call this soon belongs to its burst. Somebody who has not come yet is left alone for longer. */
const BURST_MS = { afterKey: 3000, unanswered: 30_000 };
const LONGEST_TEXT = 200;
const BELL = "\x07";

/** What to write to this terminal. A multiplexer drops notifications, and passes the bell on. */
export function notification(text: string, env: NodeJS.ProcessEnv): string {
  if (env.TMUX || env.STY || env.ZELLIJ || env.HERDR_ENV) return BELL;
  // A semicolon would start another field.
  const body = oneLine(text).replaceAll(";", ",").slice(0, LONGEST_TEXT).toWellFormed();
  const terminal = [env.TERM, env.TERM_PROGRAM, env.LC_TERMINAL].join(" ");
  if (/kitty/i.test(terminal)) return `\x1b]99;;Offshoot: ${body}\x1b\\`;
  if (/iterm/i.test(terminal)) return `\x1b]9;Offshoot: ${body}${BELL}`;
  return /ghostty|wezterm|foot/i.test(terminal) ? `\x1b]777;notify;Offshoot;${body}${BELL}` : BELL;
}

/** A result that wakes nobody is that of a stop which somebody asked for. */
const wasStopped = ({ status, run, offers }: AgentView): boolean =>
  status === "interrupted" && !offers.some((offer) => offer.run === run && offer.wake);

export class CallBack {
  private readonly send: (text: string) => void;
  /** The agents that were active at the last look. */
  private active = new Map<string, AgentView>();
  private last: { at: number; wasAnswered: boolean } | undefined;

  constructor(send: (text: string) => void) {
    this.send = send;
  }

  noteKey(): void {
    if (this.last) this.last.wasAnswered = true;
  }

  /** Calls, if the agents have come to need the user since the last look. */
  look(agents: AgentView[]): void {
    const before = this.active;
    this.active = new Map(agents.filter(isActive).map((agent) => [agent.id, agent]));
    for (const agent of agents) {
      const reason = this.reasonIn(agent, before.get(agent.id));
      if (reason) this.call(reason);
    }
  }

  call(text: string): void {
    const { last } = this;
    if (last && Date.now() - last.at < (last.wasAnswered ? BURST_MS.afterKey : BURST_MS.unanswered)) return;
    this.last = { at: Date.now(), wasAnswered: false };
    this.send(text);
  }

  private reasonIn(agent: AgentView, before: AgentView | undefined): string | undefined {
    const dialog = agent.dialogs.find(({ id }) => !before?.dialogs.some((seen) => seen.id === id));
    if (dialog) return `${agent.name} needs you: ${dialog.title}`;
    if (!before || isActive(agent) || wasStopped(agent)) return undefined;
    if (agent.question !== null) return `${agent.name} asks: ${agent.question}`;
    if (this.active.size > 0) return undefined;
    return `The last agent has finished. ${agent.name}: ${shownStatus(agent.status, agent)}.`;
  }
}
