// What a session can ask of its supervisor. Outside this folder nothing writes a request.
import { randomUUID } from "node:crypto";
import { describeCaller, runtime } from "../host/caller.ts";
import type { CloseReason, Session } from "../host/session.ts";
import { messageOf, plain } from "../host/text.ts";
import {
  type Actor,
  type AgentView,
  type Caller,
  type CommitDraft,
  type DialogAnswer,
  type Landed,
  type Loaded,
  PROTOCOL_VERSION,
  type Receipt,
  type Repaired,
  type Request,
  type Results,
  type RunReport,
  type SpawnOptions,
  type Text,
} from "../protocol.ts";
import { unlessAborted } from "./abort.ts";
import { MissingBinary, runVerb } from "./binary.ts";
import { Client, type Following, type Viewer } from "./client.ts";
import { whatWaits } from "./elsewhere.ts";
import { Roster } from "./roster.ts";
import { quitAllSessions, watchEndpoint } from "./socket.ts";

const LAST_LOOK_MS = 2000;

export type Settings = Pick<Loaded, "activity" | "viewer" | "notify" | "templateList" | "news">;
/** A request's own fields, without those that are filled in here. */
type Fields<Op extends Request["op"], Filled extends string = never> = Omit<
  Extract<Request, { op: Op }>,
  "op" | Filled
>;

export type LandOrder = Pick<Fields<"land">, "targets" | "action" | "by" | "options"> & { force?: boolean };

export class Supervisor {
  readonly roster = new Roster();
  /** Resolves once the settings are read and, if the session has work outstanding, the roster is current. */
  readonly ready: Promise<void>;
  settings: Settings = { activity: "rail", viewer: "overlay", notify: true, templateList: "", news: [] };
  private readonly session: Session;
  private readonly client: Client;
  private readonly ownTools: string[];
  /** A spawn may first have to look up its template's model. The calls that follow it must not overtake it. */
  private spawnsSent: Promise<void> = Promise.resolve();

  /** `ownTools`: Offshoot's, which a fresh agent never gets. */
  constructor(session: Session, ownTools: string[], onTemplateList: (list: string) => void) {
    this.session = session;
    this.ownTools = ownTools;
    this.client = new Client(session, this.roster);
    const [isTerminal, folder] = [session.ctx.mode === "tui", session.ctx.cwd];
    session.onClose((reason) => this.leave(reason, isTerminal, folder));
    this.ready = this.open(onTemplateList).catch((error: unknown) => session.warnOnce(messageOf(error)));
  }

  /** Resolves once the roster is current. */
  async refreshRoster(): Promise<void> {
    await this.client.request({ op: "hello", version: PROTOCOL_VERSION });
  }

  retryAttach(): void {
    this.client.retryAttach();
  }

  async prestartSpawn(fields: Fields<"prestartSpawn", "caller">): Promise<null> {
    return this.client.request({
      op: "prestartSpawn",
      ...fields,
      caller: await this.callerOfFreshAgent(fields.options),
    });
  }

  prestartFork(fields: Fields<"prestartFork">): Promise<null> {
    return this.client.request({ op: "prestartFork", ...fields });
  }

  prestartResume(call: string, target: string): Promise<boolean> {
    const { session } = this;
    return this.client.request({
      op: "prestartResume",
      call,
      target,
      runtime: runtime(session),
      trust: session.trust,
    });
  }

  abandonPrestarts(calls: string[]): Promise<null> {
    return this.client.request({ op: "abandon", calls });
  }

  async spawn(fields: Fields<"spawn", "run" | "caller">): Promise<Receipt> {
    const [earlier, sent] = [this.spawnsSent, Promise.withResolvers<void>()];
    this.spawnsSent = sent.promise;
    try {
      const caller = await this.callerOfFreshAgent(fields.options);
      await earlier;
      return this.client.request({ op: "spawn", run: randomUUID(), ...fields, caller });
    } finally {
      sent.resolve(earlier);
    }
  }

  /** For the user. The agent may be of any parent, and the review comes to this one. */
  async startReviewer({ parent, id, name }: AgentView): Promise<Text> {
    const fitForName = /^[\p{L}\p{N}_/-]{1,40}/u.exec(name)?.[0] ?? id.slice(0, 6);
    const { summary } = await this.spawn({
      call: "",
      name: `review/${fitForName}`,
      message: `Review the changes of ${name}.`,
      options: { template: "reviewer" },
      onTopOf: { parent, id, name },
      by: "user",
    });
    return { text: summary };
  }

  fork(fields: Fields<"fork", "run">): Promise<Receipt> {
    return this.client.request({ op: "fork", run: randomUUID(), ...fields });
  }

  async send(target: string, message: string, by: Actor, model?: string): Promise<Receipt> {
    await this.spawnsSent;
    const { ctx, trust } = this.session;
    const anchor = ctx.sessionManager.getLeafId();
    return this.client.request({
      op: "send",
      run: randomUUID(),
      target,
      message,
      by,
      anchor,
      runtime: runtime(this.session),
      trust,
      model: model ? { name: model, caller: describeCaller(this.session, [], [model]) } : null,
    });
  }

  diff(target: string): Promise<Text> {
    return this.client.request({ op: "diff", target });
  }

  land(order: LandOrder, following?: Following): Promise<Landed> {
    return this.client.request({ op: "land", ...this.landing(order) }, following);
  }

  /** Applies what can land, then has the rest repaired and lands that too. */
  landAndRepair(order: LandOrder, following?: Following): Promise<Repaired> {
    return this.client.request({ op: "landAndRepair", land: this.landing(order) }, following);
  }

  /** Brings what the roster says of waiting changes up to date, with each other and with the user's own git work. */
  refreshChanges(): void {
    this.client.requestInBackground({ op: "refresh" });
  }

  commitMessage(agents: AgentView[]): Promise<CommitDraft> {
    const addresses = agents.map(({ parent, id, name }) => ({ parent, id, name }));
    return this.client.request({ op: "commitMessage", agents: addresses });
  }

  /** Leaves this Pi's environment and routes for the `offshoot open` that follows. */
  awaitPane(agent: string): Promise<null> {
    return this.client.request({ op: "awaitPane", agent, runtime: runtime(this.session), trust: this.session.trust });
  }

  async stop(target: string, by: Actor): Promise<Results> {
    await this.spawnsSent;
    return this.client.request({ op: "stop", target, by });
  }

  stopAll(by: Actor): Promise<Results> {
    return this.client.request({ op: "stop", target: null, by });
  }

  async wait(fields: Fields<"wait">, endEarly: AbortSignal): Promise<Results> {
    await this.spawnsSent;
    return this.client.request({ op: "wait", ...fields }, { signal: endEarly });
  }

  async read(target: string): Promise<Results> {
    await this.spawnsSent;
    return this.client.request({ op: "read", target });
  }

  async list(fields: Fields<"list">): Promise<Text> {
    await this.spawnsSent;
    return this.client.request({ op: "list", ...fields });
  }

  /** How a run ended. Its result stays on offer. */
  report(run: string): Promise<RunReport> {
    return this.client.request({ op: "report", run });
  }

  claim(runs: string[]): Promise<Results> {
    const claimed = this.client.request({ op: "claim", runs });
    return unlessAborted(claimed, this.session.ctx.signal, (late) => this.giveBack(late));
  }

  /** For a reply that came after its caller had given up. */
  giveBack({ results = [] }: Partial<Results>): void {
    if (results.length > 0) this.release(results.map(({ run }) => run));
  }

  renewClaim(runs: string[]): void {
    this.client.requestInBackground({ op: "claim", runs });
  }

  release(runs: string[]): void {
    this.client.requestInBackground({ op: "release", runs });
  }

  acknowledge(runs: string[]): void {
    this.client.requestInBackground({ op: "acknowledge", runs });
  }

  answerDialog(agent: string, dialog: string, answer: DialogAnswer): void {
    this.client.requestInBackground({ op: "answer", agent, dialog, answer });
  }

  /** Follows one agent's events, or none. */
  setViewer(viewer: Viewer | undefined): void {
    this.client.setViewer(viewer);
  }

  private landing(order: LandOrder): Fields<"land"> {
    const { pi, ctx, trust } = this.session;
    const resume = { run: randomUUID(), anchor: ctx.sessionManager.getLeafId(), runtime: runtime(this.session), trust };
    return { force: false, ...order, tools: pi.getActiveTools(), ...resume };
  }

  private async callerOfFreshAgent({ model, template }: SpawnOptions): Promise<Caller> {
    const { ctx, trust } = this.session;
    const name =
      model ?? (template && (await this.client.request({ op: "templateModel", template, cwd: ctx.cwd, trust })));
    const tools = this.session.pi.getActiveTools().filter((name) => !this.ownTools.includes(name));
    return describeCaller(this.session, tools, name ? [name] : []);
  }

  private async open(onTemplateList: (list: string) => void): Promise<void> {
    const { session, client } = this;
    const loaded = await this.load();
    if (session.isClosed) return;
    if (loaded) {
      this.settings = loaded;
      if (loaded.templateList) onTemplateList(loaded.templateList);
      session.warnOnce(...loaded.warnings);
    }
    if (!loaded) await client.attach("stay detached");
    else if (loaded.outstanding) await client.attach("start one");
    if (session.isClosed) return;
    // Someone else, such as the `offshoot` command, may start this session's supervisor.
    const watcher = watchEndpoint(session.id, () => void client.attachToNewSupervisor());
    watcher?.on("error", ({ message }) =>
      session.warnOnce(`Runs that are started from a terminal may show late: ${message}`),
    );
    session.onClose(() => watcher?.close());
  }

  private async load(): Promise<Loaded | undefined> {
    const { id, trust, ctx } = this.session;
    const project = trust === "withheld" ? [] : ["--project", ctx.cwd];
    const warn = (message: string) => this.session.warnOnce(message);
    try {
      return await runVerb<Loaded>(["load", "--parent", id, ...project], undefined, warn);
    } catch (error) {
      // That is explained at first use. A supervisor that already runs can be reached either way.
      if (!(error instanceof MissingBinary)) warn(messageOf(error));
      return undefined;
    }
  }

  private async leave(reason: CloseReason, isTerminal: boolean, folder: string): Promise<void> {
    await this.client.close(reason === "reload");
    if (reason !== "quit") return;
    const farewells = await quitAllSessions();
    if (!isTerminal) return;
    // A store that is slow or broken must not keep Pi from quitting.
    const waiting = await unlessAborted(whatWaits(folder), AbortSignal.timeout(LAST_LOOK_MS)).catch(() => null);
    // Pi has given the terminal back by now.
    for (const line of [...farewells, waiting]) if (line) console.error(`Offshoot: ${plain(line)}`);
  }
}
