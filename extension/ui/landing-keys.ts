// The keys that act on changes, in the Control Tower's list and in a diff.
import { messageOf, oneLine } from "../host/text.ts";
import type { AgentView, CommitDraft, LandAction, Target } from "../protocol.ts";
import { offerTerminal } from "./answer-in-terminal.ts";
import type { Selection } from "./desk.ts";
import { Review } from "./diff/review.ts";
import type { Key } from "./keys.ts";
import { type Landing, namesOf, type Order } from "./landings.ts";
import { confirmation, editorPrompt, textPrompt } from "./prompts.ts";

const invites = (action: LandAction) => (agent: AgentView) => agent.changes?.actions.includes(action) === true;
const isWaiting = invites("apply");
const isApplied = invites("undo");
const canResolve = invites("resolve");
const canCommit = ({ changes }: AgentView): boolean => changes?.canCommit === true;
const isDiscarded = ({ changes, endedAt }: AgentView): boolean => endedAt !== null && changes?.state === "discarded";
const oldestFirst = (agents: AgentView[]): AgentView[] => agents.toSorted((a, b) => a.queuedAt - b.queuedAt);

/** Of several, those that fit. One alone is taken as it is, and the reply says why it does not fit. */
function chosen({ targets }: Selection, fits: (agent: AgentView) => boolean): AgentView[] {
  const agents = targets.length === 1 ? targets : oldestFirst(targets.filter(fits));
  if (agents.length === 0) throw new Error("Nothing here has changes that this key acts on.");
  return agents;
}

/** Repairs only go with the check. */
const forced = (order: Order): Order => ({ ...order, force: true, repairs: false });

async function land(selection: Selection, order: Order): Promise<void> {
  const { landings, others, footer } = selection.desk;
  const { outcome, agents: landed } = await landings.run(order, () => others.refresh());
  const isDone = ({ id }: AgentView) => landed.some((one) => one.id === id && one.outcome === "done");
  if (order.action !== "undo" && order.action !== "check")
    selection.moveOn(outcome === "done" ? order.agents : order.agents.filter(isDone));
  offerTerminal(selection, order, landed);
  // A failure together with other changes is better resolved than forced, and a question would take that key.
  const [only] = order.agents.length === 1 ? landed : [];
  if (only?.outcome === "needsForce" && only.reason !== "failsTogether") {
    const question = () => `Go on and ${order.action} the changes of ${namesOf(order.agents)}?`;
    footer.ask(confirmation(question, order.action, () => void land(selection, forced(order))));
  }
}

function applying(agents: AgentView[], target: Target = "files", message: string | null = null): Order {
  return { agents, action: "apply", options: { target, message, paths: [] } };
}

/** Until the draft has come, only a branch that the user has named is known. */
function commitLabel(agents: AgentView[], target: Target, draft?: CommitDraft): string {
  const current = draft ? ` on ${draft.branch ?? "a detached HEAD"}` : "";
  const place = typeof target === "object" ? ` on the branch ${target.branch}` : current;
  const madeFor = draft?.madeFor.length ? ` (made for ${draft.madeFor.join(", ")})` : "";
  return oneLine(`Commit the changes of ${namesOf(agents)}${place}${madeFor}`);
}

function commit(selection: Selection, agents: AgentView[], target: Target): void {
  const { footer, frame, supervisor } = selection.desk;
  const drafting = supervisor.commitMessage(agents);
  const complain = (error: unknown) => footer.report(messageOf(error), "error");
  const [agent] = agents;
  if (!agent || agents.length > 1) {
    // The question opens at once, so that a `y` that is typed ahead answers it.
    let label = commitLabel(agents, target);
    drafting.then((draft) => {
      label = commitLabel(agents, target, draft);
      footer.redraw();
    }, complain);
    const question = () => `${label}, each with the message that its agent proposed?`;
    footer.ask(confirmation(question, "commit", () => void land(selection, applying(agents, target))));
    return;
  }
  const review = new Review(agent);
  const edit = (draft: CommitDraft) => {
    const proposed = draft.message.trim();
    const submit = (message: string) => {
      if (!message.trim()) throw new Error("A commit needs a message, so nothing was committed.");
      // A hook may refuse it, or the check fail, and the user's words must not be lost then.
      if (message !== proposed) review.keepMessage(agent.run, message);
      void land(selection, applying(agents, target, message));
    };
    const start = review.message?.run === agent.run ? review.message.text : proposed;
    footer.ask(editorPrompt(frame, commitLabel(agents, target, draft), "commit", submit, start));
  };
  drafting.then(edit, complain);
}

/** The branch that the selected changes build on, if they agree on one. */
function followedBranch({ targets }: Selection): string | undefined {
  const branches = new Set(targets.filter(canCommit).map(({ changes }) => changes?.followUpOn ?? undefined));
  return branches.size === 1 ? [...branches][0] : undefined;
}

function branchHint(selection: Selection): string | false {
  const name = followedBranch(selection);
  return name !== undefined && isFree(selection) && `add to ${oneLine(name)}`;
}

function branch(selection: Selection): void {
  const agents = chosen(selection, canCommit);
  const label = () => `Name a branch for the changes of ${namesOf(agents)}`;
  const go = (name: string) => name.trim() && commit(selection, agents, { branch: name.trim() });
  selection.desk.footer.ask(textPrompt(label, "go on", go, followedBranch(selection)));
}

function discard(selection: Selection): void {
  const agents = chosen(selection, isWaiting);
  const question = () => `Discard the changes of ${namesOf(agents)}? a brings them back.`;
  selection.desk.footer.ask(
    confirmation(question, "discard", () => void land(selection, { agents, action: "discard" })),
  );
}

/** The apply that is under way for the selection. If nothing of that waits, any other. */
function applyUnderWay({ targets, desk: { landings } }: Selection): Landing | undefined {
  const landing = landings.concerning(targets) ?? (targets.some(isWaiting) ? undefined : landings.underWay.at(-1));
  return landing?.order.action === "apply" ? landing : undefined;
}

/** An apply that is under way goes on without its check. */
function applyUnchecked(selection: Selection): void {
  const { footer } = selection.desk;
  const landing = applyUnderWay(selection);
  const order = landing?.order ?? applying(chosen(selection, isWaiting));
  const question = () => `Land the changes of ${namesOf(order.agents)} without the check?`;
  const go = async () => {
    await landing?.cancel();
    await land(selection, forced(order));
  };
  footer.ask(confirmation(question, "skip the check", go));
}

/** This project's, as far as they are listed. */
function allThatPassed({ desk: { listing, others, landings } }: Selection): AgentView[] {
  const isDue = (agent: AgentView) => agent.changes?.isReady && !landings.concerning([agent]);
  return others.isEverywhere ? [] : listing.agents.filter(isDue);
}

function applyAll(selection: Selection): void {
  const agents = oldestFirst(allThatPassed(selection));
  if (selection.desk.others.isEverywhere) throw new Error("A is for this project's changes. Tab returns to those.");
  if (agents.length === 0) throw new Error("No changes that passed their check are waiting.");
  void land(selection, { ...applying(agents), ifDue: true });
}

/** What the latest landing has held back and still waits, unless the user has selected other changes since. */
function heldBack({ targets, desk: { listing, landings } }: Selection): Order | undefined {
  const { held } = landings;
  const wasHeld = (agent: AgentView) => held?.agents.some(({ id }) => id === agent.id);
  const agents = oldestFirst(listing.agents.filter((agent) => wasHeld(agent) && isWaiting(agent)));
  const hasSelectedOthers = targets.some((agent) => isWaiting(agent) && !wasHeld(agent));
  if (!held || agents.length === 0 || hasSelectedOthers || landings.concerning(agents)) return undefined;
  return { ...held, agents };
}

/** The key that gets held changes going. Without a landing to finish, the user has not asked for one. */
export function keyForHeld(selection: Selection): "f" | "r" | undefined {
  if (heldBack(selection)) return "f";
  if (followedBranch(selection) !== undefined) return undefined;
  return selection.targets.length === 1 && selection.targets.some(canResolve) ? "r" : undefined;
}

function repairHint(selection: Selection): string | false {
  const held = heldBack(selection);
  if (!held) return when(canResolve, "fix and apply")(selection);
  return held.options?.target === "commit" ? "fix and commit" : "fix and apply";
}

function repairAndLand(selection: Selection): void {
  const order = heldBack(selection) ?? applying(chosen(selection, isWaiting));
  void land(selection, { ...order, repairs: true });
}

function startReviewer({ targets, desk: { supervisor, footer } }: Selection): void {
  const [agent] = targets;
  if (!agent || targets.length > 1 || !isWaiting(agent)) throw new Error("Select one agent whose changes wait.");
  void footer.reportReply(supervisor.startReviewer(agent));
}

const isFree = ({ desk, targets }: Selection): boolean => !desk.landings.concerning(targets);
const when = (fits: (agent: AgentView) => boolean, does: string) => (selection: Selection) =>
  isFree(selection) && selection.targets.some(fits) && does;
const hasFailed = (agent: AgentView): boolean => isWaiting(agent) && agent.check?.passed === false;

export const SKIP_CHECK: Key<Selection> = {
  keys: ["shift+f"],
  help: ["F", "apply without the check"],
  hint: (it) => applyUnderWay(it) && "skip the check",
  run: applyUnchecked,
};

export const APPLY: Key<Selection> = {
  keys: ["a"],
  help: ["a", "apply to your files"],
  hint: (it) => when(isWaiting, "apply")(it) || (it.targets.length === 1 && when(isDiscarded, "apply")(it)),
  run: (it) => void land(it, applying(chosen(it, isWaiting))),
};

export const APPLY_ALL: Key<Selection> = {
  keys: ["shift+a"],
  help: ["A", "apply all that passed"],
  hint: (it) => allThatPassed(it).length > 1 && `apply all ${allThatPassed(it).length}`,
  run: applyAll,
};

export const LANDING_KEYS: Key<Selection>[] = [
  { keys: ["f"], help: ["f", "fix what is held, and land it"], hint: repairHint, run: repairAndLand },
  {
    keys: ["r"],
    help: ["r", "have the agent resolve it"],
    hint: when(canResolve, "resolve"),
    run: (it) => void land(it, { agents: chosen(it, canResolve), action: "resolve" }),
  },
  {
    keys: ["shift+c"],
    help: ["C", "commit on this branch"],
    hint: when(canCommit, "commit"),
    run: (it) => commit(it, chosen(it, canCommit), "commit"),
  },
  { keys: ["x"], help: ["x", "discard"], hint: when(isWaiting, "discard"), run: discard },
  { keys: ["shift+b"], help: ["B", "commit on another branch"], hint: branchHint, run: branch },
  {
    keys: ["u"],
    help: ["u", "undo an apply or a commit"],
    hint: when(isApplied, "undo"),
    run: (it) => void land(it, { agents: chosen(it, isApplied), action: "undo" }),
  },
  {
    keys: ["shift+t"],
    help: ["T", "run the check again"],
    hint: when(hasFailed, "check again"),
    run: (it) => void land(it, { agents: chosen(it, isWaiting), action: "check" }),
  },
  { keys: ["shift+r"], group: "Agent", help: ["R", "start a reviewer on it"], run: startReviewer },
];
