import { Type } from "typebox";
import type { Supervisor } from "../link/supervisor.ts";
import { target } from "./arguments.ts";
import type { Tool } from "./tool.ts";

const parameters = Type.Object({ target });

export const interruptAgent: Tool<{ supervisor: Supervisor }, typeof parameters> = {
  name: "interrupt_agent",
  description: "Stop a running agent. send_message can resume it.",
  parameters,
  exposure: "model-only",
  run: ({ target }, { supervisor }) => supervisor.stop(target, "model"),
};
