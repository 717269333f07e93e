import { Type } from "typebox";
import type { Waits } from "../delivery/waits.ts";
import { targets } from "./arguments.ts";
import type { Tool } from "./tool.ts";

const parameters = Type.Object({ targets });

export const waitAgent: Tool<{ waits: Waits }, typeof parameters> = {
  name: "wait_agent",
  description: "Block for the next result, only if you cannot go on without it.",
  parameters,
  exposure: "model-only",
  run: ({ targets = [] }, { waits }, { signal }) => waits.waitFor("next", targets, signal),
};
