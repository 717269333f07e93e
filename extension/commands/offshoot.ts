// `/offshoot init`: the dialogs are Pi's, and all the rest is `offshoot init`.
import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { Session } from "../host/session.ts";
import { messageOf, plain } from "../host/text.ts";
import { runInBackground, runVerb } from "../link/binary.ts";
import type { Proposal } from "../protocol.ts";
import type { Completions } from "./completions.ts";

const STATUS = "offshoot-init";
const PROVE = "Try them and save";
const FORCE = "Save without trying";
const FIELDS = { setup: "Set-up", check: "Check", copy: "Copy" } as const;

type Choices = Record<keyof typeof FIELDS, string>;

/** The flags for what the user has accepted, if anything. */
async function settle({ ui }: ExtensionCommandContext, proposal: Proposal): Promise<string[] | undefined> {
  const choices: Choices = { ...proposal, copy: proposal.copy.join("\n") };
  const fields = Object.keys(FIELDS) as (keyof Choices)[];
  const edits = fields.map((field) => `Edit: ${FIELDS[field]}`);
  for (;;) {
    const shown = fields.map((field) => `${FIELDS[field]}: ${choices[field].replaceAll("\n", "  ") || "none"}`);
    const title = plain(["Commands for this project's worktrees", ...shown, ...proposal.notes].join("\n"));
    const answer = await ui.select(title, choices.check ? [PROVE, ...edits, FORCE] : edits);
    if (answer === undefined) return undefined;
    const field = fields[edits.indexOf(answer)];
    if (!field) {
      const copies = choices.copy.split("\n").map((line) => `--copy=${line.trim()}`);
      return [
        `--setup=${choices.setup}`,
        `--check=${choices.check}`,
        ...copies,
        ...(answer === FORCE ? ["--force"] : []),
      ];
    }
    const label = field === "copy" ? "Ignored files to copy, as lines of .gitignore" : `${FIELDS[field]} command`;
    choices[field] = (await ui.editor(label, choices[field]))?.trim() ?? choices[field];
  }
}

export async function run(
  args: string,
  { session }: { session: Session },
  ctx: ExtensionCommandContext,
): Promise<void> {
  if (args !== "init") throw new Error("Use /offshoot init to set this project up, or /subagents to see the agents.");
  if (!ctx.hasUI) throw new Error("/offshoot init asks questions. From a script, run `offshoot init --yes`.");
  const trusted = `--trusted=${session.trust === "given"}`;
  const flags = await settle(ctx, await runVerb<Proposal>(["propose", "--project", ctx.cwd, trusted]));
  if (!flags) return;

  // A check can take minutes, during which Pi stays usable.
  const status = (line?: string) => session.ifOpen(() => ctx.ui.setStatus(STATUS, line && `init: ${plain(line)}`));
  const stop = new AbortController();
  const forget = session.onClose(() => stop.abort());
  runInBackground(["init", "--yes", trusted, ...flags], ctx.cwd, status, stop.signal)
    .then(
      (report) => session.notify(report),
      (error: unknown) => session.notify(messageOf(error), "error"),
    )
    .finally(() => {
      forget();
      status();
    });
}

export async function complete(prefix: string): Promise<Completions> {
  const init = { value: "init", label: "init", description: "Choose this project's set-up and check" };
  return prefix !== "init" && "init".startsWith(prefix) ? [init] : null;
}
