// The Control Tower's list. What the user can do there is in `keys.ts`.
import { wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { oneLine } from "../../host/text.ts";
import { isActive } from "../../link/roster.ts";
import type { AgentView } from "../../protocol.ts";
import type { Desk } from "../desk.ts";
import { rule } from "../frame.ts";
import { details } from "../summary.ts";
import { dollars, hasWaitingChanges } from "../text.ts";
import { type Controls, KEYS } from "./keys.ts";
import { agentsOf, type Entry } from "./listing.ts";
import { entryRows } from "./rows.ts";
import { takeOver } from "./take-over.ts";

const LABEL_WIDTH = 10;
const LINES_PER_FACT = 6;
const NO_AGENTS = "No agents yet. Ask the model to spawn one, or use /subtask <task>.";

type Exits = Pick<Controls, "close" | "openTranscript" | "openDiff" | "openLog">;

export class Tower implements Controls {
  readonly desk: Desk;
  readonly marked = new Set<string>();
  readonly close: Exits["close"];
  readonly openTranscript: Exits["openTranscript"];
  readonly openDiff: Exits["openDiff"];
  readonly openLog: Exits["openLog"];
  /** By id, so that the selection stays on its agent when the order changes. */
  private selectedId: string | undefined;
  private showsDetails = false;
  private isTakingOver = false;

  constructor(desk: Desk, exits: Exits) {
    this.desk = desk;
    this.close = exits.close;
    this.openTranscript = exits.openTranscript;
    this.openDiff = exits.openDiff;
    this.openLog = exits.openLog;
  }

  get selected(): Entry | undefined {
    return this.desk.listing.entries[this.position()];
  }

  get targets(): AgentView[] {
    const { selected, marked, desk } = this;
    if (marked.size > 0) return [...marked].flatMap((id) => desk.listing.find(id) ?? []);
    return selected ? agentsOf(selected) : [];
  }

  private position(): number {
    const { entries } = this.desk.listing;
    const at = Math.max(
      0,
      entries.findIndex(({ id }) => id === this.selectedId),
    );
    this.selectedId = entries[at]?.id;
    return at;
  }

  /** Its batch, if that is folded. */
  select(agent: AgentView): void {
    this.selectedId = this.desk.listing.entries.some(({ id }) => id === agent.id) ? agent.id : agent.parent;
  }

  move(by: number): void {
    const { entries } = this.desk.listing;
    this.selectedId = entries[Math.min(Math.max(this.position() + by, 0), entries.length - 1)]?.id;
  }

  moveOn(from: AgentView[]): void {
    for (const { id } of from) this.marked.delete(id);
  }

  toggleDetails(): void {
    this.showsDetails = !this.showsDetails;
  }

  toggleBatch(parent: string): void {
    const { others } = this.desk;
    if (!others.opened.delete(parent)) others.opened.add(parent);
    void others.refresh();
  }

  takeOver(agent: AgentView): void {
    // A second press would open a second pane, or give the terminal away twice.
    if (this.isTakingOver) return;
    this.isTakingOver = true;
    void this.desk.footer.reportReply(takeOver(this.desk, agent), agent).then(() => {
      this.isTakingOver = false;
    });
  }

  handleInput(data: string): void {
    this.desk.footer.handleInput(data, KEYS, this);
  }

  private facts(entry: Entry | undefined, width: number, room: number): string[] {
    if (entry?.kind !== "agent" || !this.showsDetails) return [];
    const { agent } = entry;
    const all = details(agent);
    if (!entry.isOwn) all.push(["Id", agent.shortId], ["Parent", agent.parent], ["Folder", agent.cwd]);
    const most = Math.max(1, Math.min(LINES_PER_FACT, Math.floor(room / 4)));
    return all.flatMap(([label, fact]) => {
      const lines = wrapTextWithAnsi(oneLine(fact), Math.max(width - LABEL_WIDTH - 1, 1));
      return lines.slice(0, most).map((line, at) => {
        const head = this.desk.frame.theme.fg("dim", (at === 0 ? `  ${label}` : "").padEnd(LABEL_WIDTH));
        return head + line + (at === most - 1 && lines.length > most ? "…" : "");
      });
    });
  }

  private title(place: string): string {
    const { frame, listing, others } = this.desk;
    const { agents, entries } = listing;
    const filter = oneLine(listing.filter);
    const waiting = agents.filter(hasWaitingChanges).length;
    const costOf = (entry: Entry) =>
      entry.kind === "batch" ? entry.batch.cost : entry.isInBatch ? 0 : entry.agent.cost;
    const facts = [
      others.isEverywhere && "all sessions",
      `${agents.filter(isActive).length} active`,
      waiting > 0 && `${waiting} to apply`,
      this.marked.size > 0 && `${this.marked.size} marked`,
      filter && `${agents.length} with "${filter}"`,
      place,
      `${dollars(entries.reduce((sum, entry) => sum + costOf(entry), 0))} in all`,
    ];
    return frame.theme.bold("Agents") + frame.theme.fg("muted", ` · ${facts.filter(Boolean).join(" · ")}`);
  }

  render(width: number, focused: boolean): string[] {
    const { frame, listing, others, footer, landings } = this.desk;
    const { theme } = frame;
    const { entries } = listing;
    const at = this.position();
    const foot = footer.render(width, focused, KEYS, this, landings.progress());
    const hasHeading = entries.at(-1)?.isOwn === false && frame.height() - foot.length > 4;
    const room = Math.max(1, frame.height() - foot.length - 2 - Number(hasHeading));
    const facts = this.facts(entries[at], width, room - 3).slice(0, room - 1);
    const count = Math.min(room - facts.length, Math.max(8, Math.floor(frame.height() / 2)));
    const first = Math.max(0, Math.min(at - Math.floor(count / 2), entries.length - count));
    const shown = entries.slice(first, first + count);
    const heading = others.isEverywhere ? "Other sessions and projects" : "Elsewhere in this project";
    const headingAt = hasHeading ? shown.findIndex(({ isOwn }) => !isOwn) : -1;
    const body = entryRows(this.desk, shown, width - 2).flatMap((row, index) => {
      const isSelected = first + index === at;
      const agents = this.marked.size > 0 ? shown.slice(index, index + 1).flatMap(agentsOf) : [];
      const isMarked = agents.some(({ id }) => this.marked.has(id));
      return [
        ...(index === headingAt ? [theme.fg("dim", `  ${heading}`)] : []),
        theme.fg("accent", (isSelected ? "→" : " ") + (isMarked ? "*" : " ")) + row,
        ...(isSelected ? facts : []),
      ];
    });
    const title = this.title(entries.length > count ? `${at + 1} of ${entries.length}` : "");
    if (body.length === 0) body.push(theme.fg("muted", `  ${listing.filter ? "No agent matches." : NO_AGENTS}`));
    while (body.length + foot.length + 2 < frame.leastHeight()) body.push("");
    return [rule(theme, width, title), ...body, ...foot, rule(theme, width)];
  }
}
