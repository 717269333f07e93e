// Generated from src/protocol/ by `UPDATE_GENERATED=1 cargo test generated`. Internal.

export const PROTOCOL_VERSION = 5;
export const EQUIPMENT_VARIABLE = "OFFSHOOT_EQUIPMENT";
export const SCOPE_VARIABLE = "OFFSHOOT_SCOPE";
export const SCRIPT_VARIABLE = "OFFSHOOT_SCRIPT";
export const NEEDS_WRITABLE = "needs-writable:";
export const USE_A_TERMINAL = "run `offshoot apply` in a terminal, where you can answer it";
export const ASK_TOOL = "ask_parent";
export const GIT_TOOL = "git_read";
export const MESSAGE_HEADING = "Commit message:";
export const ROUTE_VARIABLE = "OFFSHOOT_ROUTE";
export const FLAGS_VARIABLE = "OFFSHOOT_FLAGS";
export const ROUTES_VARIABLE = "OFFSHOOT_ROUTES";
export const LLAMA = "llama.cpp";
export const WORKER_LISTENING = "offshoot-worker-listening";

export interface Replies {
  hello: null;
  attach: null;
  park: null;
  quit: Text;
  templateModel: string | null;
  prestartSpawn: null;
  prestartFork: null;
  prestartResume: boolean;
  abandon: null;
  spawn: Receipt;
  fork: Receipt;
  keep: Text;
  send: Receipt;
  diff: Text;
  land: Landed;
  landAndRepair: Repaired;
  reserve: Array<Settled>;
  refresh: null;
  commitMessage: CommitDraft;
  reconnect: null;
  awaitPane: null;
  takeOver: Handover;
  handBack: Text;
  stop: Results;
  wait: Results;
  cancel: null;
  read: Results;
  report: RunReport;
  claim: Results;
  release: null;
  acknowledge: null;
  list: Text;
  answer: null;
  watch: null;
  join: Settled;
  openGroup: GroupEnd;
  offer: MemberTurn;
  endGroup: null;
  remove: Array<string>;
  retire: boolean;
}

export type AbandonRequest = { calls: Array<string>, };

export type AcknowledgeRequest = { runs: Array<RunId>, };

export type Activity = "rail" | "line" | "off";

export type Actor = "model" | "user" | "terminal";

export type AgentAddress = { parent: string, id: AgentId, name: string, };

export type AgentId = string;

export type AgentView = { id: AgentId, shortId: string, name: string, status: Status, run: RunId, anchors: Array<string>, parent: string, 
/**
 * The first one.
 */
task: string, 
/**
 * What it was last resumed with.
 */
message: string | null, template: string | null, provider: string, model: string, tools: Array<string> | null, readOnly: boolean, private: boolean, 
/**
 * For a fork, how many session entries came from the parent.
 */
inherited: number | null, cwd: string, sessionFile: string, queuedAt: number, startedAt: number | null, endedAt: number | null, 
/**
 * Of the latest run.
 */
usage: Usage, cacheShare: number | null, 
/**
 * Of all runs.
 */
cost: number, cause: string | null, check: Check | null, 
/**
 * The line of a failed set-up's or check's output that most likely names the cause.
 */
failure: string | null, 
/**
 * Set while it waits for an answer.
 */
question: string | null, 
/**
 * What the user can make writable to allow what its latest run was denied.
 */
deniedPaths: Array<string>, takenOver: boolean, hasWorktree: boolean, 
/**
 * The name of the agent whose changes it starts from.
 */
from: string | null, attempt: Attempt | null, changes: ChangesView | null, news: News | null, activity: string, 
/**
 * A `worker` that has neither a worktree nor a check, although its kind leads one to expect both.
 */
isUnguarded: boolean, 
/**
 * It had failed before this supervisor started, and is about to be reported.
 */
recovering: boolean, output: string, dialogs: Array<Dialog>, offers: Array<Offer>, };

export type AnswerRequest = { agent: AgentId, dialog: string, answer: DialogAnswer, };

export type ApplyOptions = { target: Target, 
/**
 * In place of the commit message that the agent proposed.
 */
message: string | null, 
/**
 * Git's pathspecs, from the top of the repository. With any, only the files that they match land.
 */
paths: Array<string>, };

export type AttachRequest = { host: string, canAnswer: boolean, runtime: Runtime, };

export type Attempt = { group: string, 
/**
 * The agents' ids are derived from it, so each of them can find the others.
 */
groupId: string, 
/**
 * From 1.
 */
number: number, of: number, };

export type AwaitPaneRequest = { agent: AgentId, runtime: Runtime, trust: Trust | null, };

export type BatchView = { parent: string, name: string, task: string, createdAt: number, items: number, failed: number, cost: number, };

export type CallRules = { 
/**
 * Tools whose every call needs the user's yes. `*` matches any characters.
 */
asked: Array<string>, 
/**
 * For a path outside the working folder.
 */
outside: Permission, 
/**
 * For the third call in a row with the same arguments.
 */
repeated: Permission, maxCalls: number | null, 
/**
 * The longest that a shell command may take.
 */
commandSeconds: number | null, };

export type Caller = { runtime: Runtime, cwd: string, trust: Trust, sessionFile: string | null, anchor: string | null, provider: string, model: string, thinking: string, 
/**
 * The active tools; for a fresh agent, without Offshoot's own.
 */
tools: Array<string>, 
/**
 * Every usable model in the user's scope, as `provider/id`.
 */
models: Array<string>, hasModelScope: boolean, 
/**
 * What Pi's resolver makes of each name of a model that the request involves.
 */
modelMeanings: { [key in string]: ModelMeaning }, skills: { [key in string]: string }, setup: ParentSetup, 
/**
 * Providers whose key came from `--api-key`.
 */
transientKeys: Array<string>, };

export type CancelRequest = { request: number, };

export type Caveat = { "kind": "namesCheckout" } | { "kind": "leadsBack", file: string, } | { "kind": "fallsBack", path: string, } | { "kind": "otherWorktree", path: string, } | { "kind": "installedCopy", folder: string, } | { "kind": "editedMeanwhile", files: Array<string>, } | { "kind": "onSoundBase", files: Array<string>, } | { "kind": "flaky" } | { "kind": "incomplete", error: string, };

export type ChangesState = "waiting" | "applied" | "discarded";

export type ChangesView = { 
/**
 * Changes that the user has merged with git count as applied.
 */
state: ChangesState, text: string, 
/**
 * Whether they are among all that passed.
 */
isReady: boolean, 
/**
 * Whether they conflict or fail with anything else, or cannot land for another reason.
 */
isBlocked: boolean, 
/**
 * What there is to do with them now.
 */
actions: Array<LandAction>, 
/**
 * Whether any of them are in no commit yet, be they waiting or applied.
 */
canCommit: boolean, 
/**
 * The branch that alone has the agent's earlier changes.
 */
followUpOn: string | null, };

export type Check = { command: string, passed: boolean, 
/**
 * Absent if a signal ended the command, or if it could not be started.
 */
exitCode: number | null, 
/**
 * How often it has been run.
 */
attempts: number, 
/**
 * The end of a failure's output.
 */
output: string, 
/**
 * For a pass: the existing tests, and the settings of tests, that the change has altered.
 */
changedTests?: Array<string>, 
/**
 * Set if the agent gave up: whether the check also fails on the files that it started from.
 */
startFails?: boolean, 
/**
 * Why a pass may say nothing about the worktree's code.
 */
caveats?: Array<Caveat>, 
/**
 * Set for a failure if the check passes in the agent's own worktree: the ignored files that it may rest on there.
 */
passesOnlyWith?: Array<string>, };

export type ChildCommand = { "type": "open" } & SessionSpec | { "type": "get_state" } | { "type": "prompt", id: string, message: string, streamingBehavior: "steer", } | { "type": "extension_ui_response", id: string, } & ({ "value": string } | { "confirmed": boolean } | { "cancelled": boolean }) | { "type": "clear_queue" } | { "type": "abort" } | { "type": "close" };

export type ChildRole = { "kind": "fresh" } | { "kind": "fork", tools: Array<string>, readOnly: boolean, 
/**
 * The parent's session id, under which providers have cached the conversation.
 */
cacheKey: string, templateList: string, worktree: WorktreeBounds | null, } | { "kind": "worker", socket: string, 
/**
 * Variables that are for the worker's own start, and that its agents' commands must not inherit.
 */
ownVariables: Array<string>, };

export type ClaimRequest = { runs: Array<RunId>, };

export type CommitDraft = { 
/**
 * The one that the first agent proposes.
 */
message: string, 
/**
 * The user's branch. Absent for a detached HEAD.
 */
branch: string | null, 
/**
 * The other branches that these changes were made for.
 */
madeFor: Array<string>, };

export type CommitMessageRequest = { agents: Array<AgentAddress>, };

export type Confined = { program: string, scope: string, };

export type Cost = { input: number, output: number, cacheRead: number, cacheWrite: number, total: number, };

export type Dialog = { id: string, method: string, title: string, message: string, options: Array<string>, placeholder: string, prefill: string, timeout: number | null, };

export type DialogAnswer = { "value": string } | { "confirmed": boolean } | { "cancelled": boolean };

export type Diff = { files: Array<DiffFile>, leftOut: Array<LeftOutLines>, 
/**
 * Whether it shows only what has changed since the user's feedback.
 */
isSinceFeedback: boolean, 
/**
 * That it is empty, or cut short.
 */
note: string | null, };

export type DiffFile = { 
/**
 * From the top of the repository, and exactly as git has it, so it may hold any character.
 */
path: string, renamedFrom: string | null, 
/**
 * What the lines do not show, such as "new", "binary" or a change of mode.
 */
notes: Array<string>, added: number, removed: number, hunks: Array<DiffHunk>, };

export type DiffHunk = { 
/**
 * The function or section that it lies in, where git finds one.
 */
heading: string, lines: Array<DiffLine>, };

export type DiffLine = { kind: LineKind, 
/**
 * In the old file for a removed line, and otherwise in the new one.
 */
number: number, text: string, };

export type DiffRequest = { target: string, };

export type Elsewhere = { agents: Array<AgentView>, batches: Array<BatchView>, warnings: Array<string>, };

export type ElsewhereQuery = { 
/**
 * The session that asks. Its own agents are left out.
 */
parent: string, 
/**
 * A folder in the project whose waiting agents are wanted. Without it, all agents of all projects are.
 */
project: string | null, 
/**
 * Agents that are on the screen, and stay there when they no longer wait.
 */
shown: Array<AgentId>, 
/**
 * The parents of the batches of which every item is wanted.
 */
opened: Array<string>, 
/**
 * Whether to find out which changes conflict with each other, which can take long.
 */
compares: boolean, };

export type EndGroupRequest = { end: GroupEnd, };

export type Endpoint = { socket: string, folder: string, };

export type Env = { [key in string]: string };

export type Equipment = { hasGitTool: boolean, canAsk: boolean, 
/**
 * 0 is none.
 */
turnLimit: number, 
/**
 * For an agent in a worktree: where the parent finds its context files.
 */
parentContextFolder: string | null, omitsGlobalContext: boolean, 
/**
 * Its provider may refuse a user message straight after a tool's result.
 */
keepsMessageOrder: boolean, callRules: CallRules, 
/**
 * The agent's name, if the user has opened it.
 */
takenOver: string | null, worktreeBounds: WorktreeBounds | null, worktreeRules: WorktreeRules | null, confined: Confined | null, };

export type Fork = { kind: ForkKind, 
/**
 * Pi's own flags that load it as the parent did.
 */
piArgs: Array<string>, 
/**
 * The parent's template list, which is part of the cached prefix.
 */
templateList: string, 
/**
 * How many session entries came from the parent.
 */
inherited: number, };

export type ForkKind = "full" | "readOnly" | "private";

export type ForkRequest = { run: RunId, call: string, task: string, by: Actor, worktree: boolean, snapshot: string, tip: string | null, fork: Fork, caller: Caller, };

export type Frame = { "reply": { id: number, 
/**
 * The `Call::Reply` of the request with that id.
 */
reply: unknown, } } | { "error": { id: number, message: string, } } | { "progress": { id: number, text: string, } } | { "agents": Array<AgentView> } | { "agent": AgentView } | { "removed": AgentId } | { "owner": boolean } | { "warning": string } | { "cost": number } | { "resync": { agent: AgentId, events: unknown[], } } | { "event": { agent: AgentId, event: unknown, } } | { "alive": null } | { "bye": null };

export type GroupEnd = "BudgetUsed" | "KeepsFailing" | "Closed" | "Stopped";

export type GroupRules = { 
/**
 * How many run at once.
 */
jobs: number, 
/**
 * No member starts once the parent's agents have cost this many dollars.
 */
budget: number | null, retry_failed: boolean, };

export type HandBackRequest = { agent: AgentId, };

export type Handover = { record: unknown, folder: string, 
/**
 * The environment that was left for it, if any.
 */
env: Env | null, };

export type HelloRequest = { version: number, };

export type Installation = { program: string, 
/**
 * Set when `program` is Node.
 */
script: string | null, extensionFolder: string, };

export type Join = { path: string, kind: JoinKind, 
/**
 * The first and last line of each place in the joined file. A lock file has none.
 */
places: Array<[number, number]>, };

export type JoinKind = "prose" | "code" | "lockFile";

export type JoinRequest = { agent: AgentId, };

export type KeepRequest = { run: RunId, question: string, answer: string, snapshot: string, fork: Fork, caller: Caller, };

export type LandAction = "apply" | "undo" | "resolve" | "discard" | "check";

export type LandAndRepairRequest = { land: LandRequest, };

export type LandOutcome = "done" | "needsForce" | "refused";

export type LandRequest = { targets: Array<LandTarget>, action: LandAction, force: boolean, options?: ApplyOptions, by: Actor, 
/**
 * The model's active tools.
 */
tools: Array<string>, run: RunId, anchor: string | null, runtime: Runtime, trust: Trust | null, };

export type LandResult = "applied" | "undone" | "discarded" | "checked" | "resolving" | "unchanged" | "held" | "cancelled" | "failed";

export type LandTarget = { 
/**
 * Its id, or for one of the supervisor's own also its name, or `all`.
 */
agent: string, parent?: string, 
/**
 * Set for an agent that is only in the scope of a selection. Its standing then decides whether it is taken.
 */
ifDue?: boolean, };

export type Landed = { text: string, 
/**
 * The worst of the agents'.
 */
outcome: LandOutcome, agents: Array<LandedAgent>, };

export type LandedAgent = { id: AgentId, name: string, outcome: LandOutcome, 
/**
 * These two are public codes.
 */
result: LandResult, reason: string | null, 
/**
 * Whether its agent could settle what holds it.
 */
canResolve: boolean, 
/**
 * How many runs this landing has spent on repairing it.
 */
repairs: number, joins: Array<Join>, files: Array<string>, commit: string | null, check: Check | null, message: string, };

export type LeftOutLines = { id: string, path: string, 
/**
 * The number of their first line, as the file was then.
 */
number: number, added: Array<string>, removed: Array<string>, };

export type LineChoice = { path: string, line: DiffLine, 
/**
 * Whether the changed lines next to it are meant too.
 */
isWholeHunk: boolean, isSinceFeedback: boolean, };

export type LineKind = "context" | "added" | "removed";

export type LinesEdit = { "leaveOut": LineChoice } | { "putBack": string };

export type LinesRequest = { agent: AgentAddress, edit: LinesEdit, };

export type ListRequest = { prefix: string | null, everywhere: boolean, };

export type Loaded = { templateList: string, warnings: Array<string>, activity: Activity, viewer: Viewer, notify: boolean, news: Array<News>, 
/**
 * Whether the session has runs or results that need a supervisor.
 */
outstanding: boolean, };

export type MemberTurn = { turn: Turn, 
/**
 * Absent if it has never been started.
 */
agent: Settled | null, };

export type ModelMeaning = { "kind": "model", provider: string, id: string, thinking: string | null, isListed: boolean, hasKey: boolean, } | { "kind": "ambiguous" } | { "kind": "unknown" };

export type ModelSwitch = { name: string, caller: Caller, };

export type News = { 
/**
 * Stored in the session, to show that it was told.
 */
id: string, text: string, anchors: Array<string>, };

export type Offer = { run: RunId, anchors: Array<string>, wake: boolean, usage: Usage, };

export type OfferRequest = { agent: AgentId, starts: number, };

export type OpenGroupRequest = { rules: GroupRules, };

export type PaneRequest = { pi: Installation, piArgs: Array<string>, cwd: string, question: string, sessionId: string, 
/**
 * The fork's session, which is moved to `session_file` once a host applies.
 */
snapshot: string, sessionFile: string, };

export type ParentSetup = { 
/**
 * Paths, without Offshoot and Pi's built-in ones.
 */
extensions: Array<string>, 
/**
 * Without their values.
 */
extensionFlags: Array<string>, hasContextFiles: boolean, hasMcp: boolean, 
/**
 * Names and patterns of the tools that it can reach besides its active ones: by search, by script, or once
 * their server has connected.
 */
indirectTools: Array<string>, 
/**
 * From `--exclude-tools`.
 */
excludedTools: Array<string>, };

export type ParkRequest = { reloading: boolean, };

export type Permission = "allow" | "ask" | "deny";

export type PrestartForkRequest = { call: string, snapshot: string, tip: string | null, fork: Fork, caller: Caller, };

export type PrestartResumeRequest = { call: string, target: string, runtime: Runtime, trust: Trust, };

export type PrestartSpawnRequest = { call: string, name: string | null, options: SpawnOptions, caller: Caller, };

export type Proposal = { setup: string, check: string, copy: Array<string>, notes: Array<string>, };

export type ProviderRoute = { 
/**
 * All of the registration's. Those that `data` lacks must come from the extension's code.
 */
keys: Array<string>, 
/**
 * It may hold a key, so it is never stored or logged.
 */
data: Record<string, unknown>, 
/**
 * A whole provider as code, in place of a registration with keys.
 */
isNative: boolean, };

export type QuitRequest = Record<symbol, never>;

export type ReadRequest = { target: string, };

export type Receipt = { text: string, 
/**
 * The same for a person who looks on.
 */
summary: string, agent: AgentView, };

export type ReconnectRequest = { agent: AgentId, repository: string, };

export type RefreshRequest = Record<symbol, never>;

export type ReleaseRequest = { runs: Array<RunId>, };

export type RemoveRequest = { agent: AgentId, force: boolean, };

export type Repaired = { landed: Landed, 
/**
 * The repairs. Their results can be claimed from now on.
 */
runs: Array<RunId>, };

export type ReportRequest = { run: RunId, };

export type Request = { "op": "hello" } & HelloRequest | { "op": "attach" } & AttachRequest | { "op": "park" } & ParkRequest | { "op": "quit" } & QuitRequest | { "op": "templateModel" } & TemplateModelRequest | { "op": "prestartSpawn" } & PrestartSpawnRequest | { "op": "prestartFork" } & PrestartForkRequest | { "op": "prestartResume" } & PrestartResumeRequest | { "op": "abandon" } & AbandonRequest | { "op": "spawn" } & SpawnRequest | { "op": "fork" } & ForkRequest | { "op": "keep" } & KeepRequest | { "op": "send" } & SendRequest | { "op": "diff" } & DiffRequest | { "op": "land" } & LandRequest | { "op": "landAndRepair" } & LandAndRepairRequest | { "op": "reserve" } & ReserveRequest | { "op": "refresh" } & RefreshRequest | { "op": "commitMessage" } & CommitMessageRequest | { "op": "reconnect" } & ReconnectRequest | { "op": "awaitPane" } & AwaitPaneRequest | { "op": "takeOver" } & TakeOverRequest | { "op": "handBack" } & HandBackRequest | { "op": "stop" } & StopRequest | { "op": "wait" } & WaitRequest | { "op": "cancel" } & CancelRequest | { "op": "read" } & ReadRequest | { "op": "report" } & ReportRequest | { "op": "claim" } & ClaimRequest | { "op": "release" } & ReleaseRequest | { "op": "acknowledge" } & AcknowledgeRequest | { "op": "list" } & ListRequest | { "op": "answer" } & AnswerRequest | { "op": "watch" } & WatchRequest | { "op": "join" } & JoinRequest | { "op": "openGroup" } & OpenGroupRequest | { "op": "offer" } & OfferRequest | { "op": "endGroup" } & EndGroupRequest | { "op": "remove" } & RemoveRequest | { "op": "retire" } & RetireRequest;

export type ReserveRequest = { targets: Array<AgentId>, action: LandAction, };

export type Restrictions = { 
/**
 * It can only lower the limit that would apply.
 */
turns: number | null, 
/**
 * No extensions, skills or context files.
 */
isIsolated: boolean, needsWorktree: boolean, };

export type ResultCard = { run: RunId, name: string, 
/**
 * Where it was asked for, so that every branch that holds the request can get it. Cards of format 1 lack it.
 */
anchors?: Array<string>, outcome: Status, cause: string | null, notes: Array<string>, 
/**
 * The notes that need the user's attention. Cards of format 1 lack it.
 */
warnings?: Array<string>, check?: Check, 
/**
 * The line of a failed check's output that most likely names the cause.
 */
failure?: string, question?: string, 
/**
 * Whether its changes apply, in a line.
 */
changes?: string, answer: string, answerBytes: number, durationMs: number, cost: number, cacheShare?: number | null, fork: boolean, template: string | null, model: string, sessionFile: string, };

export type Results = { text: string, 
/**
 * The results in `text`. The client holds the claim on those that were undelivered.
 */
results: Array<ResultCard>, };

export type RetireRequest = Record<symbol, never>;

export type Route = { providers: { [key in string]: ProviderRoute }, virtualModel: string | null, 
/**
 * Where the code may be.
 */
extensions: Array<string>, };

export type Routes = { providers: { [key in string]: ProviderRoute }, 
/**
 * As `provider/id`.
 */
virtualModels: Array<string>, extensions: Array<string>, };

export type RunEnding = "completed" | "question" | "error" | "stopped" | "aborted";

export type RunId = string;

export type RunReport = { ending: RunEnding, answer: string, error: string | null, durationMs: number, };

export type Runtime = { env: Env, 
/**
 * Absent from the command line, which uses the agent's last Pi.
 */
pi: Installation | null, };

export type SendRequest = { run: RunId, target: string, message: string, by: Actor, anchor: string | null, runtime: Runtime, 
/**
 * Absent from the command line, which leaves the agent's as it is.
 */
trust: Trust | null, model: ModelSwitch | null, 
/**
 * A new cost limit, from the command line.
 */
costUsd?: number, };

export type SessionSpec = { 
/**
 * The variable by which this agent's processes are found and ended.
 */
marker: { [key in string]: string }, 
/**
 * Marks them in a second way.
 */
bashPrefix: string, 
/**
 * How its commands' environment differs from the worker's. A variable without a value is removed.
 */
variables: { [key in string]: string | null }, cwd: string, trusted: boolean, sessionFile: string, promptFile: string, provider: string, model: string, thinking: string, tools: Array<string> | null, deniedTools: Array<string>, skills: Array<string>, contextFiles: boolean, equipment: Equipment | null, route: Route | null, };

export type Settled = { record: unknown, folder: string, };

export type SpawnOptions = { template?: string, skills?: Array<string>, model?: string, thinking?: string, worktree?: boolean, 
/**
 * The name or id of the agent whose waiting changes it starts from.
 */
from?: string, restrictions?: Restrictions, };

export type SpawnRequest = { run: RunId, call: string, name: string, message: string, options: SpawnOptions, caller: Caller, 
/**
 * In place of `options.from`, for the user, who may name an agent of any parent.
 */
onTopOf?: AgentAddress, 
/**
 * Absent for the model and for a shell.
 */
by?: Actor, };

export type Status = "queued" | "running" | "completed" | "failed" | "interrupted";

export type StopRequest = { target: string | null, by: Actor, };

export type TakeOverRequest = { agent: AgentId, };

export type Target = "files" | "commit" | { "branch": string };

export type TemplateModelRequest = { template: string, cwd: string, trust: Trust, };

export type Text = { text: string, };

export type Trust = "given" | "withheld" | "unasked";

export type Turn = "Start" | "Resume" | "Ended" | "Stored" | "CannotResume" | "Dropped";

export type Usage = { input: number, output: number, cacheRead: number, cacheWrite: number, totalTokens: number, cost: Cost, };

export type Viewer = "overlay" | "inline";

export type WaitRequest = { targets: Array<string>, all: boolean, elsewhere: Array<RunId>, };

export type WatchRequest = { agent: AgentId | null, };

export type WorktreeBounds = { checkout: string, worktree: string, };

export type WorktreeRules = { 
/**
 * Their first sentence. A conversation that has it needs no repetition.
 */
opening: string, whole: string, 
/**
 * What is known only once the worktree has been set up. It may be empty.
 */
warning: string, };
