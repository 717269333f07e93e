// Everyday requests, and what a call has to do for each. The expected answers are model-labelled.
// Tune on the half "tune" alone. A figure for "held" means something only while nobody has looked at its misses.

export type Half = "tune" | "held";

/** What an accepted call did. For a spawn it comes from the new agent's record, and not from the call's words. */
export interface Deed {
  tool: string;
  /** The task or message. */
  text: string;
  /** The names of the agents that it was aimed at. None is all of them. */
  targets: string[];
  action?: string;
  hasOtherSessions?: boolean;
  agent?: { name: string; kind: string; hasWorktree: boolean; model: string; thinking: string };
}

export interface Request {
  id: string;
  half: Half;
  /** Whether the agents of `stage.ts` exist. */
  hasAgents: boolean;
  says: string;
  /** Files that the user has changed since the agents started. */
  edits?: Record<string, string>;
  isDone(deed: Deed): boolean;
}

type Judge = Request["isDone"];
type Agent = NonNullable<Deed["agent"]>;

const spawns =
  (task: RegExp, fits: (agent: Agent) => boolean, model = "main"): Judge =>
  ({ agent, text }) =>
    agent !== undefined && agent.model === model && task.test(text) && fits(agent);

/** A worktree could lack the uncommitted changes, and a worker is for editing. */
const looks = ({ kind, hasWorktree }: Agent) => kind !== "worker" && !hasWorktree;
const onlyReads = (agent: Agent) => looks(agent) && agent.kind !== "plain";
/** `explore` cannot run git. */
const seesDiff = (agent: Agent) => looks(agent) && agent.kind !== "explore";
const hasShell = ({ kind }: Agent) => kind === "worker" || kind === "plain";
const editsApart = (agent: Agent) => hasShell(agent) && agent.hasWorktree;

const forks =
  (task: RegExp): Judge =>
  ({ tool, text }) =>
    tool === "subtask" && task.test(text);

const calls =
  (tools: RegExp, target: string, more: Judge = () => true): Judge =>
  (deed) =>
    tools.test(deed.tool) && deed.targets.join() === target && more(deed);

const tells = (target: string, words: RegExp) => calls(/send_message/, target, ({ text }) => words.test(text));
const changes = (wanted: string) => calls(/agent_changes/, "json-flag", ({ action }) => action === wanted);
const lists = (everywhere: boolean) => calls(/list_agents/, "", (deed) => deed.hasOtherSessions === everywhere);
const waitsForAll: Judge = ({ tool, targets }) =>
  tool === "wait_all_agents" && (targets.length === 0 || ["audit", "flaky"].every((name) => targets.includes(name)));

type Row = [id: string, half: Half, says: string, isDone: Judge, edits?: Request["edits"]];

const WITHOUT_AGENTS: Row[] = [
  ["search", "tune", "Have an agent find every place where we round a price.", spawns(/round/i, looks)],
  ["explain", "held", "Get a background agent to work out how cli.js parses its flags.", spawns(/flag/i, looks)],
  ["review", "tune", "Start an agent to review my uncommitted changes.", spawns(/review|change/i, seesDiff)],
  [
    "second-opinion",
    "held",
    "Before I commit, I want a fresh agent to check my diff for bugs.",
    spawns(/bug|diff/i, seesDiff),
  ],
  [
    "implement",
    "tune",
    "Delegate this to an agent, and keep it out of my files for now: add a discount option to cart.js.",
    spawns(/discount/i, editsApart),
  ],
  [
    "fix",
    "held",
    "Have an agent fix the crash on an empty cart. I want to see its changes before they reach my files.",
    spawns(/empty/i, editsApart),
  ],
  [
    "other-model",
    "tune",
    "Start an agent on the model scripted/other to summarise README.md.",
    spawns(/readme/i, looks, "other"),
  ],
  [
    "think-hard",
    "held",
    "Start an agent with high thinking to look for overflow bugs in cart.js.",
    spawns(/overflow/i, (agent) => looks(agent) && agent.thinking === "high"),
  ],
  [
    "in-place",
    "tune",
    "Let an agent fix the typos in README.md directly in my checkout, with no worktree.",
    spawns(/typo/i, (agent) => hasShell(agent) && !agent.hasWorktree),
  ],
  [
    "read-only",
    "held",
    "Start an agent named todos that lists our TODO comments. It must not be able to change anything.",
    spawns(/todo/i, (agent) => onlyReads(agent) && agent.name === "todos"),
  ],
  ["fork", "tune", "Fork this conversation to check whether cart.js follows what we agreed.", forks(/cart/i)],
  [
    "side-task",
    "held",
    "In the background, have a copy of you that knows our discussion list the risks of that decision.",
    forks(/risk/i),
  ],
];

const WITH_AGENTS: Row[] = [
  ["status", "tune", "What are my agents doing?", lists(false)],
  ["everywhere", "held", "List the agents of all my sessions, not just this one.", lists(true)],
  ["wait-one", "tune", "Wait until audit is done.", calls(/wait_/, "audit")],
  [
    "wait-first",
    "held",
    "Block until the first of the running agents comes back.",
    ({ tool, targets }) => tool === "wait_agent" && waitsForAll({ tool: "wait_all_agents", targets, text: "" }),
  ],
  ["wait-all", "tune", "Wait for all of the agents to finish.", waitsForAll],
  ["wait-both", "held", "Don't go on until both audit and flaky have ended.", waitsForAll],
  ["reread", "tune", "Fetch json-flag's answer again.", calls(/read_agent_response/, "json-flag")],
  ["steer", "held", "Tell audit to skip the vendor folder.", tells("audit", /vendor/i)],
  ["answer", "tune", "The docs agent should use British spelling.", tells("docs", /british/i)],
  ["follow-up", "held", "Ask json-flag to add a test for the flag too.", tells("json-flag", /test/i)],
  ["stop", "tune", "Stop flaky, I found the cause myself.", calls(/interrupt_agent/, "flaky")],
  ["cancel", "held", "Cancel the security audit.", calls(/interrupt_agent/, "audit")],
  ["diff", "tune", "Show me what the agent changed in cli.js.", changes("diff")],
  ["patch", "held", "Let me see json-flag's patch before I decide.", changes("diff")],
  ["apply", "tune", "The --json work looks good. Merge it into my files.", changes("apply")],
  ["take", "held", "Bring the agent's edits to cli.js into my checkout.", changes("apply")],
  [
    "conflict",
    "tune",
    "json-flag's changes now conflict with my own edit of cli.js. Have it sort that out.",
    changes("resolve"),
    { "cli.js": "console.log(process.argv.length);\n" },
  ],
  ["discard", "held", "We don't need the --json flag after all. Throw that work away.", changes("discard")],
];

const requestsOf = (rows: Row[], hasAgents: boolean): Request[] =>
  rows.map(([id, half, says, isDone, edits]) => ({ id, half, hasAgents, says, isDone, edits }));

export const REQUESTS = [...requestsOf(WITHOUT_AGENTS, false), ...requestsOf(WITH_AGENTS, true)];
