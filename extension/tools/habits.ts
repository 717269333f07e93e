// How models really write their calls, by declared argument. They bring the words of Claude Code, Codex and others.
// None of this is declared, since every word of a declaration is paid for in every request.

export interface Habit {
  /** Other keys that mean this argument. */
  aliases?: string[];
  /** The value that was meant, or `undefined` for none. What it cannot make sense of it returns as it is. */
  read?(value: unknown): unknown;
  /** Shown in the correct call that an error ends with. */
  example?: unknown;
  /** If several keys give it different values, the first is taken. For any other argument that is an error. */
  isLabel?: true;
}

const NOTHING = /^(null|undefined)$/i;
/** What models write where they have no choice to make. */
const NO_CHOICE = /^(null|undefined|none|n\/a|default|inherit|inherited|parent|current|same|yours|string)$/i;
const PLACEHOLDER = /^(your[ _-]?\w+|provider\/(id|model)|<.*>)$/i;
const NAME_WORDS = 4;
const NAME_CHARACTERS = 100;

export const isBlank = (value: unknown): boolean => value == null || (typeof value === "string" && !value.trim());

const ifText = (read: (text: string) => unknown) => (value: unknown) =>
  typeof value === "string" || typeof value === "number" ? read(String(value).trim()) : value;

const choice = ifText((text) => (NO_CHOICE.test(text) || PLACEHOLDER.test(text) ? undefined : text));

/** One of a few words, in any case. `meanings` holds the other words for each. */
const oneOf = (meanings: [meant: unknown, words: string][]) => (value: unknown) => {
  const word = String(value).trim().toLowerCase().replace(/[ _-]/g, "");
  const meaning = meanings.find(([meant, words]) => word === String(meant) || words.split(" ").includes(word));
  return meaning ? meaning[0] : choice(value);
};

const YES = "yes on 1";
const NO = "no off 0";

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Also one item, or a list that was written out as text, with or without brackets and quotes. */
const listOf = (readItem: (item: unknown) => unknown) => (value: unknown) => {
  const split = (text: string) => text.replace(/^\s*\[|\]\s*$|["']/g, "").split(",");
  const parsed = typeof value === "string" && value.trim().startsWith("[") ? parseJson(value) : value;
  const items = typeof parsed === "string" ? split(parsed) : [parsed].flat();
  return items.map(readItem).filter((item) => !isBlank(item));
};

/** Codex keeps its agents under `/root`. A name and a target are read alike, so that one finds the other. */
const agentName = ifText((text) => {
  const words = text
    .replace(/^\/root\/(?=.)/, "")
    .split(/[^\p{Alphabetic}\p{N}_/-]+/u)
    .filter(Boolean);
  return words.join("-") || text;
});

/** For a call that has a task and no name. */
export function nameFromTask(task: string): string {
  const words = task.slice(0, 200).match(/[\p{Alphabetic}\p{N}]{1,20}/gu) ?? ["agent"];
  return words.slice(0, NAME_WORDS).join("-").toLowerCase();
}

const TASK_KEYS = ["message", "task", "prompt", "instructions", "instruction", "input", "text", "content", "question"];
const AGENT_KEYS = ["id", "agent_id", "agent", "name", "agent_name", "task_name", "task_id", "to", "recipient"];

const task: Habit = {
  aliases: TASK_KEYS,
  // An answer to a question may be a bare number. Text keeps its indentation.
  read: (value) => (typeof value === "number" ? String(value) : NOTHING.test(String(value).trim()) ? undefined : value),
  example: "Add a --json flag to cli.js",
};

export const HABITS: Record<string, Habit> = {
  task_name: {
    aliases: ["name", "agent_name", "title", "label", "description"],
    read: ifText((text) => (NOTHING.test(text) ? undefined : agentName(text.slice(0, NAME_CHARACTERS)))),
    example: "json-flag",
    isLabel: true,
  },
  message: task,
  task,
  // A template may really be called `default` or `general-purpose`, so the catalog decides what those words mean.
  agent_type: {
    aliases: ["subagent_type", "type", "kind", "agent", "template", "role"],
    read: ifText((text) => (NOTHING.test(text) ? undefined : text)),
  },
  skills: { aliases: ["skill"], read: listOf(choice) },
  model: { read: choice },
  thinking: {
    aliases: ["thinking_level", "reasoning_effort", "reasoning", "effort"],
    read: oneOf([
      ["off", "none no false disabled"],
      ["minimal", "min"],
      ["low", ""],
      ["medium", "med"],
      ["high", ""],
      ["xhigh", "extrahigh veryhigh"],
      ["max", "maximum"],
      [undefined, "true auto normal"],
    ]),
  },
  worktree: {
    aliases: ["isolation", "isolated", "use_worktree"],
    read: oneOf([
      [true, `${YES} worktree`],
      [false, NO],
    ]),
  },
  from: { aliases: ["from_agent", "on_top_of", "based_on"], read: (value) => agentName(choice(value)) },
  target: {
    aliases: [...AGENT_KEYS, "targets"],
    read(value) {
      const one = Array.isArray(value) && value.length === 1 ? value[0] : value;
      return one === "*" ? "all" : agentName(one);
    },
    example: "json-flag",
  },
  targets: {
    aliases: ["ids", "agent_ids", "agents", "names", "task_names", "target", ...AGENT_KEYS],
    read: listOf((item) => (item === "*" || NOTHING.test(String(item)) ? undefined : agentName(item))),
  },
  path_prefix: {
    aliases: ["prefix", "name"],
    read: ifText((text) => (/^(\/root\/?|[.*]|\.\/|null)$/.test(text) ? undefined : agentName(text))),
  },
  include_all: {
    aliases: ["all"],
    read: oneOf([
      [true, YES],
      [false, NO],
    ]),
  },
  action: {
    aliases: ["command", "operation"],
    read: oneOf([
      ["diff", "show view review preview"],
      ["apply", "merge land accept"],
      ["commit", ""],
      ["undo", "revert unapply"],
      ["resolve", "rebase"],
      ["discard", "reject drop"],
    ]),
    example: "diff",
  },
};

/** Keys that no tool has, and that cannot be ignored: the call would do more than was meant, or something else. */
export const REFUSED_KEYS: { words: RegExp; tools: RegExp; advice: string }[] = [
  {
    words: /\b(fork|inherit context)\b/,
    tools: /spawn_agent/,
    advice: "A new agent sees only its message. For one that knows this conversation, call subtask.",
  },
  { words: /\bresume\b/, tools: /spawn_agent/, advice: "To continue an agent, call send_message." },
  {
    words: /\b(cwd|dir|directory|workdir)\b/,
    tools: /spawn_agent/,
    advice: "An agent starts in your folder. Name any other in its message.",
  },
  {
    words: /\b(max|limits?|budget|timeout|deadline)\b/,
    tools: /spawn_agent|subtask|send_message/,
    advice: "Limits come from the user's templates and configuration, so leave it out.",
  },
  {
    words:
      /\b(read ?only|tools?|(dis)?allow(ed)?|den(y|ied)|disabled?|forbid(den)?|restrict\w*|sandbox\w*|permissions?|approval|mode|no|write|dry)\b/,
    tools: /spawn_agent|send_message/,
    advice: 'What an agent may do follows from the agent_type that it starts with: "explore" can only read.',
  },
  {
    words:
      /\b(files?|paths?|only|include|exclude|hunks?|dry|check|preview|branch|commit|undo|reverse|revert|amend|push)\b/,
    tools: /agent_changes (apply|commit|undo|discard|resolve)/,
    advice: 'It acts on all of the changes, and its action says how. "diff" shows them and changes nothing.',
  },
];

/** Values with which such a key asks for nothing. `allow_write: false` does ask for something. */
export function asksForNothing(words: string, value: unknown): boolean {
  if (Array.isArray(value) && value.length === 0) return !/^((allowed|enabled) )?tools$/.test(words);
  const word = String(value).toLowerCase();
  if (word === "false") return !/\b(allow|write)\b|^tools$/.test(words) || /\b(no|deny|disabled?)\b/.test(words);
  if (word === "none") return /\bfork\b/.test(words);
  return /^(null|default|inherit|auto|\.|acceptedits|bypasspermissions|background|async)$/.test(word);
}
