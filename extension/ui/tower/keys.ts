// The keys of the Control Tower's list. To add one, add a row to `KEYS`.
import { keepAnswerOf } from "../../fork/keep.ts";
import { messageOf } from "../../host/text.ts";
import { stopElsewhere } from "../../link/elsewhere.ts";
import { isActive } from "../../link/roster.ts";
import type { AgentView } from "../../protocol.ts";
import type { Selection } from "../desk.ts";
import { type Key, nextStepKey } from "../keys.ts";
import { APPLY, APPLY_ALL, keyForHeld, LANDING_KEYS, SKIP_CHECK } from "../landing-keys.ts";
import { hasLogToRead } from "../log-view.ts";
import { composeMessage } from "../messages.ts";
import { confirmation, livePrompt } from "../prompts.ts";
import { openShell } from "../shell.ts";
import { hasDiff, hasWaitingChanges } from "../text.ts";
import { allowDenied } from "./allow.ts";
import { agentsOf, type Entry } from "./listing.ts";

/** What a key can do to the list. */
export interface Controls extends Selection {
  readonly selected: Entry | undefined;
  readonly marked: Set<string>;
  move(by: number): void;
  toggleDetails(): void;
  toggleBatch(parent: string): void;
  openTranscript(agent: AgentView): void;
  openDiff(agent: AgentView): void;
  openLog(agent: AgentView): void;
  takeOver(agent: AgentView): void;
  close(): void;
}

interface AgentKey {
  hint?(agent: AgentView, tower: Controls): string | false;
  run(agent: AgentView, tower: Controls): void;
}

const PAGE = 10;

/** For a key that takes one agent. */
function onAgent({ hint, run }: AgentKey): Pick<Key<Controls>, "hint" | "run"> {
  return {
    hint: (tower) => tower.selected?.kind === "agent" && hint?.(tower.selected.agent, tower),
    run(tower) {
      if (tower.selected?.kind === "agent") run(tower.selected.agent, tower);
      else if (tower.selected) tower.desk.footer.report("That key is for one agent. Enter opens the batch.", "error");
    },
  };
}

function stop({ selected, desk }: Controls): void {
  const { supervisor, agents, others, footer } = desk;
  if (selected?.kind === "batch") {
    const stopBatch = () => footer.reportReply(stopElsewhere(selected.id, null).finally(() => others.refresh()));
    footer.ask(confirmation(() => `Stop the batch ${selected.batch.name}?`, "stop it", stopBatch));
  } else if (selected) {
    const { agent, isOwn } = selected;
    if (!isOwn)
      void footer.reportReply(
        stopElsewhere(agent.parent, agent.id).finally(() => others.refresh()),
        agent,
      );
    else if (agent.question === null) void footer.reportReply(supervisor.stop(agent.id, "user"), agent);
    else {
      agents.dismissQuestion(agent);
      footer.report(`The question of ${agent.name} is off the rail. m still answers it.`, "success", agent);
    }
  }
}

function stopHint({ selected, desk }: Controls): string | false {
  if (selected && agentsOf(selected).some(isActive)) return "stop";
  const asks = selected?.kind === "agent" && selected.isOwn && selected.agent.question !== null;
  return asks && desk.agents.isOutstanding(selected.agent) && "dismiss";
}

function confirmStopAll({ desk: { agents, supervisor, footer } }: Controls): void {
  const question = () => `Stop all ${agents.all.filter(isActive).length} runs of this session?`;
  footer.ask(confirmation(question, "stop all", () => footer.reportReply(supervisor.stopAll("user"))));
}

function deliverHere(agent: AgentView, { desk: { agents, footer } }: Controls): void {
  if (agents.deliverHere(agent)) footer.report(`The result of ${agent.name} goes to this branch.`, "success", agent);
  else footer.report(`${agent.name} has no held result.`, "error", agent);
}

function bringIn(agent: AgentView, { desk: { session, supervisor, footer } }: Controls): void {
  if (agent.parent !== session.id) footer.report(`${agent.name} answers to another session.`, "error", agent);
  else if (agent.private) void footer.reportReply(keepAnswerOf(session, supervisor, agent), agent);
  else footer.report(`${agent.name} is no side question: the model gets its results anyway.`, "error", agent);
}

function visit(agent: AgentView, { desk }: Controls): void {
  void openShell(desk, agent)
    .catch((error: unknown) => desk.footer.report(messageOf(error), "error"))
    .then(() => {
      desk.supervisor.refreshChanges();
      return desk.others.refresh();
    });
}

function editFilter({ desk: { listing, footer } }: Controls): void {
  footer.ask(
    livePrompt("Filter:", listing.filter, (text) => {
      listing.filter = text;
    }),
  );
}

function openDiff(tower: Controls): void {
  const agents = tower.selected ? agentsOf(tower.selected) : [];
  const agent = agents.find(({ changes }) => changes?.state === "waiting") ?? agents.find(hasDiff) ?? agents[0];
  if (agent) tower.openDiff(agent);
}

function mark(tower: Controls): void {
  const ids = tower.selected ? agentsOf(tower.selected).map(({ id }) => id) : [];
  const change = ids.every((id) => tower.marked.has(id)) ? "delete" : "add";
  for (const id of ids) tower.marked[change](id);
  tower.move(1);
}

function enter(tower: Controls): void {
  if (tower.selected?.kind === "batch") tower.toggleBatch(tower.selected.id);
  else tower.toggleDetails();
}

function stepIn(tower: Controls): void {
  const { selected } = tower;
  if (selected?.kind === "agent") tower.openTranscript(selected.agent);
  else if (selected) tower.toggleBatch(selected.id);
}

/** Esc takes one thing back at a time. */
function wayBack(tower: Controls): [does: string, run: () => void] {
  const { landings, listing } = tower.desk;
  const landing = landings.concerning(tower.targets) ?? landings.underWay.at(-1);
  if (landing) return ["cancel", () => void landing.cancel()];
  if (tower.marked.size > 0) return ["unmark", () => tower.marked.clear()];
  const clearFilter = () => {
    listing.filter = "";
  };
  return listing.filter ? ["clear filter", clearFilter] : ["close", () => tower.close()];
}

const asks = ({ dialogs, question }: AgentView): boolean => dialogs.length > 0 || question !== null;

function nextStep(tower: Controls): string | undefined {
  const { selected, targets, marked, desk } = tower;
  if (!selected || desk.landings.concerning(targets)) return undefined;
  const forHeld = keyForHeld(tower);
  if (marked.size > 0) return forHeld ?? (targets.some(hasWaitingChanges) ? "C" : undefined);
  if (selected.kind === "batch") return forHeld ?? (targets.some(hasWaitingChanges) ? "v" : undefined);
  const { agent } = selected;
  if (asks(agent)) return "m";
  if (desk.agents.statusOf(agent) === "held") return "d";
  if (forHeld) return forHeld;
  if (agent.failure !== null && !isActive(agent) && agent.changes?.state !== "discarded") return "L";
  return hasWaitingChanges(agent) ? "v" : undefined;
}

export const KEYS: Key<Controls>[] = [
  nextStepKey(() => KEYS, nextStep),
  {
    binding: "tui.select.up",
    keys: ["k"],
    group: "Move",
    help: ["↑↓", "select; also j, k, page keys"],
    run: (it) => it.move(-1),
  },
  { binding: "tui.select.down", keys: ["j"], run: (tower) => tower.move(1) },
  { binding: "tui.select.pageUp", run: (tower) => tower.move(-PAGE) },
  { binding: "tui.select.pageDown", run: (tower) => tower.move(PAGE) },
  {
    keys: ["q"],
    group: "Move",
    help: ["q", "close, and let a check go on"],
    hint: ({ desk }) => desk.landings.underWay.length > 0 && "close meanwhile",
    run: (tower) => tower.close(),
  },
  SKIP_CHECK,
  {
    keys: ["d"],
    group: "Agent",
    help: ["d", "deliver a held result here"],
    ...onAgent({
      hint: (agent, { desk }) => desk.agents.statusOf(agent) === "held" && "deliver here",
      run: deliverHere,
    }),
  },
  {
    keys: ["b"],
    group: "Agent",
    help: ["b", "share a side answer"],
    ...onAgent({
      hint: (agent) => agent.private && agent.status === "completed" && "bring into the conversation",
      run: bringIn,
    }),
  },
  {
    keys: ["w"],
    group: "Agent",
    help: ["w", "allow a denied write"],
    ...onAgent({ hint: (agent) => agent.deniedPaths.length > 0 && "allow", run: allowDenied }),
  },
  {
    keys: ["v"],
    group: "Review",
    help: ["v", "read and comment on the diff"],
    hint: ({ selected }) => selected && agentsOf(selected).some(hasDiff) && "diff",
    run: openDiff,
  },
  {
    keys: ["shift+l"],
    group: "Agent",
    help: ["L", "log of its set-up or check"],
    ...onAgent({ hint: (agent) => hasLogToRead(agent) && "log", run: (agent, tower) => tower.openLog(agent) }),
  },
  {
    keys: ["m"],
    group: "Agent",
    help: ["m", "answer, steer or resume"],
    ...onAgent({
      hint: (agent) => (asks(agent) ? "answer" : !agent.takenOver && agent.changes?.state !== "waiting" && "message"),
      run: (agent, { desk }) => composeMessage(desk, agent),
    }),
  },
  { keys: ["s"], group: "Agent", help: ["s", "stop, or dismiss a question"], hint: stopHint, run: stop },
  APPLY,
  APPLY_ALL,
  ...LANDING_KEYS,
  {
    binding: "tui.select.confirm",
    group: "Review",
    help: ["enter", "details, or open a batch"],
    hint: ({ selected }) => (selected?.kind === "batch" ? (selected.isOpen ? "fold" : "open") : selected && "details"),
    run: enter,
  },
  {
    keys: ["right", "o"],
    group: "Review",
    help: ["→", "read the transcript"],
    hint: ({ selected }) => selected?.kind === "agent" && "transcript",
    run: stepIn,
  },
  {
    keys: ["t"],
    group: "Agent",
    help: ["t", "take over, in a Pi of its own"],
    ...onAgent({
      hint: (agent) => !isActive(agent) && !agent.takenOver && "take over",
      run: (agent, tower) => tower.takeOver(agent),
    }),
  },
  { keys: ["!"], group: "Agent", help: ["!", "a shell in its worktree"], ...onAgent({ run: visit }) },
  { keys: ["shift+s"], group: "Agent", help: ["S", "stop all of this session"], run: confirmStopAll },
  { keys: ["space"], group: "Move", help: ["space", "mark, to land several"], run: mark },
  {
    keys: ["tab"],
    group: "Move",
    help: ["tab", "all sessions and projects"],
    hint: ({ desk }) => (desk.others.isEverywhere ? "this project" : "all sessions"),
    run: ({ desk }) => desk.others.switchScope(),
  },
  { keys: ["/"], group: "Move", help: ["/", "filter"], run: editFilter },
  {
    binding: "tui.select.cancel",
    group: "Move",
    help: ["esc", "cancel a check, or close"],
    hint: (tower) => wayBack(tower)[0],
    run: (tower) => wayBack(tower)[1](),
  },
];
