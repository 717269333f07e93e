// The Control Tower: the list of agents. What the user can do to them is in `actions.ts`.
import { matchesKey, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import type { Session } from "../../host/session.ts";
import { messageOf, oneLine } from "../../host/text.ts";
import { isActive } from "../../link/roster.ts";
import type { Supervisor } from "../../link/supervisor.ts";
import type { AgentView } from "../../protocol.ts";
import type { AgentList } from "../agent-list.ts";
import { type Frame, footerText, hints, rule } from "../frame.ts";
import { details, originColumns, rows } from "../summary.ts";
import { dollars } from "../text.ts";
import { ACTIONS, type Action, type Controls } from "./actions.ts";
import { Listing } from "./listing.ts";
import type { Prompt } from "./prompts.ts";
import { takeOver } from "./take-over.ts";

const LABEL_WIDTH = 10;
const LINES_PER_FACT = 6;
const NO_AGENTS = "No agents yet. Ask the model to spawn one, or use /subtask <task>.";

type Exits = Pick<Controls, "close" | "openTranscript" | "openDiff">;
export type Needs = Pick<Controls, "session" | "supervisor" | "agents" | "openDialog">;

export class Tower implements Controls {
  readonly session: Session;
  readonly agents: AgentList;
  readonly listing: Listing;
  readonly openDialog: Needs["openDialog"];
  readonly supervisor: Supervisor;
  readonly close: Exits["close"];
  readonly openTranscript: Exits["openTranscript"];
  readonly openDiff: Exits["openDiff"];
  private readonly frame: Frame;
  /** By id, so that the selection stays on its agent when the order changes. */
  private selectedId: string | undefined;
  private showsDetails = false;
  private opening: Promise<void> | undefined;
  private prompt: Prompt | undefined;
  /** `about`: the agent that was selected, as it was then. */
  private notice: { text: string; tone: "success" | "error"; about?: AgentView } | undefined;

  constructor(frame: Frame, { session, supervisor, agents, openDialog }: Needs, exits: Exits) {
    this.frame = frame;
    this.session = session;
    this.agents = agents;
    this.listing = new Listing(agents);
    this.openDialog = openDialog;
    this.supervisor = supervisor;
    this.close = exits.close;
    this.openTranscript = exits.openTranscript;
    this.openDiff = exits.openDiff;
  }

  get showsAllSessions(): boolean {
    return this.listing.others !== undefined;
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
    const { list } = this.listing;
    return list.at((this.position(list) + by) % list.length);
  }

  move(by: number): void {
    const { list } = this.listing;
    this.selectedId = list[Math.min(Math.max(this.position(list) + by, 0), list.length - 1)]?.id;
  }

  toggleDetails(): void {
    this.showsDetails = !this.showsDetails;
  }

  switchScope(): void {
    this.listing.others = this.showsAllSessions ? undefined : [];
    if (!this.showsAllSessions) return;
    this.supervisor.listOtherSessions().then(
      ({ agents, warnings }) => {
        if (this.showsAllSessions) this.listing.others = agents;
        this.report(warnings.join(" "), "error");
      },
      (error: unknown) => this.report(messageOf(error), "error"),
    );
  }

  takeOver(agent: AgentView): void {
    // A second press would open a second pane, or give the terminal away twice.
    this.opening ??= takeOver(this.frame.tui, this.supervisor, agent)
      .then(
        ({ text }) => this.report(text, "success"),
        (error: unknown) => this.report(messageOf(error), "error"),
      )
      .finally(() => {
        this.opening = undefined;
      });
  }

  ask(prompt: Prompt): void {
    this.prompt ??= prompt;
  }

  report(text: string, tone: "success" | "error"): void {
    this.notice = { text: oneLine(text), tone, about: this.agents.get(this.selectedId ?? "") };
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

  private footer(selected: AgentView | undefined, width: number, focused: boolean): string[] {
    const { theme } = this.frame;
    const about = this.notice?.about;
    const now = about && this.agents.get(about.id);
    // "It was interrupted" must not stand under an agent that has been resumed, nor "Resumed" under one that is done.
    if (about && (!now || about.run !== now.run || (isActive(about) && !isActive(now)))) this.notice = undefined;
    const notice = this.notice?.text ? footerText(theme.fg(this.notice.tone, this.notice.text), width) : [];
    if (this.prompt) return [...notice, ...this.prompt.render(theme, width, focused)];
    const applies = (action: Action) => action.on === "list" || (selected && (action.when?.(this, selected) ?? true));
    const keys = ACTIONS.filter((action) => this.isAllowed(action) && applies(action))
      .map(({ hint }) => (typeof hint === "function" ? hint(this, selected) : hint))
      .filter((hint) => hint !== undefined);
    return [...notice, ...hints(theme, width, keys)];
  }

  private facts(agent: AgentView, width: number, room: number): string[] {
    const all = details(agent);
    if (this.showsAllSessions) all.push(["Id", agent.shortId], ["Parent", agent.parent], ["Folder", agent.cwd]);
    const most = Math.max(1, Math.min(LINES_PER_FACT, Math.floor(room / 4)));
    return all.flatMap(([label, fact]) => {
      const lines = wrapTextWithAnsi(oneLine(fact), Math.max(width - LABEL_WIDTH - 1, 1));
      return lines.slice(0, most).map((line, at) => {
        const head = this.frame.theme.fg("dim", (at === 0 ? `  ${label}` : "").padEnd(LABEL_WIDTH));
        return head + line + (at === most - 1 && lines.length > most ? "…" : "");
      });
    });
  }

  private title(list: AgentView[], place: string): string {
    const { theme } = this.frame;
    const filter = oneLine(this.listing.filter);
    const waiting = list.filter((agent) => !isActive(agent) && agent.changes?.state === "waiting").length;
    const facts = [
      this.showsAllSessions ? "all sessions, read-only" : `${list.filter(isActive).length} active`,
      waiting > 0 && `${waiting} to apply`,
      filter && `${list.length} with "${filter}"`,
      place,
      `${dollars(list.reduce((sum, { cost }) => sum + cost, 0))} in all`,
    ];
    return theme.bold("Agents") + theme.fg("muted", ` · ${facts.filter(Boolean).join(" · ")}`);
  }

  render(width: number, focused: boolean): string[] {
    const { theme } = this.frame;
    const { list } = this.listing;
    const at = this.position(list);
    const selected = list[at];
    const footer = this.footer(selected, width, focused);
    const room = Math.max(1, this.frame.height() - footer.length - 2);
    const facts = selected && this.showsDetails ? this.facts(selected, width, room - 3).slice(0, room - 1) : [];
    const count = Math.min(room - facts.length, Math.max(8, Math.floor(this.frame.height() / 2)));
    const first = Math.max(0, Math.min(at - Math.floor(count / 2), list.length - count));
    const columns = this.showsAllSessions ? originColumns : undefined;
    const body = rows(this.agents, list.slice(first, first + count), theme, width - 2, columns).flatMap((row, index) =>
      first + index === at ? [theme.fg("accent", "→ ") + row, ...facts] : [`  ${row}`],
    );
    const title = this.title(list, list.length > count ? `${at + 1} of ${list.length}` : "");
    const empty = theme.fg("muted", `  ${this.listing.filter ? "No agent matches." : NO_AGENTS}`);
    if (body.length === 0) body.push(empty);
    while (body.length + footer.length + 2 < this.frame.leastHeight()) body.push("");
    return [rule(theme, width, title), ...body, ...footer, rule(theme, width)];
  }
}
