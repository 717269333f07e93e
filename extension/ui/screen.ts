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
import type { Desk, Needs } from "./desk.ts";
import { DiffView } from "./diff/view.ts";
import { Footer } from "./footer.ts";
import type { Frame } from "./frame.ts";
import { LogView } from "./log-view.ts";
import { composeMessage } from "./messages.ts";
import { railHeight } from "./rail.ts";
import { fit } from "./text.ts";
import { Listing } from "./tower/listing.ts";
import { Others } from "./tower/others.ts";
import { Tower } from "./tower/tower.ts";
import { ItemPainter } from "./transcript-items.ts";
import { TranscriptView } from "./transcript-view.ts";

const SMALLEST_OVERLAY = { columns: 40, rows: 12 };
/** In place of the editor, Pi's footer and the rail need their rows. */
const ROWS_AROUND_EDITOR = 9;
/** Of an empty editor and Pi's footer. */
const EDITOR_ROWS = 5;

/**
 * Changes that come to wait alter how the others stand, and a new supervisor knows only what is stored of them.
 * Returns what to call when either may have happened.
 */
function watchChanges({ agents, supervisor }: Needs): () => void {
  let known = "";
  return () => {
    const runs = agents.all.flatMap((agent) => (agent.changes && agent.endedAt !== null ? [agent.run] : [])).join();
    const seen = `${supervisor.roster.snapshots} ${runs}`;
    if (runs && seen !== known) supervisor.refreshChanges();
    known = seen;
  };
}

type View = TranscriptView | DiffView | LogView;

class Screen implements Component, Focusable {
  /** Asks fullscreen Pi for the page keys. */
  readonly capturesViewportInput = true;
  focused = false;
  private readonly desk: Desk;
  private readonly tower: Tower;
  /** What is shown in place of the Tower. */
  private view: View | undefined;
  private readonly cleanUps: (() => void)[];

  constructor(frame: Frame, needs: Needs, others: Others, close: () => void, agent: AgentView | undefined) {
    const { session, agents, landings } = needs;
    const listing = new Listing(agents, others);
    const footer = new Footer(frame, (id) => listing.find(id));
    this.desk = { ...needs, frame, footer, listing, others };
    const openTranscript = (chosen: AgentView) => this.openTranscript(chosen, () => this.leaveView());
    this.tower = new Tower(this.desk, {
      close,
      openTranscript,
      openDiff: (chosen) => this.openDiff(chosen),
      openLog: (chosen) => this.openLog(chosen),
    });
    if (agent) this.openTranscript(agent, close);
    const redraw = () => frame.tui.requestRender();
    const clock = setInterval(redraw, 1000).unref();
    others.onChange = redraw;
    const keepCurrent = watchChanges(needs);
    keepCurrent();
    this.cleanUps = [
      () => clearInterval(clock),
      agents.onChange(redraw),
      agents.onChange(keepCurrent),
      landings.reportTo(footer),
      session.onClose(() => close()),
    ];
  }

  private show(agent: AgentView, view: () => View): void {
    this.leaveView();
    this.tower.select(agent);
    this.view = view();
  }

  private openTranscript(agent: AgentView, leave: () => void): void {
    const { frame, session, supervisor, agents, listing } = this.desk;
    const step = (by: number) => {
      const next = listing.neighbour(agent, by > 0 ? 1 : -1);
      if (next) this.openTranscript(next, leave);
    };
    const message = () => {
      this.leaveView();
      composeMessage(this.desk, agent);
    };
    const painter = new ItemPainter(frame, session, agent.cwd);
    this.show(agent, () => new TranscriptView(frame, { agents, supervisor, painter }, agent, { leave, step, message }));
  }

  private openDiff(agent: AgentView): void {
    const exits = {
      leave: () => this.leaveView(),
      open: (next: AgentView) => this.openDiff(next),
      openLog: (of: AgentView) => this.openLog(of),
    };
    this.attempt(() => this.show(agent, () => new DiffView(this.desk, agent, exits)));
  }

  /** Leaving it returns to the diff from which it was opened, as that was. */
  private openLog(agent: AgentView): void {
    const behind = this.view;
    this.view = new LogView(this.desk, agent, () => {
      this.view?.dispose();
      this.view = behind;
    });
  }

  /** An exception would end Pi. */
  private attempt(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.desk.footer.report(messageOf(error), "error");
    }
    this.desk.frame.tui.requestRender();
  }

  private leaveView(): void {
    this.view?.dispose();
    this.view = undefined;
  }

  render(width: number): string[] {
    const lines = (this.view ?? this.tower).render(width, this.focused);
    return lines.slice(0, this.desk.frame.height()).map((line) => fit(line, width, true));
  }

  handleInput(data: string): void {
    this.attempt(() => (this.view ?? this.tower).handleInput(data));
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
  const others = new Others(needs.session);
  try {
    // An empty list must not show before the first look.
    if (!agent) await others.refresh();
    await needs.session.ctx.ui.custom<void>(
      (tui, theme, keys, done) =>
        new Screen({ tui, theme, keys, height: () => height(tui), leastHeight }, needs, others, done, agent),
      { overlay, overlayOptions: { anchor: "bottom-left", width: "100%", maxHeight: "100%" }, onHandle: onOverlay },
    );
  } finally {
    others.close();
    onOverlay(undefined);
  }
}
