// The way in to what a session shows. Each view is imported when it is first needed.
import { writeSync } from "node:fs";
import type { OverlayHandle } from "@earendil-works/pi-tui";
import type { Delivery } from "../delivery/runner.ts";
import type { Session } from "../host/session.ts";
import { messageOf, plain } from "../host/text.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { AgentView } from "../protocol.ts";
import { AgentList } from "./agent-list.ts";
import type { Dialogs } from "./dialogs.ts";
import { LatestRuns } from "./latest-runs.ts";

export class Views {
  readonly agents: AgentList;
  readonly latestRuns: LatestRuns;
  private readonly session: Session;
  private readonly supervisor: Supervisor;
  /** The open screen, if it is an overlay. It has to make way for a dialog. */
  private overlay: OverlayHandle | undefined;
  private dialogs: Dialogs | undefined;

  constructor(session: Session, supervisor: Supervisor, delivery: Delivery) {
    this.session = session;
    this.supervisor = supervisor;
    this.agents = new AgentList(supervisor, delivery);
    this.latestRuns = new LatestRuns(session, supervisor.roster);
    supervisor.roster.once("populated", () => {
      this.showRailAndDialogs().catch((error: unknown) => session.warnOnce(messageOf(error)));
    });
  }

  /** The Control Tower, or an agent's transcript. Resolves when the user closes it. */
  async openScreen(agent?: AgentView): Promise<void> {
    const { session, supervisor, agents } = this;
    const { openScreen } = await import("./screen.ts");
    const openDialog = (asking: AgentView) => this.dialogs?.open(asking) ?? false;
    await openScreen({ session, supervisor, agents, openDialog }, agent, (overlay) => {
      this.overlay = overlay;
    });
  }

  /** Pi sends whatever an extension prints to stderr, but in print mode this is the answer that was asked for. */
  print(text: string): void {
    if (this.session.ctx.mode === "print") writeSync(1, `${plain(text)}\n`);
    else this.session.notify(text);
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
