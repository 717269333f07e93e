// The key that makes writable what an agent's confinement has denied it.
import { plain } from "../../host/text.ts";
import { runVerb } from "../../link/binary.ts";
import type { AgentView, Text } from "../../protocol.ts";
import type { Selection } from "../desk.ts";
import { confirmation } from "../prompts.ts";

export function allowDenied(agent: AgentView, { desk: { footer } }: Selection): void {
  const allowed: string[] = [];

  // One path at a time, since a list may mix a tool's folder with one that the agent hit by mistake.
  function askAbout([path, ...others]: string[]): void {
    if (path === undefined) {
      if (allowed.length > 0) void footer.reportReply(runVerb<Text>(["allow", agent.id], allowed), agent);
      return;
    }
    const question = () => `Let this project's agents write to ${plain(path)}?`;
    const prompt = confirmation(question, "allow", () => allowed.push(path));
    footer.ask({
      render: prompt.render,
      handleInput(data, close) {
        prompt.handleInput(data, close);
        askAbout(others);
      },
    });
  }

  if (agent.deniedPaths.length > 0) askAbout(agent.deniedPaths);
  else footer.report(`${agent.name} was denied no path that can be allowed.`, "error", agent);
}
