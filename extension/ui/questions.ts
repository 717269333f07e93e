// Shows the dialogs that children's extensions open, one at a time, and sends the answers back.
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../binary.ts";
import type { Parent } from "../parent.ts";
import type { AgentView, Answer, Question } from "../protocol.ts";
import { oneLine, plain } from "./text.ts";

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

export function forwardQuestions(parent: Parent): void {
  const answered = new Set<string>();
  let open: { id: string; controller: AbortController } | undefined;

  async function show(agent: AgentView, question: Question): Promise<void> {
    const controller = new AbortController();
    open = { id: question.id, controller };
    // A dialog takes the keys, and must not do so from under an overlay.
    parent.overlay?.setHidden(true);
    const answer = await ask(parent.ctx.ui, agent, question, controller.signal).catch((error: unknown): Answer => {
      parent.warn(`The question of ${agent.name} could not be shown, and was declined: ${messageOf(error)}`);
      return { cancelled: true };
    });
    open = undefined;
    // After /reload the question is still open, and the next instance shows it.
    if (parent.closed) return;
    parent.overlay?.setHidden(false);
    answered.add(question.id);
    if (!controller.signal.aborted)
      parent.client.tell({ op: "answer", agent: agent.id, question: question.id, answer });
    parent.changed();
  }

  parent.observers.add(() => {
    const agents = parent.client.owner && !parent.closed ? parent.agents : [];
    const waiting = agents.flatMap((agent) => agent.questions.map((question) => ({ agent, question })));
    if (open) {
      if (!waiting.some(({ question }) => question.id === open?.id)) open.controller.abort();
      return;
    }
    const next = waiting.find(({ question }) => !answered.has(question.id));
    if (next) show(next.agent, next.question).catch((error: unknown) => parent.warn(messageOf(error)));
  });
}
