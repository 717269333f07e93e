import { Type } from "typebox";
import type { Supervisor } from "../link/supervisor.ts";
import type { Tool } from "./tool.ts";

const parameters = Type.Object({
  path_prefix: Type.Optional(Type.String({ description: "Start of the name" })),
  include_all: Type.Optional(Type.Boolean({ description: "Other sessions too" })),
});

export const listAgents: Tool<{ supervisor: Supervisor }, typeof parameters> = {
  name: "list_agents",
  description: "List this session's agents and their status.",
  parameters,
  run: ({ path_prefix, include_all }, { supervisor }) =>
    supervisor.list({ prefix: path_prefix ?? null, everywhere: include_all ?? false }),
};
