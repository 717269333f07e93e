import { Type } from "typebox";
import type { Supervisor } from "../link/supervisor.ts";
import { target } from "./arguments.ts";
import type { Tool } from "./tool.ts";

const parameters = Type.Object({ target });

export const readAgentResponse: Tool<{ supervisor: Supervisor }, typeof parameters> = {
  name: "read_agent_response",
  description: "Read an agent's last answer.",
  parameters,
  exposure: "model-only",
  run: ({ target }, { supervisor }) => supervisor.read(target),
};
