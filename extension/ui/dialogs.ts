// Shows the dialogs that children's extensions open, one at a time, and sends the answers back.
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { Session } from "../host/session.ts";
import { messageOf, oneLine, plain } from "../host/text.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { AgentView, Dialog, DialogAnswer } from "../protocol.ts";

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

export function forwardDialogs(session: Session, supervisor: Supervisor, hideOverlay: (hidden: boolean) => void): void {
  const { roster } = supervisor;
  const answered = new Set<string>();
  let open: { id: string; controller: AbortController } | undefined;

  async function show(agent: AgentView, dialog: Dialog): Promise<void> {
    const controller = new AbortController();
    open = { id: dialog.id, controller };
    // A dialog takes the keys, and must not do so from under an overlay.
    hideOverlay(true);
    const answer = await ask(session.ctx.ui, agent, dialog, controller.signal).catch((error: unknown): DialogAnswer => {
      session.warnOnce(`The dialog of ${agent.name} could not be shown, and was declined: ${messageOf(error)}`);
      return { cancelled: true };
    });
    open = undefined;
    // After /reload the dialog is still open, and the next instance shows it.
    if (session.isClosed) return;
    hideOverlay(false);
    answered.add(dialog.id);
    if (!controller.signal.aborted) supervisor.answerDialog(agent.id, dialog.id, answer);
    showNext();
  }

  function showNext(): void {
    const agents = roster.isOwner && !session.isClosed ? roster.agents : [];
    const waiting = agents.flatMap((agent) => agent.dialogs.map((dialog) => ({ agent, dialog })));
    if (open) {
      if (!waiting.some(({ dialog }) => dialog.id === open?.id)) open.controller.abort();
      return;
    }
    const next = waiting.find(({ dialog }) => !answered.has(dialog.id));
    if (next) show(next.agent, next.dialog).catch((error: unknown) => session.warnOnce(messageOf(error)));
  }

  roster.on("change", showNext);
  session.onClose(showNext);
  showNext();
}
