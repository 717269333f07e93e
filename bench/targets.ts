// What Offshoot's figures must stay within. A figure whose noise is wider than its margin is reported without a target.
import type { Contender } from "./contenders.ts";
import type { Figure } from "./figures.ts";

export interface Target {
  contender: Contender["name"];
  figure: Figure;
  /** In the figure's unit, or as a multiple of the baseline if there is one. */
  atMost: number;
  baseline?: { figure: Figure; contender: Contender["name"]; title: string };
}

type Goal = Omit<Target, "contender">;
type Scaled =
  | "CrowdTime"
  | "ChangesTime"
  | "RefsTime"
  | "LeftOutTime"
  | "HookRss"
  | `Stored${"Spawn" | "List" | "Rss"}`
  | `Messages${"Tail" | "Resume" | "Rss"}`
  | `Items${"Time" | "CommandRss" | "Rss"}`;

/** The supervisor's stated idle time, and an allowance for the processes to end. */
const LINGER_MS = 3000 + 500;
/** "No growth" needs room for the noise between two medians. */
const FLAT = 1.25;
const LINEAR = 10;

function against(rival: Contender["name"], figure: Figure, atMost: number): Goal {
  return { figure, atMost, baseline: { figure, contender: rival, title: rival } };
}

function ofColdStart(figure: Figure, atMost: number): Goal {
  return { figure, atMost, baseline: { figure: "cold", contender: "bare", title: "a cold Pi" } };
}

function halfOfCleanInstall(tool: "npm" | "pip" | "cargo"): Goal[] {
  const baseline = { figure: `${tool}Clean`, contender: "offshoot", title: "a clean install" } as const;
  return [
    { figure: `${tool}Ready`, atMost: 0.5, baseline },
    { figure: `${tool}Check`, atMost: 0.5, baseline },
  ];
}

function ofPlainWorktree(figure: Figure, atMost: number): Goal {
  return { figure, atMost, baseline: { figure: "plainWorktree", contender: "offshoot", title: "git, cp" } };
}

function growthOf(contender: Contender["name"], what: Scaled, atMost: number): Goal {
  return { figure: `many${what}`, atMost, baseline: { figure: `few${what}`, contender, title: "a tenth the size" } };
}

function inBothModes(contender: Contender["name"]): Goal[] {
  const growth = (what: Scaled, atMost: number): Goal => growthOf(contender, what, atMost);
  return [
    { figure: "bytes", atMost: 3800 },
    { figure: "linger", atMost: LINGER_MS },
    { figure: "supervisorRss", atMost: 15 },
    growth("StoredSpawn", FLAT),
    growth("StoredList", LINEAR),
    growth("StoredRss", LINEAR),
    growth("MessagesTail", LINEAR),
    growth("MessagesResume", LINEAR),
    growth("MessagesRss", LINEAR),
  ];
}

function targetsOf(contender: Contender["name"], own: Goal[]): Target[] {
  return [...own, ...inBothModes(contender)].map((target) => ({ ...target, contender }));
}

export const TARGETS: Target[] = [
  ...targetsOf("offshoot", [
    { figure: "jobChecks", atMost: 4 },
    { figure: "jobRequests", atMost: 6 },
    { figure: "keyChecks", atMost: 0 },
    { figure: "firstRatio", atMost: 1.25 },
    { figure: "firstPssRatio", atMost: 1.25 },
    ofColdStart("spawn", 0.2),
    ofColdStart("resume", 0.2),
    ofColdStart("subtask", 0.3),
    ofColdStart("worker", 0.3),
    ofColdStart("typed", 0.3),
    against("tintinweb", "explorePss", 1.4),
    against("tintinweb", "eight", 3),
    against("pi-subagents", "eightPss", 0.5),
    { figure: "batchPss", atMost: 0.25, baseline: { figure: "batchPss", contender: "bare", title: "xargs" } },
    growthOf("offshoot", "RefsTime", LINEAR),
    growthOf("offshoot", "LeftOutTime", LINEAR),
    growthOf("offshoot", "HookRss", FLAT),
    { figure: "confinement", atMost: 10 },
    ofPlainWorktree("worktree", 1.5),
    ofPlainWorktree("emptyCheck", 1.5),
    { figure: "apply", atMost: 5, baseline: { figure: "plainStatus", contender: "offshoot", title: "git status" } },
    {
      figure: "manyChangesTime",
      atMost: 1,
      baseline: { figure: "manyChangesLoop", contender: "offshoot", title: "the loop" },
    },
    growthOf("offshoot", "ChangesTime", 12),
    ...(["npm", "pip", "cargo"] as const).flatMap(halfOfCleanInstall),
    { figure: "manyDiffKey", atMost: 2, baseline: { figure: "fewDiffKey", contender: "offshoot", title: "50 lines" } },
    growthOf("offshoot", "ItemsTime", LINEAR * FLAT),
    growthOf("offshoot", "ItemsCommandRss", FLAT),
    growthOf("offshoot", "ItemsRss", FLAT),
  ]),
  ...targetsOf("offshoot-shared", [
    against("tintinweb", "spawn", 1),
    against("tintinweb", "eight", 1),
    against("tintinweb", "eightPss", 1.4),
    { figure: "fewCrowdPss", atMost: 300 },
    { figure: "manyCrowdPss", atMost: 700 },
    growthOf("offshoot-shared", "CrowdTime", 12),
  ]),
];
