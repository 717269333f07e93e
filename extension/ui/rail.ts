// The rows below the editor, or the one line above it, while agents are active or results are held.
import type { Theme } from "@earendil-works/pi-coding-agent";
import type { TUI } from "@earendil-works/pi-tui";
import { isActive, type Parent } from "../parent.ts";
import type { AgentView } from "../protocol.ts";
import { inOrder, rows, statusOf } from "./summary.ts";
import { fit, LOOKS, oneLine } from "./text.ts";

const KEY = "offshoot";
const MAX_ROWS = 4;

function rail(parent: Parent, agents: AgentView[], theme: Theme, width: number): string[] {
  const hidden = agents.slice(MAX_ROWS);
  const queued = hidden.filter(({ status }) => status === "queued").length;
  const more =
    theme.fg("dim", `  +${hidden.length} more`) + theme.fg("warning", queued > 0 ? ` (${queued} queued)` : "");
  const shown = rows(parent, agents.slice(0, MAX_ROWS), theme, width);
  return hidden.length > 0 ? [...shown, fit(more + theme.fg("dim", " · /subagents"), width)] : shown;
}

function line(parent: Parent, agents: AgentView[], theme: Theme, width: number): string[] {
  const [first] = agents;
  if (!first) return [];
  const status = statusOf(parent, first);
  const alike = agents.filter((agent) => statusOf(parent, agent) === status).length;
  const counted = alike === agents.length ? `${alike} agents ${status}` : `${agents.length} agents, ${alike} ${status}`;
  const subject = agents.length === 1 ? `${oneLine(first.name)} ${status}` : counted;
  const pointer = " · /subagents";
  const { mark, color } = LOOKS[status];
  return [fit(fit(`${theme.fg(color, mark)} ${subject}`, width - pointer.length) + theme.fg("dim", pointer), width)];
}

export function showRail(parent: Parent): void {
  const { activity } = parent.settings;
  if (activity === "off") return;
  let agents: AgentView[] = [];
  let screen: TUI | undefined;
  let clock: NodeJS.Timeout | undefined;

  parent.observers.add(() => {
    const outstanding = parent.agents.filter((agent) => isActive(agent) || statusOf(parent, agent) === "held");
    agents = parent.closed ? [] : inOrder(parent, outstanding);
    const ticks = activity === "rail" && agents.some(({ status }) => status === "running");
    if (ticks) clock ??= setInterval(() => screen?.requestRender(), 1000).unref();
    else {
      clearInterval(clock);
      clock = undefined;
    }
    if (screen && agents.length > 0) screen.requestRender();
    else if (screen) {
      screen = undefined;
      parent.ctx.ui.setWidget(KEY, undefined);
    } else if (agents.length > 0) {
      const draw = activity === "rail" ? rail : line;
      parent.ctx.ui.setWidget(
        KEY,
        (tui, theme) => {
          screen = tui;
          return { render: (width) => draw(parent, agents, theme, width), invalidate() {} };
        },
        { placement: activity === "rail" ? "belowEditor" : "aboveEditor" },
      );
    }
  });
}
