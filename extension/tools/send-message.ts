import { Type } from "typebox";
import type { Supervisor } from "../link/supervisor.ts";
import { target } from "./arguments.ts";
import type { Tool } from "./tool.ts";

const parameters = Type.Object({ target, model: Type.Optional(Type.String()), message: Type.String() });

export const sendMessage: Tool<{ supervisor: Supervisor }, typeof parameters> = {
  name: "send_message",
  description: "Tell an existing agent more, or answer its question. One that has ended runs again.",
  parameters,
  run: ({ target, model, message }, { supervisor }) => supervisor.send(target, message, "model", model),
};
