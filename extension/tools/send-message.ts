import { Type } from "typebox";
import type { Supervisor } from "../link/supervisor.ts";
import { target } from "./arguments.ts";
import type { Tool } from "./tool.ts";

const parameters = Type.Object({ target, model: Type.Optional(Type.String()), message: Type.String() });

export const sendMessage: Tool<{ supervisor: Supervisor }, typeof parameters> = {
  name: "send_message",
  description: "Steer a running agent, or give an ended one a new run with its conversation so far.",
  parameters,
  run: ({ target, model, message }, { supervisor }) => supervisor.send(target, message, "model", model?.trim()),
};
