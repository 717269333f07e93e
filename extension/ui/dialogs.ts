// Shows the dialogs that children's extensions open, one at a time, and sends the answers back.
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { matchesKey } from "@earendil-works/pi-tui";
import type { Session } from "../host/session.ts";
import { messageOf, oneLine, plain } from "../host/text.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { AgentView, Dialog, DialogAnswer } from "../protocol.ts";
import { isAtEmptyEditor, isKeystroke, isMeantForChoices, QUIET_MS } from "./keyboard.ts";
import { DIALOG_KEY } from "./text.ts";

interface Waiting {
  agent: AgentView;
  dialog: Dialog;
}

interface Shown {
  id: string;
  controller: AbortController;
  /** When it opened by itself, until a key shows that the user has seen it. */
  unseenSince?: number;
}

/** Text that is typed into a dialog cannot be told from text for the editor, so only these open by themselves. */
const isChoice = ({ dialog }: Waiting): boolean => dialog.method === "confirm" || dialog.method === "select";

async function ask(
  ui: ExtensionUIContext,
  agent: AgentView,
  dialog: Dialog,
  signal: AbortSignal,
): Promise<DialogAnswer> {
  const title = `${oneLine(agent.name)} asks: ${plain(dialog.title)}`;
  const answer = (value: string | undefined): DialogAnswer => (value === undefined ? { cancelled: true } : { value });
  switch (dialog.method) {
    case "confirm":
      return { confirmed: await ui.confirm(title, plain(dialog.message), { signal }) };
    case "select": {
      const tidied = dialog.options.map(oneLine);
      const shown = new Set(tidied).size < tidied.length ? tidied.map((text, at) => `${at + 1}. ${text}`) : tidied;
      const choice = await ui.select(title, shown, { signal });
      return answer(choice === undefined ? undefined : dialog.options[shown.indexOf(choice)]);
    }
    case "input":
      return answer(await ui.input(title, oneLine(dialog.placeholder), { signal }));
    default:
      return answer(await ui.editor(title, plain(dialog.prefill)));
  }
}

export class Dialogs {
  private readonly session: Session;
  private readonly supervisor: Supervisor;
  private readonly hideOverlay: (hidden: boolean) => void;
  private readonly isTerminal: boolean;
  private readonly answered = new Set<string>();
  private shown: Shown | undefined;
  /** Runs from the latest key until the user counts as no longer typing. */
  private typing: NodeJS.Timeout | undefined;

  constructor(session: Session, supervisor: Supervisor, hideOverlay: (hidden: boolean) => void) {
    this.session = session;
    this.supervisor = supervisor;
    this.hideOverlay = hideOverlay;
    this.isTerminal = session.ctx.mode === "tui";
    if (this.isTerminal) {
      session.onClose(session.ctx.ui.onTerminalInput((data) => this.beforeKey(data)));
      // Nothing is known of the keys before now.
      this.noteTyping();
    }
    supervisor.roster.on("change", () => this.review());
    session.onClose(() => this.review());
    this.review();
  }

  /** At the user's request: this agent's dialog, or any. False if none waits. */
  open(agent?: AgentView): boolean {
    const next = this.waiting().find((waiting) => !agent || waiting.agent.id === agent.id);
    if (!next || this.shown) return false;
    this.show(next);
    return true;
  }

  private waiting(): Waiting[] {
    const { roster } = this.supervisor;
    if (!roster.isOwner || this.session.isClosed) return [];
    return roster.agents
      .filter(({ dialogs }) => dialogs.length > 0)
      .flatMap((agent) => agent.dialogs.map((dialog) => ({ agent, dialog })))
      .filter(({ dialog }) => !this.answered.has(dialog.id));
  }

  private review(): void {
    const { shown } = this;
    const waiting = this.waiting();
    if (shown) {
      if (!waiting.some(({ dialog }) => dialog.id === shown.id)) shown.controller.abort();
    } else if (!this.isTerminal) this.open();
    else {
      const next = waiting.find(isChoice);
      if (next && !this.typing && isAtEmptyEditor(this.session.ctx.ui)) this.show(next, Date.now());
    }
  }

  private noteTyping(): void {
    clearTimeout(this.typing);
    this.typing = setTimeout(() => {
      this.typing = undefined;
      this.session.ifOpen(() => this.review());
    }, QUIET_MS).unref();
  }

  /** Pi calls this before it gives a key to whatever has the focus. */
  private beforeKey(data: string): { consume: true } | undefined {
    if (!isKeystroke(data) || this.session.isClosed) return undefined;
    this.noteTyping();
    const { shown } = this;
    if (matchesKey(data, DIALOG_KEY) && (shown || this.open())) {
      if (shown) shown.unseenSince = undefined;
      return { consume: true };
    }
    if (shown?.unseenSince === undefined) return undefined;
    // An external editor may have left a draft since the dialog opened.
    const hasDraft = this.session.ctx.ui.getEditorText() !== "";
    // Withdrawn, it gives the focus back at once, so the editor gets this very key. It stays unanswered.
    if (hasDraft || !isMeantForChoices(data, Date.now() - shown.unseenSince)) shown.controller.abort();
    shown.unseenSince = undefined;
    return undefined;
  }

  private show({ agent, dialog }: Waiting, unseenSince?: number): void {
    const { session } = this;
    const controller = new AbortController();
    this.shown = { id: dialog.id, controller, unseenSince };
    // A dialog takes the keys, and must not do so from under an overlay.
    this.hideOverlay(true);
    const finish = (answer: DialogAnswer) => {
      this.shown = undefined;
      // After /reload the dialog is still open, and the next instance shows it.
      session.ifOpen(() => {
        this.hideOverlay(false);
        if (!controller.signal.aborted) {
          this.answered.add(dialog.id);
          this.supervisor.answerDialog(agent.id, dialog.id, answer);
        }
        this.review();
      });
    };
    ask(session.ctx.ui, agent, dialog, controller.signal).then(finish, (error: unknown) => {
      session.warnOnce(`The dialog of ${agent.name} could not be shown, and was declined: ${messageOf(error)}`);
      finish({ cancelled: true });
    });
  }
}
