// The rows below the editor, or the one line above it, while agents are active or results are held.
import type { Theme } from "@earendil-works/pi-coding-agent";
import type { TUI } from "@earendil-works/pi-tui";
import type { Session } from "../host/session.ts";
import { oneLine } from "../host/text.ts";
import { isActive } from "../link/roster.ts";
import type { Activity, AgentView } from "../protocol.ts";
import type { AgentList } from "./agent-list.ts";
import { rows } from "./summary.ts";
import { fit, LOOKS } from "./text.ts";

const KEY = "offshoot";
const MAX_ROWS = 4;

function rail(list: AgentList, agents: AgentView[], theme: Theme, width: number): string[] {
  const hidden = agents.slice(MAX_ROWS);
  const queued = hidden.filter(({ status }) => status === "queued").length;
  const more =
    theme.fg("dim", `  +${hidden.length} more`) + theme.fg("warning", queued > 0 ? ` (${queued} queued)` : "");
  const shown = rows(list, agents.slice(0, MAX_ROWS), theme, width);
  return hidden.length > 0 ? [...shown, fit(more + theme.fg("dim", " · /subagents"), width)] : shown;
}

function line(list: AgentList, agents: AgentView[], theme: Theme, width: number): string[] {
  const [first] = agents;
  if (!first) return [];
  const status = list.statusOf(first);
  const alike = agents.filter((agent) => list.statusOf(agent) === status).length;
  const counted = alike === agents.length ? `${alike} agents ${status}` : `${agents.length} agents, ${alike} ${status}`;
  const subject = agents.length === 1 ? `${oneLine(first.name)} ${status}` : counted;
  const pointer = " · /subagents";
  const { mark, color } = LOOKS[status];
  return [fit(fit(`${theme.fg(color, mark)} ${subject}`, width - pointer.length) + theme.fg("dim", pointer), width)];
}

export function showRail(session: Session, list: AgentList, activity: Activity): void {
  if (activity === "off") return;
  let agents: AgentView[] = [];
  let screen: TUI | undefined;
  let clock: NodeJS.Timeout | undefined;

  function update(): void {
    const outstanding = list.all.filter((agent) => isActive(agent) || list.statusOf(agent) === "held");
    agents = session.isClosed ? [] : list.inOrder(outstanding);
    const ticks = activity === "rail" && agents.some(({ status }) => status === "running");
    if (ticks) clock ??= setInterval(() => screen?.requestRender(), 1000).unref();
    else {
      clearInterval(clock);
      clock = undefined;
    }
    if (screen && agents.length > 0) screen.requestRender();
    else if (screen) {
      screen = undefined;
      session.ctx.ui.setWidget(KEY, undefined);
    } else if (agents.length > 0) {
      const draw = activity === "rail" ? rail : line;
      session.ctx.ui.setWidget(
        KEY,
        (tui, theme) => {
          screen = tui;
          return { render: (width) => draw(list, agents, theme, width), invalidate() {} };
        },
        { placement: activity === "rail" ? "belowEditor" : "aboveEditor" },
      );
    }
  }

  list.onChange(update);
  session.onClose(update);
  update();
}
