// The way in to what a session shows. Each view is imported when it is first needed.
import { writeSync } from "node:fs";
import type { OverlayHandle } from "@earendil-works/pi-tui";
import type { Delivery } from "../delivery/runner.ts";
import type { Session } from "../host/session.ts";
import { messageOf, plain } from "../host/text.ts";
import { whatWaits } from "../link/elsewhere.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { AgentView } from "../protocol.ts";
import { AgentList } from "./agent-list.ts";
import { CallBack, notification } from "./call-back.ts";
import type { Dialogs } from "./dialogs.ts";
import { isKeystroke } from "./keyboard.ts";
import { Landings } from "./landings.ts";
import { LatestRuns } from "./latest-runs.ts";

export class Views {
  readonly agents: AgentList;
  readonly latestRuns: LatestRuns;
  private readonly session: Session;
  private readonly supervisor: Supervisor;
  private readonly landings: Landings;
  /** The open screen, if it is an overlay. It has to make way for a dialog. */
  private overlay: OverlayHandle | undefined;
  private dialogs: Dialogs | undefined;

  constructor(session: Session, supervisor: Supervisor, delivery: Delivery) {
    this.session = session;
    this.supervisor = supervisor;
    this.agents = new AgentList(supervisor, delivery);
    this.latestRuns = new LatestRuns(session, supervisor.roster);
    const callBack = session.ctx.mode === "tui" ? this.startCallingBack() : undefined;
    this.landings = new Landings(session, supervisor, (text) => callBack?.call(text));
    supervisor.roster.once("populated", () => {
      this.showRailAndDialogs().catch((error: unknown) => session.warnOnce(messageOf(error)));
    });
  }

  /** The Control Tower, or an agent's transcript. Resolves when the user closes it. */
  async openScreen(agent?: AgentView): Promise<void> {
    const { session, supervisor, agents, landings } = this;
    const { openScreen } = await import("./screen.ts");
    const openDialog = (asking: AgentView) => this.dialogs?.open(asking) ?? false;
    await openScreen({ session, supervisor, agents, landings, openDialog }, agent, (overlay) => {
      this.overlay = overlay;
    });
  }

  /** Pi sends whatever an extension prints to stderr, but in print mode this is the answer that was asked for. */
  print(text: string): void {
    if (this.session.ctx.mode === "print") writeSync(1, `${plain(text)}\n`);
    else this.session.notify(text);
  }

  /** For a Pi that has just started. Nothing waits for it. */
  announceWhatWaits(): void {
    const { session } = this;
    if (session.ctx.mode !== "tui") return;
    // What keeps the store from being read has been reported with the settings.
    void whatWaits(session.ctx.cwd).then(
      (line) => line && session.notify(`Offshoot: ${line}`),
      () => {},
    );
  }

  private startCallingBack(): CallBack {
    const { session, supervisor } = this;
    const { roster } = supervisor;
    const callBack = new CallBack((text) => {
      if (supervisor.settings.notify && !session.isClosed) process.stdout.write(notification(text, process.env));
    });
    roster.on("change", () => callBack.look(roster.isOwner ? roster.agents : []));
    session.onClose(session.ctx.ui.onTerminalInput((data) => void (isKeystroke(data) && callBack.noteKey())));
    return callBack;
  }

  private async showRailAndDialogs(): Promise<void> {
    const { session, supervisor } = this;
    if (!session.ctx.hasUI) return;
    const isTerminal = session.ctx.mode === "tui";
    const { Dialogs } = await import("./dialogs.ts");
    const rail = isTerminal ? await import("./rail.ts") : undefined;
    session.ifOpen(() => {
      this.dialogs = new Dialogs(session, supervisor, (hidden) => this.overlay?.setHidden(hidden));
      rail?.showRail(session, this.agents, supervisor.settings.activity);
    });
  }
}
