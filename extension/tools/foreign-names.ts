// Skills that were written for other programs name their tools. Pi 1.11 lets a tool word the error for such a call,
// which costs nothing in a request.

const START = "spawn_agent, with the same arguments. To have the results before you go on, then call wait_all_agents";

const INSTEAD = new Map([
  ["agent", START],
  ["task", START],
  ["subagent", "spawn_agent, once for each agent"],
  ["get_subagent_result", "wait_agent, or read_agent_response for an agent that has ended"],
  ["steer_subagent", "send_message"],
]);

export function adviceForForeignTool(name: string): string | undefined {
  const instead = INSTEAD.get(name.toLowerCase());
  return instead && `There is no tool ${name} here. Call ${instead}.`;
}
