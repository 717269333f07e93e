import { Type } from "typebox";
import type { Waits } from "../delivery/waits.ts";
import { targets } from "./arguments.ts";
import type { Tool } from "./tool.ts";

const parameters = Type.Object({ targets });

export const waitAgent: Tool<{ waits: Waits }, typeof parameters> = {
  name: "wait_agent",
  description:
    "Block for the next agent result. Results arrive by themselves: wait only if you cannot go on without one.",
  parameters,
  exposure: "model-only",
  run: ({ targets = [] }, { waits }, { signal }) => waits.waitFor("next", targets, signal),
};
