// Opens the Control Tower or a transcript, in an overlay or in place of the editor.
import type {
  Component,
  Focusable,
  OverlayHandle,
  TUI,
  TuiMouseEvent,
  TuiMouseEventResult,
} from "@earendil-works/pi-tui";
import { messageOf } from "../host/text.ts";
import type { AgentView } from "../protocol.ts";
import { DiffView } from "./diff-view.ts";
import type { Frame } from "./frame.ts";
import { railHeight } from "./rail.ts";
import { fit } from "./text.ts";
import { landingHints } from "./tower/landing.ts";
import { type Needs, Tower } from "./tower/tower.ts";
import { ItemPainter } from "./transcript-items.ts";
import { TranscriptView } from "./transcript-view.ts";

const SMALLEST_OVERLAY = { columns: 40, rows: 12 };
/** In place of the editor, Pi's footer and the rail need their rows. */
const ROWS_AROUND_EDITOR = 9;
/** Of an empty editor and Pi's footer. */
const EDITOR_ROWS = 5;

class Screen implements Component, Focusable {
  /** Asks fullscreen Pi for the page keys. */
  readonly capturesViewportInput = true;
  focused = false;
  private readonly frame: Frame;
  private readonly tower: Tower;
  /** What is shown in place of the Tower. */
  private view: TranscriptView | DiffView | undefined;
  private readonly needs: Needs;
  private readonly cleanUps: (() => void)[];

  constructor(frame: Frame, needs: Needs, close: () => void, agent: AgentView | undefined) {
    this.frame = frame;
    this.needs = needs;
    const { session, agents } = needs;
    const openTranscript = (chosen: AgentView) => this.open(chosen, () => this.leaveView());
    this.tower = new Tower(frame, needs, { close, openTranscript, openDiff: (chosen) => this.openDiff(chosen) });
    if (agent) this.open(agent, close);
    const redraw = () => frame.tui.requestRender();
    const clock = setInterval(redraw, 1000).unref();
    this.cleanUps = [() => clearInterval(clock), agents.onChange(redraw), session.onClose(() => close())];
  }

  private open(agent: AgentView, leave: () => void): void {
    this.leaveView();
    this.tower.select(agent);
    const step = (by: number) => {
      const next = this.tower.neighbour(by);
      if (next && next.id !== agent.id) this.open(next, leave);
    };
    const { session, supervisor, agents } = this.needs;
    const painter = new ItemPainter(this.frame, session, agent.cwd);
    this.view = new TranscriptView(this.frame, { agents, supervisor, painter }, agent, { leave, step });
  }

  private openDiff(agent: AgentView): void {
    const leave = () => this.leaveView();
    const act = (key: string) => {
      leave();
      this.tower.select(agent);
      // Under a filter that it no longer matches, the key would go to another agent.
      if (this.tower.neighbour(0)?.id === agent.id) this.tower.handleInput(key);
    };
    const patch = this.needs.supervisor.diff(agent.id, "user");
    this.view = new DiffView(this.frame, agent, patch, landingHints(agent), { leave, act });
  }

  private leaveView(): void {
    this.view?.dispose();
    this.view = undefined;
  }

  render(width: number): string[] {
    const lines = this.view?.render(width) ?? this.tower.render(width, this.focused);
    return lines.slice(0, this.frame.height()).map((line) => fit(line, width, true));
  }

  handleInput(data: string): void {
    try {
      (this.view ?? this.tower).handleInput(data);
    } catch (error) {
      this.needs.session.warnOnce(messageOf(error));
    }
    this.frame.tui.requestRender();
  }

  handleMouse({ type, wheelDelta = 0 }: TuiMouseEvent): TuiMouseEventResult | undefined {
    if (type !== "wheel") return undefined;
    if (this.view) this.view.scroll(wheelDelta);
    else this.tower.move(Math.sign(wheelDelta));
    return { handled: true, render: true };
  }

  invalidate(): void {
    this.view?.invalidate();
  }

  dispose(): void {
    for (const cleanUp of this.cleanUps) cleanUp();
    this.leaveView();
  }
}

/** Resolves when the user closes it. */
export async function openScreen(
  needs: Needs,
  agent: AgentView | undefined,
  onOverlay: (overlay: OverlayHandle | undefined) => void,
): Promise<void> {
  const { columns, rows } = process.stdout;
  const overlay =
    needs.supervisor.settings.viewer === "overlay" &&
    columns >= SMALLEST_OVERLAY.columns &&
    rows >= SMALLEST_OVERLAY.rows;
  const height = ({ terminal }: TUI) =>
    overlay ? terminal.rows : Math.max(terminal.rows - ROWS_AROUND_EDITOR, Math.min(terminal.rows - 2, 8), 3);
  const leastHeight = () => (overlay ? EDITOR_ROWS + railHeight(needs.agents, needs.supervisor.settings.activity) : 0);
  try {
    await needs.session.ctx.ui.custom<void>(
      (tui, theme, keys, done) =>
        new Screen({ tui, theme, keys, height: () => height(tui), leastHeight }, needs, done, agent),
      { overlay, overlayOptions: { anchor: "bottom-left", width: "100%", maxHeight: "100%" }, onHandle: onOverlay },
    );
  } finally {
    onOverlay(undefined);
  }
}
