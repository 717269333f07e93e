// Runs inside the shared worker. Each connection is one agent's run, and speaks the part of Pi's RPC that the
// supervisor uses, so that the supervisor drives it as it would a process.
import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import type { AgentSession, AgentSessionEvent, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { type ChildCommand, WORKER_LISTENING } from "../protocol.ts";
import { Confirmations } from "./confirmations.ts";
import { HostedModels } from "./hosted-models.ts";
import { openSession, rehearseSession } from "./hosted-session.ts";
import { onLines } from "./json-lines.ts";
import { promptAsRpc } from "./pi-internals.ts";
import { childRole } from "./role.ts";
import { collectWhenQuiet } from "./start-garbage.ts";

/** As Pi's RPC has it: deltas without the message so far. What the supervisor never reads is left out. */
function toWire(event: AgentSessionEvent): object {
  if (event.type === "agent_end" || event.type === "turn_end") return { type: event.type };
  if (event.type !== "message_update" || !("partial" in event.assistantMessageEvent)) return event;
  const { partial, ...update } = event.assistantMessageEvent;
  const call = update.type === "toolcall_start" ? partial.content[update.contentIndex] : undefined;
  const names = call?.type === "toolCall" ? { id: call.id, toolName: call.name } : {};
  return { type: event.type, assistantMessageEvent: { ...update, ...names } };
}

const responseTo = (command: ChildCommand) => ({
  type: "response",
  command: command.type,
  id: "id" in command ? command.id : undefined,
});

function serve(socket: Socket, models: HostedModels, onPrompt: () => void): void {
  let session: AgentSession | undefined;
  let lastCommand = Promise.resolve();
  const send = (record: object) => socket.writable && socket.write(`${JSON.stringify(record)}\n`);
  const confirmations = new Confirmations(send);
  const respond = (command: ChildCommand, data?: object) => send({ ...responseTo(command), success: true, data });
  const refuse = (command: ChildCommand) => (error: unknown) =>
    void send({
      ...responseTo(command),
      success: false,
      error: error instanceof Error ? error.message : String(error),
    });

  async function execute(command: ChildCommand): Promise<void> {
    switch (command.type) {
      case "open":
        session = await openSession(command, await models.runtime(command.route));
        // Pi writes a message to its file just after announcing it, and viewers count on finding it there.
        session.subscribe((event) => {
          const line = `${JSON.stringify(toWire(event))}\n`;
          queueMicrotask(() => socket.writable && socket.write(line));
        });
        if (!command.equipment) return;
        return session.bindExtensions({
          mode: "rpc",
          uiContext: { ...session.extensionRunner.getUIContext(), confirm: confirmations.confirm },
          onError: ({ error }) => send({ type: "extension_error", error }),
        });
      case "extension_ui_response":
        return confirmations.answer(command.id, "confirmed" in command && command.confirmed);
      case "get_state":
        return void respond(command);
      case "prompt":
        onPrompt();
        if (!session) return;
        return void promptAsRpc(session, command.message, (disposition) => respond(command, { disposition })).catch(
          refuse(command),
        );
      case "clear_queue":
        return void session?.clearQueue();
      case "abort":
        return void session?.abort().catch(refuse(command));
      case "close":
        await session?.abort();
        session?.dispose();
        session = undefined;
        socket.end();
    }
  }

  const enqueue = (command: ChildCommand) => {
    lastCommand = lastCommand.then(() => execute(command)).catch(refuse(command));
  };
  onLines(socket, (line) => enqueue(JSON.parse(line) as ChildCommand));
  // An error is followed by `close`.
  socket.on("error", () => {}).on("close", () => enqueue({ type: "close" }));
}

export default function worker(pi: ExtensionAPI): void {
  pi.on("session_start", async (_event, ctx) => {
    const role = childRole();
    if (role?.kind !== "worker") return;
    for (const name of role.ownVariables) delete process.env[name];
    const models = new HostedModels();
    await rehearseSession(ctx, await models.runtime());
    const onPrompt = collectWhenQuiet();
    const server = createServer((connection) => serve(connection, models, onPrompt)).listen(role.socket);
    await once(server, "listening").catch((error: unknown) => {
      // Pi would report an exception and go on, and the agents would wait for their limit.
      console.error(`The shared worker cannot listen: ${String(error)}`);
      process.exit(1);
    });
    ctx.ui.notify(WORKER_LISTENING);
  });
}
