import { Type } from "typebox";
import type { Waits } from "../delivery/waits.ts";
import { targets } from "./arguments.ts";
import type { Tool } from "./tool.ts";

const parameters = Type.Object({ targets });

export const waitAllAgents: Tool<{ waits: Waits }, typeof parameters> = {
  name: "wait_all_agents",
  description: "Block until all have ended, and return their results. Prefer to keep working.",
  parameters,
  exposure: "model-only",
  run: ({ targets = [] }, { waits }, { signal }) => waits.waitFor("all", targets, signal),
};
