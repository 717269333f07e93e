// The Control Tower: the list of agents, and what the user can do to them.
import { Input, type KeyId, matchesKey, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { messageOf } from "../binary.ts";
import { isActive } from "../parent.ts";
import type { AgentView, Reply } from "../protocol.ts";
import { type Frame, hints, rule } from "./frame.ts";
import { details, inOrder, rows } from "./summary.ts";
import { oneLine } from "./text.ts";

const LABEL_WIDTH = 10;
const LINES_PER_FACT = 6;

interface Exits {
  close(): void;
  open(agent: AgentView): void;
}

export class Tower {
  private readonly frame: Frame;
  private readonly exits: Exits;
  /** By id, so that the selection stays on its agent when the order changes. */
  private selectedId: string | undefined;
  private showsDetails = false;
  /** The agents of other sessions, while those are shown. */
  private others: AgentView[] | undefined;
  private draft: { input: Input; to: AgentView } | undefined;
  private confirmsStopAll = false;
  private notice: { text: string; isError: boolean } | undefined;

  constructor(frame: Frame, exits: Exits) {
    this.frame = frame;
    this.exits = exits;
  }

  private list(): AgentView[] {
    const { parent } = this.frame;
    return inOrder(parent, [...parent.agents, ...(this.others ?? [])]);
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

  handleInput(data: string): void {
    const { keys, parent } = this.frame;
    const is = (key: KeyId) => matchesKey(data, key);
    const stop = (target: string | null) => this.act(parent.client.request({ op: "stop", target, by: "user" }));
    const agent = this.neighbour(0);
    this.notice = undefined;
    if (this.draft) this.draft.input.handleInput(data);
    else if (this.confirmsStopAll) {
      this.confirmsStopAll = false;
      if (is("y") || is("shift+y")) stop(null);
    } else if (keys.matches(data, "tui.select.cancel")) this.exits.close();
    else if (keys.matches(data, "tui.select.up") || is("k")) this.move(-1);
    else if (keys.matches(data, "tui.select.down") || is("j")) this.move(1);
    else if (keys.matches(data, "tui.select.pageUp")) this.move(-10);
    else if (keys.matches(data, "tui.select.pageDown")) this.move(10);
    else if (keys.matches(data, "tui.select.confirm")) this.showsDetails = !this.showsDetails;
    else if (is("tab")) this.switchScope();
    else if (!agent) return;
    else if (is("right") || is("o")) this.exits.open(agent);
    else if (!(is("m") || is("s") || is("shift+s") || is("d"))) return;
    else if (this.others) this.report("All sessions are read-only. Tab returns to this one.", true);
    else if (is("m")) this.compose(agent);
    else if (is("s")) stop(agent.id);
    else if (is("shift+s")) this.confirmsStopAll = true;
    else if (parent.delivery.holds(agent)) {
      parent.delivery.callHere(agent);
      this.report(`The result of ${agent.name} goes to this branch.`, false);
    } else this.report(`${agent.name} has no held result.`, true);
  }

  private report(text: string, isError: boolean): void {
    this.notice = { text: oneLine(text), isError };
    this.frame.tui.requestRender();
  }

  private act(reply: Promise<Reply>, onRefusal?: () => void): void {
    reply.then(
      ({ text }) => this.report(text, false),
      (error: unknown) => {
        onRefusal?.();
        this.report(messageOf(error), true);
      },
    );
  }

  private compose(to: AgentView): void {
    const draft = { input: new Input(), to };
    this.draft = draft;
    draft.input.onEscape = () => {
      this.draft = undefined;
    };
    draft.input.onSubmit = (message) => {
      this.draft = undefined;
      // A refused message is not lost.
      if (message.trim()) this.act(this.frame.parent.send(to.id, message, "user"), () => (this.draft ??= draft));
    };
  }

  private switchScope(): void {
    this.others = this.others ? undefined : [];
    if (!this.others) return;
    this.frame.parent.client.request({ op: "others" }).then(
      ({ agents, text }) => {
        this.others &&= agents;
        this.report(text, true);
      },
      (error: unknown) => this.report(messageOf(error), true),
    );
  }

  private footer(width: number, focused: boolean): string[] {
    const { theme, parent } = this.frame;
    const wrapped = (text: string) =>
      wrapTextWithAnsi(text, Math.max(width - 2, 1))
        .slice(0, 3)
        .map((line) => ` ${line}`);
    const notice = this.notice?.text
      ? wrapped(theme.fg(this.notice.isError ? "error" : "success", this.notice.text))
      : [];
    if (this.confirmsStopAll) {
      const question = `Stop all ${parent.agents.filter(isActive).length} runs?`;
      return [
        ...wrapped(theme.fg("warning", question)),
        ...hints(theme, width, [
          ["y", "stop all"],
          ["any other key", "cancel"],
        ]),
      ];
    }
    if (this.draft) {
      const { input, to } = this.draft;
      input.focused = focused;
      const verb = isActive(parent.client.agents.get(to.id) ?? to) ? "Steer" : "Resume";
      const prompt = ` ${theme.fg("accent", `${verb} ${oneLine(to.name)}`)}`;
      return [
        ...notice,
        prompt,
        ...input.render(width),
        ...hints(theme, width, [
          ["enter", "send"],
          ["esc", "cancel"],
        ]),
      ];
    }
    const acts: [string, string][] = [
      ["m", "message"],
      ["s", "stop"],
      ["S", "stop all"],
      ["d", "deliver here"],
    ];
    const scope = this.others ? "this session" : "all sessions";
    const keys: [string, string][] = [
      ["↑↓", "select"],
      ["enter", "details"],
      ["→", "transcript"],
      ["tab", scope],
      ["esc", "close"],
    ];
    return [...notice, ...hints(theme, width, [...keys, ...(this.others ? [] : acts)])];
  }

  private facts(agent: AgentView, width: number, room: number): string[] {
    const all = [...details(agent), ...(this.others ? [["Folder", agent.cwd] as const] : [])];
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
    const { theme, parent } = this.frame;
    const list = this.list();
    const at = this.position(list);
    const footer = this.footer(width, focused);
    const room = Math.max(1, this.frame.height() - footer.length - 2);
    const selected = list[at];
    const facts = selected && this.showsDetails ? this.facts(selected, width, room - 3).slice(0, room - 1) : [];
    const count = Math.min(room - facts.length, Math.max(8, Math.floor(this.frame.height() / 2)));
    const first = Math.max(0, Math.min(at - Math.floor(count / 2), list.length - count));
    const body = rows(parent, list.slice(first, first + count), theme, width - 2).flatMap((row, index) =>
      first + index === at ? [theme.fg("accent", "→ ") + row, ...facts] : [`  ${row}`],
    );
    const scope = this.others ? "all sessions, read-only" : `${list.filter(isActive).length} active`;
    const place = list.length > count ? ` · ${at + 1} of ${list.length}` : "";
    const title = theme.bold("Agents") + theme.fg("muted", ` · ${scope}${place}`);
    const empty = theme.fg("muted", "  No agents yet. Ask the model to spawn one, or use /subtask <task>.");
    return [rule(theme, width, title), ...(body.length > 0 ? body : [empty]), ...footer, rule(theme, width)];
  }
}
