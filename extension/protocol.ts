// Generated from src/protocol/mod.rs by `UPDATE_GENERATED=1 cargo test`. Internal.

export const PROTOCOL_VERSION = 1;
export const RESUME_ADVICE = "send_message resumes the agent.";

export type Request = { "op": "hello", version: number, } | { "op": "attach", host: string, canAnswer: boolean, means: Means, } | { "op": "park", reloading: boolean, } | { "op": "quit" } | { "op": "anticipate", call: string, options: SpawnOptions, caller: Caller, } | { "op": "abandon" } | { "op": "spawn", run: string, call: string, name: string, message: string, options: SpawnOptions, caller: Caller, } | { "op": "fork", run: string, task: string, by: Actor, snapshot: string, fork: Fork, caller: Caller, } | { "op": "send", run: string, target: string, message: string, by: Actor, anchor: string | null, means: Means, 
/**
 * Absent from the command line, which leaves the agent's as it is.
 */
trust: Trust | null, } | { "op": "stop", target: string | null, by: Actor, } | { "op": "wait", targets: Array<string>, all: boolean, elsewhere: Array<string>, } | { "op": "cancel", request: number, } | { "op": "read", target: string, } | { "op": "claim", runs: Array<string>, } | { "op": "release", runs: Array<string>, } | { "op": "acknowledge", runs: Array<string>, } | { "op": "list", prefix: string | null, everywhere: boolean, } | { "op": "others" } | { "op": "answer", agent: string, question: string, answer: Answer, } | { "op": "watch", agent: string | null, };

export type Means = { env: { [key in string]: string }, 
/**
 * Absent from the command line, which uses the agent's last Pi.
 */
pi: Installation | null, };

export type Caller = { means: Means, cwd: string, trust: Trust, sessionFile: string | null, anchor: string | null, provider: string, model: string, thinking: string, 
/**
 * The active tools; for a fresh agent, without Offshoot's own.
 */
tools: Array<string>, 
/**
 * Every usable model, as `provider/id`.
 */
models: Array<string>, skills: { [key in string]: string }, 
/**
 * Providers that an extension registered, and whether it also supplies their models.
 */
extensionProviders: { [key in string]: boolean }, 
/**
 * Providers whose key came from `--api-key`.
 */
transientKeys: Array<string>, };

export type SpawnOptions = { template?: string, skills?: Array<string>, model?: string, thinking?: string, worktree?: boolean, };

export type Frame = { "reply": { id: number, reply: Reply, } } | { "error": { id: number, message: string, } } | { "agents": Array<AgentView> } | { "agent": AgentView } | { "owner": boolean } | { "warning": string } | { "resync": { agent: string, events: unknown[], } } | { "event": { agent: string, event: unknown, } } | { "bye": null };

export type Reply = { 
/**
 * For the model, or for the user where no model is involved.
 */
text: string, 
/**
 * The results in `text`. The client holds the claim on those that were undelivered.
 */
results: Array<ResultCard>, agents: Array<AgentView>, };

export type AgentView = { id: string, shortId: string, name: string, status: Status, run: string, anchors: Array<string>, task: string, template: string | null, provider: string, model: string, tools: Array<string> | null, readOnly: boolean, private: boolean, 
/**
 * For a fork, how many session entries came from the parent.
 */
inherited: number | null, cwd: string, sessionFile: string, queuedAt: number, startedAt: number | null, endedAt: number | null, usage: Usage, cause: string | null, activity: string, output: string, questions: Array<Question>, offers: Array<Offer>, };

export type Offer = { run: string, anchors: Array<string>, wake: boolean, usage: Usage, };

export type ResultCard = { run: string, name: string, outcome: Status, cause: string | null, notes: Array<string>, answer: string, answerBytes: number, durationMs: number, cost: number, fork: boolean, template: string | null, model: string, sessionFile: string, };

export type Question = { id: string, method: string, title: string, message: string, options: Array<string>, placeholder: string, prefill: string, timeout: number | null, };

export type Answer = { "value": string } | { "confirmed": boolean } | { "cancelled": boolean };

export type Loaded = { templateList: string, warnings: Array<string>, activity: Activity, viewer: Viewer, 
/**
 * Whether the session has runs or results that need a supervisor.
 */
outstanding: boolean, };

export type Activity = "rail" | "line" | "off";

export type Viewer = "overlay" | "inline";

export type PaneRequest = { pi: Installation, piArgs: Array<string>, cwd: string, question: string, sessionId: string, 
/**
 * The fork's session, which is moved to `session_file` once a host applies.
 */
snapshot: string, sessionFile: string, };

export type Endpoint = { socket: string, folder: string, };

export type Installation = { program: string, 
/**
 * Set when `program` is Node.
 */
script: string | null, extensionFolder: string, };

export type Fork = { kind: ForkKind, 
/**
 * The flags that load Pi as the parent did.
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

export type Status = "queued" | "running" | "completed" | "failed" | "interrupted";

export type Trust = "given" | "withheld" | "unasked";

export type Actor = "model" | "user" | "terminal";

export type Usage = { input: number, output: number, cacheRead: number, cacheWrite: number, totalTokens: number, cost: Cost, };

export type Cost = { input: number, output: number, cacheRead: number, cacheWrite: number, total: number, };
