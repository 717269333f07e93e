// `/offshoot init`: the dialogs are Pi's, and all the rest is `offshoot init`.
import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { Session } from "../host/session.ts";
import { messageOf, plain } from "../host/text.ts";
import { runInBackground, runVerb } from "../link/binary.ts";
import { NEEDS_WRITABLE, type Proposal } from "../protocol.ts";
import type { Completions } from "./completions.ts";

const STATUS = "offshoot-init";
const PROVE = "Try them and save";
const ASK = "Have a read-only agent work them out";
const FORCE = "Save without trying";
const ALLOW = "Allow those writes, and try again";
const FIELDS = { setup: "Set-up", check: "Check", copy: "Copy" } as const;

type Field = keyof typeof FIELDS;
type Action = typeof PROVE | typeof ASK | typeof FORCE | typeof ALLOW;

const editOf = (field: Field) => `Edit: ${FIELDS[field]}`;

function readFailure(complaint: string): { message: string; denied: string[] } {
  const lines = complaint.split("\n");
  const last = lines.pop() ?? "";
  if (!last.startsWith(NEEDS_WRITABLE)) return { message: complaint, denied: [] };
  return { message: lines.join("\n"), denied: JSON.parse(last.slice(NEEDS_WRITABLE.length)) as string[] };
}

/** One run of the command, from the proposal until something is saved or the user leaves. */
class Init {
  private readonly ctx: ExtensionCommandContext;
  private readonly session: Session;
  private readonly stop = new AbortController();
  private choices: Record<Field, string> = { setup: "", check: "", copy: "" };
  private notes: string[] = [];
  /** What came of the last try. */
  private failure = "";
  /** The paths that confinement denied it. */
  private denied: string[] = [];
  private readonly writable: string[] = [];

  constructor(ctx: ExtensionCommandContext, session: Session) {
    this.ctx = ctx;
    this.session = session;
  }

  get trustFlag(): string {
    return `--trusted=${this.session.trust === "given"}`;
  }

  take({ setup, check, copy, notes }: Proposal): void {
    this.choices = { setup, check, copy: copy.join("\n") };
    this.notes = notes;
  }

  /** `isUnasked` is for a dialog that opens while the user may be typing, so that Enter must not run anything. */
  async settle(isUnasked: boolean): Promise<Action | undefined> {
    const { ui } = this.ctx;
    const fields = Object.keys(FIELDS) as Field[];
    for (let startsWithEdit = isUnasked; ; startsWithEdit = false) {
      const shown = fields.map((field) => `${FIELDS[field]}: ${this.choices[field].replaceAll("\n", "  ") || "none"}`);
      const title = plain(["Commands for this project's worktrees", ...shown, ...this.notes].join("\n"));
      const answer = await ui.select(title, this.options(startsWithEdit));
      const field = fields.find((one) => editOf(one) === answer);
      if (!field) return answer as Action | undefined;
      const label = field === "copy" ? "Ignored files to copy, as lines of .gitignore" : `${FIELDS[field]} command`;
      this.choices[field] = (await ui.editor(label, this.choices[field]))?.trim() ?? this.choices[field];
    }
  }

  private options(startsWithEdit: boolean): string[] {
    const edits = [editOf("check"), editOf("setup"), editOf("copy")];
    const ask = this.ctx.model ? [ASK] : [];
    if (!this.choices.check) return [...edits, ...ask];
    const others = [...(this.denied.length > 0 ? [ALLOW] : []), ...ask, FORCE];
    return startsWithEdit ? [...edits, PROVE, ...others] : [PROVE, ...edits, ...others];
  }

  /** Each step can take minutes, during which Pi stays usable. */
  async carryOut(first: Action): Promise<void> {
    const forget = this.session.onClose(() => this.stop.abort());
    try {
      for (let action: Action | undefined = first; action; action = await this.settle(true)) {
        if ((await this.attempt(action)) || this.stop.signal.aborted) return;
      }
    } finally {
      forget();
    }
  }

  /** Returns whether the commands are saved. */
  private async attempt(action: Action): Promise<boolean> {
    if (action === ALLOW) this.writable.push(...this.denied);
    this.denied = [];
    try {
      if (action === ASK) {
        const { model } = this.ctx;
        this.showStatus("An agent is reading the project…");
        this.take(JSON.parse(await this.runInit([`--ask=${model?.provider}/${model?.id}`], this.failure)) as Proposal);
        return false;
      }
      this.session.notify(await this.runInit(action === FORCE ? ["--yes", "--force"] : ["--yes"]));
      return true;
    } catch (error) {
      const { message, denied } = readFailure(messageOf(error));
      if (action !== ASK) this.failure = message;
      this.denied = denied;
      this.notes = ["That failed. The reason is above.", ...denied.map((path) => `It may not write to ${path}`)];
      this.session.notify(message, "error");
      return false;
    } finally {
      this.showStatus();
    }
  }

  private runInit(flags: string[], input?: string): Promise<string> {
    const { setup, check, copy } = this.choices;
    const copies = copy.split("\n").map((line) => `--copy=${line.trim()}`);
    const paths = this.writable.map((path) => `--writable=${path}`);
    const args = ["init", this.trustFlag, `--setup=${setup}`, `--check=${check}`, ...copies, ...paths, ...flags];
    return runInBackground(args, this.ctx.cwd, (line) => this.showStatus(line), this.stop.signal, input);
  }

  private showStatus(line?: string): void {
    this.session.ifOpen(() => this.ctx.ui.setStatus(STATUS, line && `init: ${plain(line)}`));
  }
}

export async function run(
  args: string,
  { session }: { session: Session },
  ctx: ExtensionCommandContext,
): Promise<void> {
  if (args !== "init") throw new Error("Use /offshoot init to set this project up, or /subagents to see the agents.");
  if (!ctx.hasUI) throw new Error("/offshoot init asks questions. From a script, run `offshoot init --yes`.");
  const init = new Init(ctx, session);
  init.take(await runVerb<Proposal>(["propose", "--project", ctx.cwd, init.trustFlag]));
  const action = await init.settle(false);
  if (action) init.carryOut(action).catch((error: unknown) => session.notify(messageOf(error), "error"));
}

export async function complete(prefix: string): Promise<Completions> {
  const init = { value: "init", label: "init", description: "Choose this project's set-up and check" };
  return prefix !== "init" && "init".startsWith(prefix) ? [init] : null;
}
