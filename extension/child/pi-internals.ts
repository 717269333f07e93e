// All that Offshoot uses of Pi and that Pi does not promise to keep. Nothing here may be imported statically from Pi,
// so that a release without one of these pieces costs only the feature that is named beside it.
import type { Api, AssistantMessageEventStream, Context, Model, SimpleStreamOptions } from "@earendil-works/pi-ai";
import type { AgentSession } from "@earendil-works/pi-coding-agent";

export type Stream = (
  model: Model<Api>,
  context: Context,
  options?: SimpleStreamOptions,
) => AssistantMessageEventStream;

/**
 * Calls a model's API with no provider behind it, and so with none of the user's credentials.
 * Without it there is no rehearsal, and an agent's first request is slower.
 */
export async function bareStream(): Promise<Stream> {
  const { streamSimple } = await import("@earendil-works/pi-ai/compat");
  return streamSimple;
}

/**
 * Prompts as Pi's RPC mode does, and tells whether that started a run or joined one. Only the shared worker needs it.
 * Resolves when a run that it started has ended.
 */
export function promptAsRpc(
  session: AgentSession,
  message: string,
  accepted: (disposition: string) => void,
): Promise<void> {
  return session.prompt(message, { streamingBehavior: "steer", source: "rpc", preflightResult: accepted });
}
