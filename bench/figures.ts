// Every figure that the benchmark reports, and the samples taken of each.
import type { Contender } from "./contenders.ts";

export const STORED = { few: 100, many: 1000 } as const;
export const MESSAGES = { few: 500, many: 5000 } as const;
export const CROWD = { few: 100, many: 1000 } as const;
export const LIVE = { few: 10, many: 1000 } as const;
export const DIFF_LINES = { few: 50, many: 50_000 } as const;
export const BATCH = { items: 200, jobs: 16, few: 1000, many: 10_000 } as const;
export const CHECKOUT = { tracked: 20_000, included: 2000 } as const;
export const CHANGES = { few: 20, many: 200 } as const;
export const NEW_REFS = { few: 1000, many: 10_000 } as const;
export const CHANGED_FILES = { few: 2400, many: 24_000 } as const;
export const HOOK_MB = { few: 20, many: 200 } as const;
export const JOB_CHECK_SECONDS = 5;

export const FIGURES = {
  jobTime: [`From asking for three changes to three commits, with a check of ${JOB_CHECK_SECONDS} s`, "ms"],
  jobChecks: ["The checks that ran in that time", "checks"],
  jobRequests: ["The parent's requests in that time", "requests"],
  keyTime: ["From the key to three commits, once the changes are shown to pass together", "ms"],
  keyChecks: ["The checks that ran after that key", "checks"],
  cold: ["A cold Pi's start to its first request", "ms"],
  spawn: ["End of spawn call to the child's first request", "ms"],
  resume: ["End of `send_message` to a settled agent, to its request", "ms"],
  subtask: ["End of a `subtask` call to the fork's first request", "ms"],
  worker: ["End of the call for a `worker`, with an extension and a worktree, to its first request", "ms"],
  typed: ["Enter after a typed `/subtask` to the fork's first request", "ms"],
  delivery: ["End of a lone answer to the idle parent's next request", "ms"],
  eight: ["Eight calls in one message: its end until all have started", "ms"],
  eightPss: ["Memory (PSS), parent and eight", "MB"],
  explorePss: ["Memory (PSS), parent and eight that explore", "MB"],
  bytes: ["Added to each parent request", "bytes"],
  startup: ["Pi's start to its first RPC reply", "ms"],
  warmRatio: ["That start, as a multiple of a bare Pi's", "×"],
  first: ["With empty caches: Pi's start to its first request", "ms"],
  firstRatio: ["That first start, as a multiple of an empty extension's", "×"],
  firstPss: ["With empty caches: memory (PSS) after it", "MB"],
  firstPssRatio: ["That memory, as a multiple of an empty extension's", "×"],
  fewCrowdPss: [`Memory (PSS), parent and ${CROWD.few}`, "MB"],
  manyCrowdPss: [`Memory (PSS), parent and ${CROWD.many}`, "MB"],
  fewCrowdTime: [`Starting ${CROWD.few} agents, and delivering their results`, "ms"],
  manyCrowdTime: [`Starting ${CROWD.many} agents, and delivering their results`, "ms"],
  supervisorRss: ["Supervisor's peak RSS, 16 streaming children", "MB"],
  supervisorPss: ["Supervisor's peak PSS, 16 streaming children", "MB"],
  linger: ["Last result until only the parent is left", "ms"],
  fewStoredSpawn: [`Spawn, ${STORED.few} stored agents`, "ms"],
  manyStoredSpawn: [`Spawn, ${STORED.many} stored agents`, "ms"],
  fewStoredList: [`\`list_agents\`, ${STORED.few} stored agents`, "ms"],
  manyStoredList: [`\`list_agents\`, ${STORED.many} stored agents`, "ms"],
  fewStoredRss: [`Supervisor's peak RSS, ${STORED.few} stored agents`, "MB"],
  manyStoredRss: [`Supervisor's peak RSS, ${STORED.many} stored agents`, "MB"],
  fewMessagesTail: [`\`offshoot tail\`, ${MESSAGES.few} messages`, "ms"],
  manyMessagesTail: [`\`offshoot tail\`, ${MESSAGES.many} messages`, "ms"],
  fewMessagesResume: [`Resume, ${MESSAGES.few} messages`, "ms"],
  manyMessagesResume: [`Resume, ${MESSAGES.many} messages`, "ms"],
  fewMessagesRss: [`Supervisor's peak RSS, ${MESSAGES.few} messages`, "MB"],
  manyMessagesRss: [`Supervisor's peak RSS, ${MESSAGES.many} messages`, "MB"],
  fewLiveEditor: [`A key in the editor until it shows, ${LIVE.few} live agents`, "ms"],
  manyLiveEditor: [`A key in the editor until it shows, ${LIVE.many} live agents`, "ms"],
  fewLiveTower: [`A key in the Tower until it shows, ${LIVE.few} live agents`, "ms"],
  manyLiveTower: [`A key in the Tower until it shows, ${LIVE.many} live agents`, "ms"],
  manyEndingTower: [`The slowest key in the Tower while ${LIVE.many} agents end together`, "ms"],
  fewDiffKey: [`A key in a diff of ${DIFF_LINES.few} lines until it shows`, "ms"],
  manyDiffKey: [`A key in a diff of ${DIFF_LINES.many} lines until it shows`, "ms"],
  batch: [`${BATCH.items} items, ${BATCH.jobs} at once: \`xargs pi -p\` or \`offshoot run --each\``, "ms"],
  batchPss: [`Peak memory (PSS) of those ${BATCH.items} items`, "MB"],
  fewItemsTime: [`A batch of ${BATCH.few} items`, "ms"],
  manyItemsTime: [`A batch of ${BATCH.many} items`, "ms"],
  fewItemsCommandRss: [`The command's peak RSS, ${BATCH.few} items`, "MB"],
  manyItemsCommandRss: [`The command's peak RSS, ${BATCH.many} items`, "MB"],
  fewItemsRss: [`Supervisor's peak RSS, ${BATCH.few} items`, "MB"],
  manyItemsRss: [`Supervisor's peak RSS, ${BATCH.many} items`, "MB"],
  plainWorktree: [`\`git worktree add\` of ${CHECKOUT.tracked} files, and \`cp\` of ${CHECKOUT.included} more`, "ms"],
  worktree: ["End of spawn call until such a worktree is ready", "ms"],
  freeCommand: ["End of a worker's call of `echo` to its next request, unconfined", "ms"],
  confinement: ["What confinement adds to that", "ms"],
  plainStatus: ["`git status` in that repository", "ms"],
  apply: ["`offshoot apply` of one file there", "ms"],
  checkedApply: ["The same onto changed files, with `true` as the check", "ms"],
  emptyCheck: ["`offshoot check` there, with `true` as the check", "ms"],
  fewChangesLoop: [`A loop that merges ${CHANGES.few} branches and removes their worktrees`, "ms"],
  fewChangesTime: [`\`offshoot apply --all\` of ${CHANGES.few} one-file changes`, "ms"],
  manyChangesLoop: [`A loop that merges ${CHANGES.many} branches and removes their worktrees`, "ms"],
  manyChangesTime: [`\`offshoot apply --all\` of ${CHANGES.many} one-file changes`, "ms"],
  fewRefsTime: [`An apply after ${NEW_REFS.few} new refs`, "ms"],
  manyRefsTime: [`An apply after ${NEW_REFS.many} new refs`, "ms"],
  fewLeftOutTime: [`An apply that leaves out half of ${CHANGED_FILES.few} files, each by name`, "ms"],
  manyLeftOutTime: [`An apply that leaves out half of ${CHANGED_FILES.many} files, each by name`, "ms"],
  fewHookRss: [`Supervisor's peak RSS, with a hook that prints ${HOOK_MB.few} MB`, "MB"],
  manyHookRss: [`Supervisor's peak RSS, with a hook that prints ${HOOK_MB.many} MB`, "MB"],
  npmClean: ["`git worktree add`, and `npm ci`", "ms"],
  npmCleanCpu: ["Its processor time", "ms"],
  npmReady: ["End of spawn call until a worker can test that npm project", "ms"],
  npmReadyCpu: ["Its processor time", "ms"],
  npmCheck: ["`offshoot check` until the tests of that npm project can start", "ms"],
  npmCheckCpu: ["Its processor time", "ms"],
  pipClean: ["`git worktree add`, and a new virtualenv with `pip install`", "ms"],
  pipCleanCpu: ["Its processor time", "ms"],
  pipReady: ["End of spawn call until a worker can test that pip project", "ms"],
  pipReadyCpu: ["Its processor time", "ms"],
  pipCheck: ["`offshoot check` until the tests of that pip project can start", "ms"],
  pipCheckCpu: ["Its processor time", "ms"],
  cargoClean: ["`git worktree add`, and Cargo's first build", "ms"],
  cargoCleanCpu: ["Its processor time", "ms"],
  cargoReady: ["End of spawn call until a worker can test that Cargo project", "ms"],
  cargoReadyCpu: ["Its processor time", "ms"],
  cargoCheck: ["`offshoot check` until the tests of that Cargo project can start", "ms"],
  cargoCheckCpu: ["Its processor time", "ms"],
} as const satisfies Record<string, readonly [label: string, unit: string]>;

export type Figure = keyof typeof FIGURES;
export type Readings = Partial<Record<Figure, number>>;

export interface Measure {
  name: string;
  appliesTo(contender: Contender): boolean;
  /** Samples per round, for a figure whose noise is near its target's margin. */
  repeats?: number;
  /** It times no start of Node, and fills its other caches itself. */
  skipsWarmUp?: boolean;
  take(contender: Contender): Promise<Readings>;
}

export class Samples {
  readonly #values = new Map<string, number[]>();

  add(contender: Contender["name"], readings: Readings): void {
    for (const [figure, value] of Object.entries(readings)) {
      const key = `${figure} ${contender}`;
      this.#values.set(key, [...(this.#values.get(key) ?? []), value]);
    }
  }

  sorted(figure: Figure, contender: Contender["name"]): number[] {
    return (this.#values.get(`${figure} ${contender}`) ?? []).toSorted((a, b) => a - b);
  }

  median(figure: Figure, contender: Contender["name"]): number | undefined {
    const values = this.sorted(figure, contender);
    const middle = (values.length - 1) / 2;
    const [low, high] = [values[Math.floor(middle)], values[Math.ceil(middle)]];
    return low === undefined || high === undefined ? undefined : (low + high) / 2;
  }
}
