// Leaving a file, a hunk or a line out of a change, and putting it back.
import { editLines } from "../../link/diff.ts";
import type { AgentView, DiffFile, DiffLine } from "../../protocol.ts";
import type { Desk } from "../desk.ts";
import type { Review } from "./review.ts";
import { fileOf, type Row } from "./rows.ts";

/** A diff on the screen, as far as leaving things out needs it. */
export interface Trimmable {
  readonly desk: Desk;
  readonly agent: AgentView;
  readonly review: Review;
  readonly isSinceFeedback: boolean;
  /** The one under the cursor. */
  readonly row: Row | undefined;
  /** Lets `work` change the worktree, and then shows the diff as it has become. */
  change(work: () => Promise<unknown>): void;
}

/** The changed line under the cursor, unless leaving it out would leave nothing of its file's changes. */
function lineToLeaveOut(row: Row | undefined, isWholeHunk: boolean): DiffLine | undefined {
  if (row?.kind !== "line" || row.line.kind === "context") return undefined;
  const lines = row.file.hunks.flatMap((hunk) => hunk.lines);
  const changed = [...lines.keys()].filter((at) => lines[at]?.kind !== "context");
  const isAll = isWholeHunk ? changed.every((at, nth) => at - nth === changed[0]) : changed.length === 1;
  return isAll ? undefined : row.line;
}

function toggleFile({ review, desk }: Trimmable, file: DiffFile): void {
  // Half of a rename would land as a deletion.
  review.setLeftOut([file.path, ...(file.renamedFrom ? [file.renamedFrom] : [])], !review.leftOut.has(file.path));
  // A verdict holds for the files that would land, and those are others now.
  desk.supervisor.refreshChanges();
  void desk.others.refresh();
}

export function leaveOut(view: Trimmable, isWholeHunk: boolean): void {
  const { row, agent, review, desk, isSinceFeedback } = view;
  if (row?.kind === "leftOut") {
    view.change(() => editLines(agent, { putBack: row.lines.id }));
    return;
  }
  const file = fileOf(row);
  const isOnChange = row?.kind === "line" && row.line.kind !== "context";
  const isOnName = row?.kind === "listed" || row?.kind === "header";
  if (!file || !(isOnChange || isOnName || review.leftOut.has(file.path)))
    throw new Error("Move to a changed line, or to a file's name, first.");
  if (!isWholeHunk && !isOnChange) throw new Error("Move to a changed line first.");
  // What is new since the comments is never all of a file's changes, as far as this view can tell.
  const line = isSinceFeedback && isOnChange ? row.line : lineToLeaveOut(row, isWholeHunk);
  if (!line || review.leftOut.has(file.path)) {
    toggleFile(view, file);
    return;
  }
  view.change(async () => {
    await editLines(agent, { leaveOut: { path: file.path, line, isWholeHunk, isSinceFeedback } });
    desk.footer.report("Left out. The top of the diff lists it, and l there puts it back.", "success");
  });
}

export function leaveOutHint({ row, review }: Trimmable): string | false {
  const file = fileOf(row);
  if (row?.kind === "leftOut" || (file && review.leftOut.has(file.path))) return "put back";
  return (row?.kind === "listed" || (row?.kind === "line" && row.line.kind !== "context")) && "leave out";
}
