// The Control Tower: the list of agents. What the user can do to them is in `actions.ts`.
import { matchesKey, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { messageOf, oneLine } from "../../host/text.ts";
import { isActive } from "../../link/roster.ts";
import type { Supervisor } from "../../link/supervisor.ts";
import type { AgentView } from "../../protocol.ts";
import type { AgentList } from "../agent-list.ts";
import { type Frame, footerText, hints, rule } from "../frame.ts";
import { details, rows } from "../summary.ts";
import { ACTIONS, type Action, type Controls } from "./actions.ts";
import type { Prompt } from "./prompts.ts";

const LABEL_WIDTH = 10;
const LINES_PER_FACT = 6;

type Exits = Pick<Controls, "close" | "openTranscript">;
type Scope = { kind: "this session" } | { kind: "all sessions"; others: AgentView[] };

export class Tower implements Controls {
  readonly agents: AgentList;
  readonly supervisor: Supervisor;
  readonly close: Exits["close"];
  readonly openTranscript: Exits["openTranscript"];
  private readonly frame: Frame;
  /** By id, so that the selection stays on its agent when the order changes. */
  private selectedId: string | undefined;
  private showsDetails = false;
  private scope: Scope = { kind: "this session" };
  private prompt: Prompt | undefined;
  private notice: { text: string; tone: "success" | "error" } | undefined;

  constructor(frame: Frame, agents: AgentList, supervisor: Supervisor, exits: Exits) {
    this.frame = frame;
    this.agents = agents;
    this.supervisor = supervisor;
    this.close = exits.close;
    this.openTranscript = exits.openTranscript;
  }

  get showsAllSessions(): boolean {
    return this.scope.kind === "all sessions";
  }

  private list(): AgentView[] {
    const others = this.scope.kind === "all sessions" ? this.scope.others : [];
    return this.agents.inOrder([...this.agents.all, ...others]);
  }

  private position(list: AgentView[]): number {
    const at = Math.max(
      0,
      list.findIndex(({ id }) => id === this.selectedId),
    );
    this.selectedId = list[at]?.id;
    return at;
  }

  select(agent: AgentView): void {
    this.selectedId = agent.id;
  }

  /** Wraps around. */
  neighbour(by: number): AgentView | undefined {
    const list = this.list();
    return list.at((this.position(list) + by) % list.length);
  }

  move(by: number): void {
    const list = this.list();
    this.selectedId = list[Math.min(Math.max(this.position(list) + by, 0), list.length - 1)]?.id;
  }

  toggleDetails(): void {
    this.showsDetails = !this.showsDetails;
  }

  switchScope(): void {
    if (this.showsAllSessions) {
      this.scope = { kind: "this session" };
      return;
    }
    const scope: Scope = { kind: "all sessions", others: [] };
    this.scope = scope;
    this.supervisor.listOtherSessions().then(
      ({ agents, warnings }) => {
        scope.others = agents;
        this.report(warnings.join(" "), "error");
      },
      (error: unknown) => this.report(messageOf(error), "error"),
    );
  }

  ask(prompt: Prompt): void {
    this.prompt ??= prompt;
  }

  report(text: string, tone: "success" | "error"): void {
    this.notice = { text: oneLine(text), tone };
    this.frame.tui.requestRender();
  }

  reportReply(reply: Promise<{ text: string }>, onRefusal?: () => void): void {
    reply.then(
      ({ text }) => this.report(text, "success"),
      (error: unknown) => {
        onRefusal?.();
        this.report(messageOf(error), "error");
      },
    );
  }

  handleInput(data: string): void {
    this.notice = undefined;
    if (this.prompt) {
      this.prompt.handleInput(data, () => {
        this.prompt = undefined;
      });
      return;
    }
    // The user's own keybindings go before our keys.
    const action =
      ACTIONS.find(({ binding }) => binding && this.frame.keys.matches(data, binding)) ??
      ACTIONS.find(({ keys }) => keys?.some((key) => matchesKey(data, key)));
    if (action) this.perform(action);
  }

  private isAllowed(action: Action): boolean {
    return action.on !== "own agent" || !this.showsAllSessions;
  }

  private perform(action: Action): void {
    const agent = this.neighbour(0);
    if (action.on === "list") action.run(this);
    else if (agent && this.isAllowed(action)) action.run(this, agent);
    else if (agent) this.report("All sessions are read-only. Tab returns to this one.", "error");
  }

  private footer(width: number, focused: boolean): string[] {
    const { theme } = this.frame;
    const notice = this.notice?.text ? footerText(theme.fg(this.notice.tone, this.notice.text), width) : [];
    if (this.prompt) return [...notice, ...this.prompt.render(theme, width, focused)];
    const keys = ACTIONS.filter((action) => this.isAllowed(action))
      .map(({ hint }) => (typeof hint === "function" ? hint(this) : hint))
      .filter((hint) => hint !== undefined);
    return [...notice, ...hints(theme, width, keys)];
  }

  private facts(agent: AgentView, width: number, room: number): string[] {
    const all = [...details(agent), ...(this.showsAllSessions ? [["Folder", agent.cwd] as const] : [])];
    const most = Math.max(1, Math.min(LINES_PER_FACT, Math.floor(room / 4)));
    return all.flatMap(([label, fact]) => {
      const lines = wrapTextWithAnsi(oneLine(fact), Math.max(width - LABEL_WIDTH - 1, 1));
      return lines.slice(0, most).map((line, at) => {
        const head = this.frame.theme.fg("dim", (at === 0 ? `  ${label}` : "").padEnd(LABEL_WIDTH));
        return head + line + (at === most - 1 && lines.length > most ? "…" : "");
      });
    });
  }

  render(width: number, focused: boolean): string[] {
    const { theme } = this.frame;
    const list = this.list();
    const at = this.position(list);
    const footer = this.footer(width, focused);
    const room = Math.max(1, this.frame.height() - footer.length - 2);
    const selected = list[at];
    const facts = selected && this.showsDetails ? this.facts(selected, width, room - 3).slice(0, room - 1) : [];
    const count = Math.min(room - facts.length, Math.max(8, Math.floor(this.frame.height() / 2)));
    const first = Math.max(0, Math.min(at - Math.floor(count / 2), list.length - count));
    const body = rows(this.agents, list.slice(first, first + count), theme, width - 2).flatMap((row, index) =>
      first + index === at ? [theme.fg("accent", "→ ") + row, ...facts] : [`  ${row}`],
    );
    const scope = this.showsAllSessions ? "all sessions, read-only" : `${list.filter(isActive).length} active`;
    const place = list.length > count ? ` · ${at + 1} of ${list.length}` : "";
    const title = theme.bold("Agents") + theme.fg("muted", ` · ${scope}${place}`);
    const empty = theme.fg("muted", "  No agents yet. Ask the model to spawn one, or use /subtask <task>.");
    return [rule(theme, width, title), ...(body.length > 0 ? body : [empty]), ...footer, rule(theme, width)];
  }
}
