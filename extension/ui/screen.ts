// Opens the Control Tower or a transcript, in an overlay or in place of the editor.
import type { Component, Focusable, TUI, TuiMouseEvent, TuiMouseEventResult } from "@earendil-works/pi-tui";
import { messageOf } from "../binary.ts";
import type { Parent } from "../parent.ts";
import type { AgentView } from "../protocol.ts";
import type { Frame } from "./frame.ts";
import { fit } from "./text.ts";
import { Tower } from "./tower.ts";
import { TranscriptView } from "./transcript-view.ts";

const SMALLEST_OVERLAY = { columns: 40, rows: 12 };
/** In place of the editor, Pi's footer and the rail need their rows. */
const ROWS_AROUND_EDITOR = 9;

class Screen implements Component, Focusable {
  /** Asks fullscreen Pi for the page keys. */
  readonly capturesViewportInput = true;
  focused = false;
  private readonly frame: Frame;
  private readonly tower: Tower;
  private transcript: TranscriptView | undefined;
  private readonly clock: NodeJS.Timeout;
  private readonly close: () => void;
  private readonly observer = () => (this.frame.parent.closed ? this.close() : this.frame.tui.requestRender());

  constructor(frame: Frame, close: () => void, agent: AgentView | undefined) {
    this.frame = frame;
    this.close = close;
    this.tower = new Tower(frame, { close, open: (chosen) => this.open(chosen, () => this.leaveTranscript()) });
    if (agent) this.open(agent, close);
    this.clock = setInterval(this.observer, 1000).unref();
    frame.parent.observers.add(this.observer);
  }

  private open(agent: AgentView, leave: () => void): void {
    this.leaveTranscript();
    this.tower.select(agent);
    const step = (by: number) => {
      const next = this.tower.neighbour(by);
      if (next && next.id !== agent.id) this.open(next, leave);
    };
    this.transcript = new TranscriptView(this.frame, agent, { leave, step });
  }

  private leaveTranscript(): void {
    this.transcript?.dispose();
    this.transcript = undefined;
  }

  render(width: number): string[] {
    const lines = this.transcript?.render(width) ?? this.tower.render(width, this.focused);
    return lines.slice(0, this.frame.height()).map((line) => fit(line, width, true));
  }

  handleInput(data: string): void {
    try {
      (this.transcript ?? this.tower).handleInput(data);
    } catch (error) {
      this.frame.parent.warn(messageOf(error));
    }
    this.frame.tui.requestRender();
  }

  handleMouse({ type, wheelDelta = 0 }: TuiMouseEvent): TuiMouseEventResult | undefined {
    if (type !== "wheel") return undefined;
    if (this.transcript) this.transcript.scroll(wheelDelta);
    else this.tower.move(Math.sign(wheelDelta));
    return { handled: true, render: true };
  }

  invalidate(): void {
    this.transcript?.invalidate();
  }

  dispose(): void {
    clearInterval(this.clock);
    this.frame.parent.observers.delete(this.observer);
    this.frame.parent.overlay = undefined;
    this.leaveTranscript();
  }
}

/** Resolves when the user closes it. */
export function openScreen(parent: Parent, agent?: AgentView): Promise<void> {
  const { columns, rows } = process.stdout;
  const overlay =
    parent.settings.viewer === "overlay" && columns >= SMALLEST_OVERLAY.columns && rows >= SMALLEST_OVERLAY.rows;
  const height = ({ terminal }: TUI) =>
    overlay ? terminal.rows : Math.max(terminal.rows - ROWS_AROUND_EDITOR, Math.min(terminal.rows - 2, 8), 3);
  return parent.ctx.ui.custom<void>(
    (tui, theme, keys, done) => new Screen({ parent, tui, theme, keys, height: () => height(tui) }, done, agent),
    {
      overlay,
      overlayOptions: { anchor: "bottom-left", width: "100%", maxHeight: "100%" },
      onHandle: (handle) => {
        parent.overlay = handle;
      },
    },
  );
}
