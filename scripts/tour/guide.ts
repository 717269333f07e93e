// An extension that keeps the tour's next step at the top of the screen. It knows only what `offshoot list` prints.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { type TUI, truncateToWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { findBinary } from "../../extension/link/find-binary.js";
import { REPOSITORY } from "../scratch-home.ts";
import { JOBS } from "./project.ts";

const LOOK_EVERY_MS = 300;
const STEPS = 5;

interface Listed {
  name: string;
  status: string;
  task: string;
  firstTask: string;
  question: string | null;
  check: { passed: boolean } | null;
  changes: { state: string } | null;
}

interface Seen {
  workers: Listed[];
  isTowerOpen: boolean;
  hasTested: boolean;
}

function nextStep({ workers, isTowerOpen, hasTested }: Seen): [step: number, what: string, keys: string] {
  const inTower = (keys: string) => (isTowerOpen ? keys : "Type /subagents and press Enter.");
  const asking = workers.find(({ question }) => question !== null);
  const waiting = workers.filter(({ changes }) => changes?.state === "waiting").map(({ name }) => name);
  const isAtWork = workers.some(({ status }) => status === "running" || status === "queued");
  const watch = inTower("→ shows the selected worker's transcript, and Esc comes back.");
  if (asking)
    return [2, `${asking.name} has a question.`, inTower("Select it with ↑, press m, type down, and press Enter.")];
  if (workers.length < Object.keys(JOBS).length || isAtWork) {
    const fixing = workers.find(({ status, check }) => status === "running" && check?.passed === false);
    const isAnswered = workers.some(({ task, firstTask }) => task !== firstTask);
    if (fixing) return [isAnswered ? 2 : 1, `${fixing.name} failed its check, and fixes that by itself.`, watch];
    if (isAnswered) return [2, "It has your answer, and goes on.", watch];
    return [1, "Each worker has a worktree, and its work is checked.", watch];
  }
  if (waiting.length === workers.length)
    return [
      3,
      "All are done. Your files are untouched.",
      inTower("Press v to read a diff. a applies it, and opens the next one."),
    ];
  if (waiting.length > 0)
    return [4, `Still to land: ${waiting.join(" and ")}.`, inTower("Select one with ↑ or ↓, and press a.")];
  if (hasTested) return [5, "That was all of it.", "Ctrl+D quits, and removes the tour's files."];
  const keys = isTowerOpen ? "Press Esc, type test, and press Enter." : "Type test and press Enter.";
  return [5, "Nothing is left to land.", keys];
}

export default function guide(pi: ExtensionAPI): void {
  // A worker inherits its parent's extensions.
  if (process.env.OFFSHOOT_CHILD) return;
  const seen: Seen = { workers: [], isTowerOpen: false, hasTested: false };
  let leave = () => {};
  pi.on("ui_prompt_start", () => void Object.assign(seen, { isTowerOpen: true }));
  pi.on("ui_prompt_end", () => void Object.assign(seen, { isTowerOpen: false }));
  pi.on("tool_execution_end", ({ toolName }) => {
    seen.hasTested = toolName === "bash";
  });
  pi.on("session_shutdown", () => leave());

  async function look(tui: TUI): Promise<void> {
    const { stdout, code } = await pi.exec(findBinary(REPOSITORY), ["list", "--json"]);
    if (code === 0) seen.workers = (JSON.parse(stdout) as Listed[]).filter(({ name }) => name in JOBS);
    tui.requestRender();
  }

  pi.on("session_start", (_event, { ui, mode }) => {
    if (mode !== "tui") return;
    // An empty widget is the way to Pi's screen that takes no keys.
    ui.setWidget("tour", (tui, theme) => {
      function render(width: number): string[] {
        const [step, what, keys] = nextStep(seen);
        const lines = [`Tour ${step}/${STEPS} · ${what}`, theme.bold(keys)];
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
      const clock = setInterval(() => look(tui).catch(failed), LOOK_EVERY_MS);
      leave = () => {
        clearInterval(clock);
        banner.hide();
      };
      return { render: () => [], invalidate() {} };
    });
  });
}
