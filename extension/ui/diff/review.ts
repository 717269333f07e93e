// What the user has noted while reading an agent's diff. It lies in the agent's folder, so it outlasts the view and Pi.
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "../../host/text.ts";
import type { AgentView, DiffLine } from "../../protocol.ts";

/** Without a line, it is the whole file. */
export interface Place {
  path: string;
  line?: DiffLine;
}

export interface Comment extends Place {
  text: string;
}

/** The same in every diff that shows this code at this place. */
export const placeKey = ({ path, line }: Place): string =>
  [path, line?.kind === "removed", line?.number, line?.text].join("\0");

export const placeName = ({ path, line }: Place): string =>
  line ? `${path}:${line.number}${line.kind === "removed" ? " (removed)" : ""}` : path;

interface Stored {
  comments: Comment[];
  leftOut: string[];
  answeringRun?: string;
  message?: { run: string; text: string };
}

export class Review {
  comments = new Map<string, Comment>();
  /** The paths that a landing leaves out. */
  leftOut = new Set<string>();
  /** The run that got the comments which were last sent. */
  answeringRun: string | undefined;
  /** The commit message that the user wrote for a run's changes. */
  message: Stored["message"];
  private readonly file: string;

  constructor({ sessionFile }: Pick<AgentView, "sessionFile">) {
    this.file = join(dirname(sessionFile), "review.json");
    this.read();
  }

  /** An empty text takes the comment away. */
  comment({ path, line }: Place, text: string): void {
    this.change(() => {
      if (text.trim()) this.comments.set(placeKey({ path, line }), { path, line, text: text.trim() });
      else this.comments.delete(placeKey({ path, line }));
    });
  }

  noteSent(sent: Comment[], run: string): void {
    this.change(() => {
      this.answeringRun = run;
      for (const comment of sent)
        if (this.comments.get(placeKey(comment))?.text === comment.text) this.comments.delete(placeKey(comment));
    });
  }

  setLeftOut(paths: string[], isLeftOut: boolean): void {
    this.change(() => {
      for (const path of paths) this.leftOut[isLeftOut ? "add" : "delete"](path);
    });
  }

  keepMessage(run: string, text: string): void {
    this.change(() => {
      this.message = { run, text };
    });
  }

  private read(): void {
    if (!existsSync(this.file)) return;
    try {
      const stored = JSON.parse(readFileSync(this.file, "utf8")) as Stored;
      this.comments = new Map(stored.comments.map((comment) => [placeKey(comment), comment]));
      [this.leftOut, this.answeringRun, this.message] = [new Set(stored.leftOut), stored.answeringRun, stored.message];
    } catch (error) {
      throw new Error(`Your review in ${this.file} cannot be read: ${messageOf(error)}. Fix or delete that file.`);
    }
  }

  /** Another view, or another Pi, may have written the file since it was read. */
  private change(edit: () => void): void {
    this.read();
    edit();
    const { answeringRun, message } = this;
    const stored: Stored = { comments: [...this.comments.values()], leftOut: [...this.leftOut], answeringRun, message };
    const draft = `${this.file}.${process.pid}`;
    writeFileSync(draft, JSON.stringify(stored), { mode: 0o600 });
    renameSync(draft, this.file);
  }
}

export function commentsMessage(comments: Comment[]): string {
  const inOrder = comments.toSorted(
    (a, b) => a.path.localeCompare(b.path) || (a.line?.number ?? 0) - (b.line?.number ?? 0),
  );
  const one = (comment: Comment) =>
    [placeName(comment), ...(comment.line ? [`> ${comment.line.text}`] : []), comment.text].join("\n");
  return ["Comments on your changes. Address each, or say why not.", ...inOrder.map(one)].join("\n\n");
}
