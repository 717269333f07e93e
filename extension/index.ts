// Wires the parts to Pi's events. Pi's start waits for this file and its static imports, so those only declare things.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Bus } from "./bus/bus.ts";
import { answerOnBus } from "./bus/index.ts";
import { type CommandParts, registerCommands } from "./commands/index.ts";
import type { News } from "./delivery/news.ts";
import { followSessions, hasHostedSession, refuseOldPi } from "./host/start.ts";
import { leaveAgentIfInOtherPane } from "./host/users-pane.ts";
import type { ResultCard } from "./protocol.ts";
import { registerInertTools, registerTools, TOOL_NAMES, type ToolParts } from "./tools/index.ts";
import type { Prestarts } from "./tools/prestart.ts";

type Parts = ToolParts & CommandParts & { bus: Bus; prestarts: Prestarts; news: News; ready: Promise<void> };

export default async function offshoot(pi: ExtensionAPI): Promise<void> {
  if (refuseOldPi(pi)) return;
  leaveAgentIfInOtherPane(process.env);
  if (process.env.OFFSHOOT_CHILD) return registerInertTools(pi, JSON.parse(process.env.OFFSHOOT_CHILD));

  const sequelOf = (card: ResultCard) => partsIfOpen()?.views.latestRuns.sequelOf(card);
  let cards: typeof import("./ui/cards.ts") | undefined;
  async function loadCards(): Promise<void> {
    cards ??= await import("./ui/cards.ts");
    cards.registerCards(pi, sequelOf);
  }

  async function openParts(ctx: ExtensionContext, isReload: boolean): Promise<Parts> {
    const isNewPi = !hasHostedSession();
    await loadCards();
    const { Session } = await import("./host/session.ts");
    const { quitOnSignals } = await import("./host/signals.ts");
    const { Supervisor } = await import("./link/supervisor.ts");
    const { Delivery } = await import("./delivery/runner.ts");
    const { News } = await import("./delivery/news.ts");
    const { Waits } = await import("./delivery/waits.ts");
    const { askWaitingQuestion, markSwitchedFork, shareCacheIfSide } = await import("./fork/side-question.ts");
    const { TurnProgress } = await import("./fork/progress.ts");
    const { Prestarts } = await import("./tools/prestart.ts");
    const { Bus } = await import("./bus/bus.ts");
    const { Views } = await import("./ui/views.ts");

    const session = await Session.open(pi, ctx);
    const supervisor = new Supervisor(session, TOOL_NAMES, listTemplates);
    const delivery = new Delivery(session, supervisor, isReload);
    const views = new Views(session, supervisor, delivery);
    const waits = new Waits(session, supervisor);
    supervisor.roster.once("populated", () => quitOnSignals(session));
    markSwitchedFork(session);
    await shareCacheIfSide(session);
    const ready = supervisor.ready.then(() => {
      delivery.opened();
      session.ifOpen(() => askWaitingQuestion(session));
      if (isNewPi) session.ifOpen(() => views.announceWhatWaits());
    });
    return {
      session,
      supervisor,
      delivery,
      views,
      waits,
      bus: new Bus(session, supervisor, delivery, everyoneListens),
      news: new News(session, supervisor),
      progress: new TurnProgress(),
      prestarts: new Prestarts(session, supervisor),
      ready,
    };
  }

  const { parts, partsIfOpen } = followSessions(pi, openParts);
  const listTemplates = registerTools(pi, parts, (name) => cards?.toolRenderers(name, sequelOf));
  registerCommands(pi, parts);
  const everyoneListens = answerOnBus(pi, async () => (await parts()).bus);
  // When it replaces or reloads a session, Pi may draw the conversation before `session_start`.
  if (hasHostedSession()) await loadCards();

  pi.on("before_agent_start", async () => {
    const { session, supervisor, delivery, ready } = await parts();
    session.runStarted();
    await ready;
    supervisor.retryAttach();
    return delivery.atRunStart();
  });
  pi.on("input", () => partsIfOpen()?.waits.endAll());
  pi.on("message_start", () => partsIfOpen()?.delivery.review());
  pi.on("message_update", (event) => partsIfOpen()?.prestarts.observe(event));
  pi.on("tool_execution_start", (event) => partsIfOpen()?.prestarts.callBegan(event.toolCallId));
  pi.on("tool_execution_end", (event) => {
    partsIfOpen()?.progress.callEnded(event);
    partsIfOpen()?.prestarts.abandon(event.toolCallId);
  });
  pi.on("turn_end", (event, ctx) => {
    partsIfOpen()?.progress.turnEnded();
    partsIfOpen()?.prestarts.abandon();
    return partsIfOpen()?.delivery.atTurnEnd(event, ctx.signal?.aborted ?? false);
  });
  pi.on("agent_before_settle", (event) => partsIfOpen()?.delivery.beforeSettle(event));
  // Pi calls these after those above, so they know whether a result has brought about another request.
  pi.on("before_agent_start", () => partsIfOpen()?.news.atRunStart());
  pi.on("turn_end", (event) => partsIfOpen()?.news.atBoundary(event));
  pi.on("agent_before_settle", (event) => partsIfOpen()?.news.atBoundary(event));
  pi.on("agent_settled", (event) => {
    partsIfOpen()?.session.runEnded();
    partsIfOpen()?.delivery.atRunEnd(event.aborted);
  });
  pi.on("session_tree", () => partsIfOpen()?.delivery.review());
}
