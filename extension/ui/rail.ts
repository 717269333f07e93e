// The rows below the editor, or the one line above it, while agents are at work or wait for somebody.
import type { Theme } from "@earendil-works/pi-coding-agent";
import type { TUI } from "@earendil-works/pi-tui";
import type { Session } from "../host/session.ts";
import { oneLine } from "../host/text.ts";
import type { Activity, AgentView } from "../protocol.ts";
import type { AgentList } from "./agent-list.ts";
import { rows } from "./summary.ts";
import { DIALOG_KEY, fit, LOOKS } from "./text.ts";

const KEY = "offshoot";
const MAX_ROWS = 4;

const hasDialog = ({ dialogs }: AgentView): boolean => dialogs.length > 0;

function rail(list: AgentList, agents: AgentView[], theme: Theme, width: number): string[] {
  const hidden = agents.slice(MAX_ROWS);
  const queued = hidden.filter(({ status }) => status === "queued").length;
  const more = theme.fg("dim", `+${hidden.length} more`) + theme.fg("warning", queued > 0 ? ` (${queued} queued)` : "");
  const asks = agents[0] && list.statusOf(agents[0]) === "asks";
  const last = [
    ...(agents.some(hasDialog) ? [theme.fg("warning", `${DIALOG_KEY} to answer`)] : []),
    ...(hidden.length > 0 ? [more] : []),
    theme.fg("dim", asks ? "/subagents, then m, to answer" : "/subagents lists them all"),
  ];
  return [...rows(list, agents.slice(0, MAX_ROWS), theme, width), fit(`  ${last.join(theme.fg("dim", " · "))}`, width)];
}

function line(list: AgentList, agents: AgentView[], theme: Theme, width: number): string[] {
  const [first] = agents;
  if (!first) return [];
  const status = list.statusOf(first);
  const alike = agents.filter((agent) => list.statusOf(agent) === status).length;
  const doing = status === "asks" ? "asking" : status;
  const counted = alike === agents.length ? `${alike} agents ${doing}` : `${agents.length} agents, ${alike} ${doing}`;
  const subject = agents.length === 1 ? `${oneLine(first.name)} ${status}` : counted;
  const pointer = hasDialog(first) ? ` · ${DIALOG_KEY} to answer` : " · /subagents";
  const { mark, color } = LOOKS[status];
  return [fit(fit(`${theme.fg(color, mark)} ${subject}`, width - pointer.length) + theme.fg("dim", pointer), width)];
}

/** How many rows the rail, or the line, takes now. */
export function railHeight(list: AgentList, activity: Activity): number {
  const count = list.ordered.slice(0, MAX_ROWS).filter((agent) => list.isOutstanding(agent)).length;
  return count === 0 ? 0 : { rail: count + 1, line: 1, off: 0 }[activity];
}

export function showRail(session: Session, list: AgentList, activity: Activity): void {
  // Even with "off", a dialog that waits has to show somewhere.
  const isShown = activity === "off" ? hasDialog : (agent: AgentView) => list.isOutstanding(agent);
  const draw = activity === "rail" ? rail : line;
  let screen: TUI | undefined;
  let clock: NodeJS.Timeout | undefined;

  function update(): void {
    const agents = session.isClosed ? [] : list.all;
    const ticks = activity === "rail" && agents.some(({ status }) => status === "running");
    if (ticks) clock ??= setInterval(() => screen?.requestRender(), 1000).unref();
    else {
      clearInterval(clock);
      clock = undefined;
    }
    const isWanted = agents.some(isShown);
    if (screen && isWanted) screen.requestRender();
    else if (screen) {
      screen = undefined;
      session.ctx.ui.setWidget(KEY, undefined);
    } else if (isWanted) {
      session.ctx.ui.setWidget(
        KEY,
        (tui, theme) => {
          screen = tui;
          return { render: (width) => draw(list, list.ordered.filter(isShown), theme, width), invalidate() {} };
        },
        { placement: activity === "rail" ? "belowEditor" : "aboveEditor" },
      );
    }
  }

  list.onChange(update);
  session.onClose(update);
  update();
}
