// An extension that keeps the tour's next step at the top of the screen. It goes by what `offshoot list` prints.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { type ExtensionAPI, type ExtensionUIContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import { truncateToWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { findBinary } from "../../extension/link/find-binary.js";
import { REPOSITORY } from "../scratch-home.ts";
import { JOBS, PROMPT } from "./project.ts";

const LOOK_EVERY_MS = 500;
const STEPS = ["Init", "Ask", "Review", "Commit"] as const;

interface Listed {
  id: string;
  name: string;
  status: string;
  question: string | null;
  check: { passed: boolean } | null;
  changes: { state: string } | null;
}

interface Seen {
  isSetUp: boolean;
  workers: Listed[];
  /** The worker whose changes fail together with another's. */
  held?: string;
  isDialogOpen: boolean;
  hasOpenedDialog: boolean;
  hasTested: boolean;
}

type Hint = [step: (typeof STEPS)[number], what: string, keys: string];

function initHint({ isDialogOpen, hasOpenedDialog }: Seen): Hint {
  if (isDialogOpen) return ["Init", "This check will judge each worker's changes.", "Press Enter to accept it."];
  if (!hasOpenedDialog) return ["Init", "First, find out how this project is tested.", "Press Enter."];
  return [
    "Init",
    "It tries the check on a copy of the project.",
    "Wait a moment. If you cancelled, type /offshoot init.",
  ];
}

function nextStep(seen: Seen): Hint {
  const { workers, held, isDialogOpen, hasTested } = seen;
  if (workers.length === 0)
    return seen.isSetUp ? ["Ask", "Now ask for three changes.", "Press Enter."] : initHint(seen);
  const inTower = (keys: string) => (isDialogOpen ? keys : "Type /subagents and press Enter.");
  const asking = workers.find(({ question }) => question !== null);
  const waiting = workers.filter(({ changes }) => changes?.state === "waiting").map(({ name }) => name);
  const atWork = workers.filter(({ status }) => status === "running" || status === "queued");
  const hasLanded = workers.some(({ changes }) => changes?.state === "applied");
  const watch = inTower("→ shows the selected worker's transcript, and Esc comes back.");
  if (asking)
    return ["Ask", `${asking.name} has a question.`, inTower("Select it with ↑, press m, type down, and press Enter.")];
  if (hasLanded && atWork[0])
    return ["Commit", `${atWork[0].name} makes both changes work together.`, "Wait a moment."];
  if (workers.length < Object.keys(JOBS).length || atWork.length > 0) {
    const fixing = atWork.find(({ check }) => check?.passed === false);
    if (fixing) return ["Ask", `${fixing.name} failed its check, and fixes that by itself.`, watch];
    return ["Ask", "Each worker has a worktree, and its work is checked.", watch];
  }
  if (held)
    return [
      "Commit",
      `Caught: ${held} passes alone, but not with the others.`,
      inTower("Press f to have that fixed and committed."),
    ];
  if (waiting.length === workers.length)
    return [
      "Review",
      "Each passed by itself. Your files are untouched.",
      inTower("g shows a diff. Then mark all three with Space, and press C and y to commit."),
    ];
  if (waiting.length > 0)
    return [
      "Commit",
      `Still to commit: ${waiting.join(" and ")}.`,
      inTower("g shows a diff. Press g again, then Enter."),
    ];
  if (hasTested) return ["Commit", "That was all of it.", "Ctrl+D quits, and removes the tour's files."];
  return [
    "Commit",
    "Nothing is left. Their three lines in the changelog were joined.",
    isDialogOpen ? "Press Esc, type test, and press Enter." : "Type test and press Enter.",
  ];
}

/** `pi.exec` can drop the output of a command that ends while Pi is busy. */
async function list(...flags: string[]): Promise<string> {
  return (await promisify(execFile)(findBinary(REPOSITORY), ["list", ...flags])).stdout;
}

export default function guide(pi: ExtensionAPI): void {
  // A worker inherits its parent's extensions.
  if (process.env.OFFSHOOT_CHILD) return;
  const seen: Seen = { isSetUp: false, workers: [], isDialogOpen: false, hasOpenedDialog: false, hasTested: false };
  let leave = () => {};
  pi.on("ui_prompt_start", () => void Object.assign(seen, { isDialogOpen: true, hasOpenedDialog: true }));
  pi.on("ui_prompt_end", () => void Object.assign(seen, { isDialogOpen: false }));
  pi.on("tool_execution_end", ({ toolName }) => {
    seen.hasTested = toolName === "bash";
  });
  pi.on("session_shutdown", () => leave());

  async function look(ui: ExtensionUIContext): Promise<void> {
    if (!seen.isSetUp && existsSync(join(getAgentDir(), "offshoot", "projects"))) {
      seen.isSetUp = true;
      ui.setEditorText(PROMPT);
    }
    const workers = (JSON.parse(await list("--json")) as Listed[]).filter(({ name }) => name in JOBS);
    const rows = workers.some(({ changes }) => changes?.state === "applied") ? (await list()).split("\n") : [];
    const heldRow = rows.find((row) => row.includes("fails with"));
    Object.assign(seen, { workers, held: workers.find(({ id }) => heldRow?.includes(id))?.name });
  }

  pi.on("session_start", (_event, { ui, mode }) => {
    if (mode !== "tui") return;
    ui.setEditorText("/offshoot init");
    // An empty widget is the way to Pi's screen that takes no keys.
    ui.setWidget("tour", (tui, theme) => {
      function render(width: number): string[] {
        const [step, what, keys] = nextStep(seen);
        const lines = [`${STEPS.indexOf(step) + 1}/${STEPS.length} ${step} · ${what}`, theme.bold(keys)];
        return lines
          .flatMap((line) => wrapTextWithAnsi(line, Math.max(width - 2, 1)))
          .map((line) => theme.bg("selectedBg", theme.fg("accent", truncateToWidth(` ${line}`, width, "", true))));
      }
      const place = { anchor: "top-left", width: "100%", nonCapturing: true } as const;
      const banner = tui.showOverlay({ render, invalidate() {} }, place);
      const failed = (error: unknown) => {
        leave();
        ui.notify(String(error), "error");
      };
      let hasLeft = false;
      const keepLooking = async () => {
        for (; !hasLeft; await sleep(LOOK_EVERY_MS)) {
          await look(ui);
          tui.requestRender();
        }
      };
      keepLooking().catch((error: unknown) => hasLeft || failed(error));
      leave = () => {
        hasLeft = true;
        banner.hide();
      };
      return { render: () => [], invalidate() {} };
    });
  });
}
