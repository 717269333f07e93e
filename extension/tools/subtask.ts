import { Type } from "typebox";
import type { Session } from "../host/session.ts";
import type { Supervisor } from "../link/supervisor.ts";
import type { Tool } from "./tool.ts";

const parameters = Type.Object({ task: Type.String() });

export const subtask: Tool<{ session: Session; supervisor: Supervisor }, typeof parameters> = {
  name: "subtask",
  description:
    "Start a read-only background fork of this conversation on one task; it knows all that you do. " +
    "Its result arrives by itself, so keep working.",
  isParallel: true,
  parameters,
  async run({ task }, { session, supervisor }, call) {
    const branch = session.ctx.sessionManager.getBranch();
    const { startFork } = await import("../fork/background.ts");
    return startFork(session, supervisor, { branch, task, kind: "readOnly", by: "model", call: call.id });
  },
};
