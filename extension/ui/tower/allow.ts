// The key that makes writable what an agent's confinement has denied it.
import { runVerb } from "../../link/binary.ts";
import type { AgentView, Text } from "../../protocol.ts";
import type { Selection } from "../desk.ts";
import { confirmation } from "../prompts.ts";

export function allowDenied(agent: AgentView, { desk: { footer } }: Selection): void {
  const paths = agent.deniedPaths;
  if (paths.length === 0) {
    footer.report(`${agent.name} was denied no path that can be allowed.`, "error", agent);
    return;
  }
  const allow = () => footer.reportReply(runVerb<Text>(["allow", agent.id], paths), agent);
  footer.ask(confirmation(() => `Let this project's agents write to ${paths.join(", ")}?`, "allow", allow));
}
