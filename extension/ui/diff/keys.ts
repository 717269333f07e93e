// The keys of a diff. To add one, add a row to `KEYS`.
import { oneLine } from "../../host/text.ts";
import type { AgentView } from "../../protocol.ts";
import type { Selection } from "../desk.ts";
import { type Key, nextStepKey } from "../keys.ts";
import { APPLY, APPLY_ALL, keyForHeld, LANDING_KEYS, SKIP_CHECK } from "../landing-keys.ts";
import { hasLogToRead } from "../log-view.ts";
import { composeMessage, send } from "../messages.ts";
import { editorPrompt } from "../prompts.ts";
import { type Searchable, searchPrompt } from "../search.ts";
import { openShell } from "../shell.ts";
import { hasDiff, hasWaitingChanges } from "../text.ts";
import { leaveOut, leaveOutHint, type Trimmable } from "./leave-out.ts";
import { commentsMessage, placeKey, placeName } from "./review.ts";
import { fileOf, placeOf } from "./rows.ts";

/** What a key can do to a diff. */
export interface Controls extends Selection, Searchable, Trimmable {
  /** What `toggleWhole` would show, if there is a choice. */
  readonly otherView: string | undefined;
  move(by: number): void;
  page(by: 1 | -1): void;
  jumpToFile(by: 1 | -1): void;
  jumpToHunk(by: 1 | -1): void;
  edit(): void;
  openLog(agent: AgentView): void;
  openListedFile(): void;
  toggleWhole(): void;
  open(agent: AgentView): void;
  leave(): void;
}

function comment({ row, review, desk }: Controls): void {
  const place = placeOf(row);
  if (!place) throw new Error("Move to a line or a file first.");
  const earlier = review.comments.get(placeKey(place))?.text;
  const label = () => `Comment on ${oneLine(placeName(place))}${earlier ? ". An empty one is deleted." : ""}`;
  desk.footer.ask(editorPrompt(desk.frame, label, "keep", (text) => review.comment(place, text), earlier));
}

const counted = (comments: number): string => `${comments} comment${comments > 1 ? "s" : ""}`;

/** A second press must not send them twice. */
const sending = new Set<string>();

function sendComments(view: Controls): void {
  const { desk, agent, review } = view;
  const comments = [...review.comments.values()];
  if (comments.length === 0) composeMessage(desk, agent);
  if (comments.length === 0 || sending.has(agent.id)) return;
  sending.add(agent.id);
  void send(desk, agent, commentsMessage(comments)).then((run) => {
    sending.delete(agent.id);
    if (!run) return;
    desk.footer.report(
      `Sent ${counted(comments.length)} to ${agent.name}. Its diff will show what it changes.`,
      "success",
    );
    desk.session.ifOpen(() => review.noteSent(comments, run));
    view.moveOn([agent]);
  });
}

function step(view: Controls, by: 1 | -1): void {
  const next = view.desk.listing.neighbour(view.agent, by, hasDiff);
  if (next) view.open(next);
  else view.desk.footer.report("No other agent has changes.", "error");
}

function back(view: Controls): void {
  const landing = view.desk.landings.concerning([view.agent]);
  if (landing) void landing.cancel();
  else view.leave();
}

const isLanding = ({ desk, agent }: Controls): boolean => desk.landings.concerning([agent]) !== undefined;
const sendHint = ({ review: { comments } }: Controls) => comments.size > 0 && `send ${counted(comments.size)}`;

function nextStep(view: Controls): string | undefined {
  const { agent, review, targets } = view;
  if (review.comments.size > 0) return "m";
  if (isLanding(view) || targets.length === 0) return undefined;
  const forHeld = keyForHeld(view);
  if (forHeld) return forHeld;
  if (!agent.changes?.canCommit) return undefined;
  if (agent.failure !== null) return "L";
  return agent.changes.followUpOn === null ? "C" : "B";
}

export const KEYS: Key<Controls>[] = [
  nextStepKey(() => KEYS, nextStep),
  {
    binding: "tui.select.up",
    keys: ["k"],
    group: "Move",
    help: ["↑↓", "move; also j, k, page keys"],
    run: (view) => view.move(-1),
  },
  { binding: "tui.select.down", keys: ["j"], run: (view) => view.move(1) },
  { binding: "tui.select.pageUp", run: (view) => view.page(-1) },
  { binding: "tui.select.pageDown", keys: ["space"], run: (view) => view.page(1) },
  { keys: ["home"], group: "Move", help: ["home", "the list of files; also end"], run: (view) => view.move(-Infinity) },
  { keys: ["end"], run: (view) => view.move(Infinity) },
  {
    keys: ["q"],
    group: "Move",
    help: ["q", "back, and let a check go on"],
    hint: (it) => isLanding(it) && "back",
    run: (it) => it.leave(),
  },
  SKIP_CHECK,
  { keys: ["m"], group: "Agent", help: ["m", "send the comments, or a message"], hint: sendHint, run: sendComments },
  {
    keys: ["w"],
    group: "Move",
    help: ["w", "whole, or since your comments"],
    hint: (it) => it.otherView,
    run: (it) => it.toggleWhole(),
  },
  {
    keys: ["c"],
    group: "Review",
    help: ["c", "comment on this line or file"],
    hint: ({ row }) => placeOf(row) && "comment",
    run: comment,
  },
  {
    keys: ["]"],
    group: "Move",
    help: ["]", "next hunk; [ the previous"],
    hint: () => "hunk",
    run: (view) => view.jumpToHunk(1),
  },
  { keys: ["["], run: (view) => view.jumpToHunk(-1) },
  {
    keys: ["shift+l"],
    group: "Agent",
    help: ["L", "log of its set-up or check"],
    hint: ({ agent }) => hasLogToRead(agent) && "log",
    run: (view) => view.openLog(view.agent),
  },
  {
    binding: "tui.select.confirm",
    group: "Move",
    help: ["enter", "go to a listed file"],
    run: (view) => (view.row?.kind === "listed" ? view.openListedFile() : comment(view)),
  },
  APPLY,
  {
    keys: ["l"],
    group: "Review",
    help: ["l", "leave out this hunk or file"],
    hint: leaveOutHint,
    run: (view) => leaveOut(view, true),
  },
  { keys: ["-"], group: "Review", help: ["-", "leave out just this line"], run: (view) => leaveOut(view, false) },
  {
    keys: ["e"],
    group: "Review",
    help: ["e", "edit this line, in your editor"],
    hint: ({ row, agent }) => fileOf(row) && hasWaitingChanges(agent) && "edit",
    run: (view) => view.edit(),
  },
  {
    keys: ["!"],
    group: "Agent",
    help: ["!", "a shell in its worktree"],
    run: (view) => view.change(() => openShell(view.desk, view.agent)),
  },
  {
    keys: ["/"],
    group: "Move",
    help: ["/", "search"],
    hint: () => "search",
    run: (view) => view.desk.footer.ask(searchPrompt(view.desk.frame, view)),
  },
  {
    keys: ["n", "tab"],
    group: "Move",
    help: ["n", "next agent; p the previous"],
    hint: ({ desk, agent }) => desk.listing.agents.some((one) => one.id !== agent.id && hasDiff(one)) && "next agent",
    run: (view) => step(view, 1),
  },
  { keys: ["p", "shift+tab"], run: (view) => step(view, -1) },
  { keys: ["left"], group: "Move", help: ["←→", "previous and next file"], run: (view) => view.jumpToFile(-1) },
  { keys: ["right"], run: (view) => view.jumpToFile(1) },
  ...LANDING_KEYS,
  { ...APPLY_ALL, hint: undefined },
  {
    binding: "tui.select.cancel",
    group: "Move",
    help: ["esc", "cancel its check, or go back"],
    hint: (view) => (isLanding(view) ? "cancel" : "back"),
    run: back,
  },
];
