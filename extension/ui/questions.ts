// Shows the dialogs that children's extensions open, one at a time, and sends the answers back.
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import type { Session } from "../host/session.ts";
import { messageOf, oneLine, plain } from "../host/text.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { AgentView, Answer, Question } from "../protocol.ts";

async function ask(ui: ExtensionUIContext, agent: AgentView, question: Question, signal: AbortSignal): Promise<Answer> {
  const title = `${oneLine(agent.name)} asks: ${plain(question.title)}`;
  const answer = (value: string | undefined): Answer => (value === undefined ? { cancelled: true } : { value });
  switch (question.method) {
    case "confirm":
      return { confirmed: await ui.confirm(title, plain(question.message), { signal }) };
    case "select": {
      const tidied = question.options.map(oneLine);
      const shown = new Set(tidied).size < tidied.length ? tidied.map((text, at) => `${at + 1}. ${text}`) : tidied;
      const choice = await ui.select(title, shown, { signal });
      return answer(choice === undefined ? undefined : question.options[shown.indexOf(choice)]);
    }
    case "input":
      return answer(await ui.input(title, oneLine(question.placeholder), { signal }));
    default:
      return answer(await ui.editor(title, plain(question.prefill)));
  }
}

export function forwardQuestions(
  session: Session,
  supervisor: Supervisor,
  hideOverlay: (hidden: boolean) => void,
): void {
  const { roster } = supervisor;
  const answered = new Set<string>();
  let open: { id: string; controller: AbortController } | undefined;

  async function show(agent: AgentView, question: Question): Promise<void> {
    const controller = new AbortController();
    open = { id: question.id, controller };
    // A dialog takes the keys, and must not do so from under an overlay.
    hideOverlay(true);
    const answer = await ask(session.ctx.ui, agent, question, controller.signal).catch((error: unknown): Answer => {
      session.warnOnce(`The question of ${agent.name} could not be shown, and was declined: ${messageOf(error)}`);
      return { cancelled: true };
    });
    open = undefined;
    // After /reload the question is still open, and the next instance shows it.
    if (session.isClosed) return;
    hideOverlay(false);
    answered.add(question.id);
    if (!controller.signal.aborted) supervisor.answerQuestion(agent.id, question.id, answer);
    showNext();
  }

  function showNext(): void {
    const agents = roster.isOwner && !session.isClosed ? roster.agents : [];
    const waiting = agents.flatMap((agent) => agent.questions.map((question) => ({ agent, question })));
    if (open) {
      if (!waiting.some(({ question }) => question.id === open?.id)) open.controller.abort();
      return;
    }
    const next = waiting.find(({ question }) => !answered.has(question.id));
    if (next) show(next.agent, next.question).catch((error: unknown) => session.warnOnce(messageOf(error)));
  }

  roster.on("change", showNext);
  session.onClose(showNext);
  showNext();
}
