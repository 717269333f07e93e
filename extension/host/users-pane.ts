// A tmux that an agent has started stays, and passes the agent's variables on to every pane that the user opens later.

/** As `PANE_NAMES` in Rust. `OFFSHOOT_PANE` holds the values that the agent itself started with. */
const PANE_NAMES = ["TMUX", "STY", "ZELLIJ_SESSION_NAME"];
const AGENT_VARIABLES = ["OFFSHOOT_AGENT", "OFFSHOOT_CHILD", "OFFSHOOT_PANE", "PI_SUBAGENT_CHILD"];

/** A Pi in such a pane is the user's own, and no agent. */
export function leaveAgentIfInOtherPane(env: NodeJS.ProcessEnv): void {
  const agentsPanes = env.OFFSHOOT_PANE?.split("\n");
  if (!agentsPanes) return;
  const isOtherPane = PANE_NAMES.some((name) => env[name] && !agentsPanes.includes(`${name}=${env[name]}`));
  if (isOtherPane) for (const name of AGENT_VARIABLES) delete env[name];
}
