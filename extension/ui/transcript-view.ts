// A read-only, scrolling view of one agent's transcript. Its position is an item and a line in it, so the cost
// of a frame does not depend on the length of the conversation.
import { type JsonAgentSessionEvent, keyText } from "@earendil-works/pi-coding-agent";
import { type KeyId, matchesKey } from "@earendil-works/pi-tui";
import { messageOf, oneLine } from "../host/text.ts";
import type { TranscriptFrame } from "../link/client.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { AgentView } from "../protocol.ts";
import type { AgentList } from "./agent-list.ts";
import { type Frame, type Hint, hints, rule } from "./frame.ts";
import { messageVerb } from "./messages.ts";
import { elapsed } from "./summary.ts";
import { dollars, LOOKS } from "./text.ts";
import { type Item, Transcript } from "./transcript.ts";
import type { ItemPainter } from "./transcript-items.ts";

interface Position {
  item: number;
  line: number;
}

interface Needs {
  agents: AgentList;
  supervisor: Supervisor;
  painter: ItemPainter;
}

interface Exits {
  leave(): void;
  step(by: number): void;
  /** Leaves for the Control Tower, with a message to this agent begun. */
  message(): void;
}

const note = (text: string): Item => ({ kind: "note", text, version: 0 });

export class TranscriptView {
  private readonly frame: Frame;
  private readonly agents: AgentList;
  private readonly supervisor: Supervisor;
  private readonly agent: AgentView;
  private readonly exits: Exits;
  private readonly painter: ItemPainter;
  private transcript: Transcript | undefined;
  private placeholder = note("Loading…");
  private fold = note("");
  private showsInherited = false;
  /** The first line in view; undefined while the view follows the end. */
  private top: Position | undefined;
  private size = { width: 80, height: 20 };

  constructor(frame: Frame, { agents, supervisor, painter }: Needs, agent: AgentView, exits: Exits) {
    this.frame = frame;
    this.agent = agent;
    this.exits = exits;
    this.agents = agents;
    this.supervisor = supervisor;
    this.painter = painter;
    // A settled fork opens at its own task. One that is working is followed, like any agent.
    if (agent.inherited !== null && agent.endedAt) this.top = { item: 0, line: 0 };
    if (agents.get(agent.id)) {
      supervisor.setViewer({ agent: agent.id, receive: (received) => this.receive(received) });
    } else this.receive({ resync: { agent: agent.id, events: [] } });
  }

  private receive(frame: TranscriptFrame): void {
    try {
      if ("resync" in frame) {
        this.painter.clear();
        this.transcript = new Transcript(this.agent.sessionFile, this.agent.inherited ?? 0);
        this.placeholder = note("Nothing has been said yet.");
        this.fold = note(`▸ ${this.transcript.inherited} inherited messages, folded. Press i to show them.`);
      }
      for (const event of "resync" in frame ? frame.resync.events : [frame.event.event])
        this.transcript?.apply(event as JsonAgentSessionEvent);
    } catch (error) {
      this.transcript = undefined;
      this.placeholder = note(`The transcript cannot be read: ${messageOf(error)}`);
    }
    this.frame.tui.requestRender();
  }

  private items(): Item[] {
    const { items = [], inherited = 0 } = this.transcript ?? {};
    if (items.length === 0) return [this.placeholder];
    return inherited > 0 && !this.showsInherited ? [this.fold, ...items.slice(inherited)] : items;
  }

  private linesOf(item: Item | undefined): string[] {
    return item ? this.painter.lines(item, this.size.width) : [];
  }

  /** `from`, moved by some lines, and no further up than the start. */
  private moved(items: Item[], from: Position, by: number): Position {
    let { item } = from;
    let line = from.line + by;
    while (line < 0 && item > 0) line += this.linesOf(items[--item]).length;
    while (item < items.length && line >= this.linesOf(items[item]).length) line -= this.linesOf(items[item++]).length;
    return { item, line: Math.max(line, 0) };
  }

  private lastPage(items: Item[]): Position {
    return this.moved(items, { item: items.length, line: 0 }, -this.size.height);
  }

  private isPast(items: Item[], position: Position): boolean {
    const last = this.lastPage(items);
    return position.item > last.item || (position.item === last.item && position.line >= last.line);
  }

  scroll(by: number): void {
    const items = this.items();
    const top = this.moved(items, this.top ?? this.lastPage(items), by);
    this.top = this.isPast(items, top) ? undefined : top;
  }

  handleInput(data: string): void {
    const { keys } = this.frame;
    const is = (key: KeyId) => matchesKey(data, key);
    const page = Math.max(1, this.size.height - 1);
    if (keys.matches(data, "tui.select.cancel")) this.exits.leave();
    else if (keys.matches(data, "tui.select.up") || is("k")) this.scroll(-1);
    else if (keys.matches(data, "tui.select.down") || is("j")) this.scroll(1);
    else if (keys.matches(data, "tui.select.pageUp")) this.scroll(-page);
    else if (keys.matches(data, "tui.select.pageDown")) this.scroll(page);
    else if (is("home")) this.top = { item: 0, line: 0 };
    else if (is("end")) this.top = undefined;
    else if (is("left") || is("right")) this.exits.step(is("left") ? -1 : 1);
    else if (is("m")) this.exits.message();
    else if (is("i") && this.transcript?.inherited) {
      this.showsInherited = !this.showsInherited;
      this.top = { item: 0, line: 0 };
    } else if (keys.matches(data, "app.tools.expand")) {
      this.painter.expandsTools = !this.painter.expandsTools;
      this.invalidate();
    } else if (keys.matches(data, "app.thinking.toggle")) {
      this.painter.hidesThinking = !this.painter.hidesThinking;
      this.invalidate();
    }
  }

  render(width: number): string[] {
    const { theme } = this.frame;
    const agent = this.agents.get(this.agent.id) ?? this.agent;
    const keys: Hint[] = [
      ["m", messageVerb(agent)],
      ["↑↓", "scroll"],
      ["←→", "agent"],
      [keyText("app.tools.expand"), "tools"],
      [keyText("app.thinking.toggle"), "thinking"],
      ["esc", "back"],
    ];
    const footer = hints(theme, width, this.frame.height() < 10 ? keys.slice(-1) : keys);
    this.size = { width, height: Math.max(1, this.frame.height() - footer.length - 2) };

    const items = this.items();
    const scrolled = this.top && !this.isPast(items, this.top) ? this.top : undefined;
    const top = scrolled ?? this.lastPage(items);
    const body = this.linesOf(items[top.item]).slice(top.line, top.line + this.size.height);
    for (let at = top.item + 1; at < items.length && body.length < this.size.height; at++)
      body.push(...this.linesOf(items[at]).slice(0, this.size.height - body.length));
    while (body.length < this.size.height) body.push("");

    const status = this.agents.statusOf(agent);
    const facts = [agent.shortId, elapsed(agent), dollars(agent.cost), `${agent.provider}/${agent.model}`];
    const title = `${theme.bold(oneLine(agent.name))} ${theme.fg(LOOKS[status].color, status)}`;
    const head = rule(theme, width, title + theme.fg("muted", ` · ${oneLine(facts.filter(Boolean).join(" · "))}`));
    return [head, ...body, rule(theme, width, scrolled && theme.fg("muted", "more below · end follows")), ...footer];
  }

  invalidate(): void {
    this.painter.clear();
  }

  dispose(): void {
    this.painter.clear();
    this.supervisor.setViewer(undefined);
  }
}
