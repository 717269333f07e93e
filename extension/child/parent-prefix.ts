// A fork's requests hit the provider's cache only as far as they start like the parent's, and they start with the
// system prompt and the tools. The session records both, as system messages.
import { isDeepStrictEqual } from "node:util";
import { getCurrentSystemMessage, type SystemMessage } from "@earendil-works/pi-ai";
import {
  buildSessionContext,
  type ContextEvent,
  type ExtensionAPI,
  type ExtensionContext,
  estimateTokens,
} from "@earendil-works/pi-coding-agent";

type Messages = ContextEvent["messages"];

/** Below this, a cache miss costs less than declaring tools that do not work. */
const LONG_CONVERSATION_TOKENS = 8000;
/** These list the MCP servers as they are at that moment, and a fork's are still connecting. */
const SERVER_SECTIONS = ["codemode", "mcp_servers"];

export class ParentPrefix {
  private readonly conversation: Messages;
  private readonly systemMessages: SystemMessage[];
  /** All of them in one. */
  private readonly head: SystemMessage | undefined;

  constructor({ sessionManager }: ExtensionContext) {
    const forkedAt = sessionManager.getHeader()?.timestamp ?? "";
    const { messages } = buildSessionContext(sessionManager.getBranch().filter((entry) => entry.timestamp <= forkedAt));
    this.conversation = messages.filter(({ role }) => role !== "system");
    this.systemMessages = messages.filter((message) => message.role === "system");
    this.head = getCurrentSystemMessage(this.systemMessages);
  }

  get isLong(): boolean {
    return this.conversation.reduce((sum, message) => sum + estimateTokens(message), 0) > LONG_CONVERSATION_TOKENS;
  }

  get hasToolCalls(): boolean {
    return this.conversation.some(({ role }) => role === "toolResult");
  }

  /** Declares what the parent did. What can run is not touched: Pi answers a call of anything else with an error. */
  keepWhole(pi: ExtensionAPI): void {
    const { head } = this;
    if (!head) return;
    // For extensions that replace the prompt by one that they build on it. Pi adds the servers after they have run.
    pi.on("before_agent_start", ({ systemPromptOptions: { sections } }) => {
      for (const [name, text] of Object.entries(head.sections ?? {})) {
        if (!text || name === "preamble" || SERVER_SECTIONS.includes(name)) continue;
        sections[name] = text.slice(`<${name}>\n`.length, -`\n</${name}>`.length);
      }
    });
    pi.on("context_with_system", ({ messages }) => {
      const own = this.ownSystemMessages(messages);
      const kept = messages.filter((message) => !own.includes(message));
      return { messages: kept[0]?.role === "system" ? kept : [head, ...kept] };
    });
  }

  /** For a fork that has the parent's tools, during its first run. */
  keepServerSections(pi: ExtensionAPI): void {
    const inherited = this.head?.sections ?? {};
    let isActive = SERVER_SECTIONS.some((name) => name in inherited);
    if (!isActive) return;
    const asInParent = (message: Messages[number]): Messages[number] => {
      if (message.role !== "system" || !message.sections) return message;
      const sections = { ...message.sections };
      for (const name of SERVER_SECTIONS) if (name in sections) sections[name] = inherited[name] ?? null;
      return { ...message, sections };
    };
    pi.on("context_with_system", ({ messages }) => {
      const own = isActive ? this.ownSystemMessages(messages) : [];
      return { messages: messages.map((message) => (own.includes(message) ? asInParent(message) : message)) };
    });
    pi.on("agent_settled", () => {
      isActive = false;
    });
  }

  private ownSystemMessages(messages: Messages): Messages {
    const all = messages.filter(({ role }) => role === "system");
    // A compaction, or an extension that edits the conversation, folds the fork's and the parent's into one.
    if (all.length === 1) return all;
    return all.filter((message) => !this.systemMessages.some((other) => isDeepStrictEqual(other, message)));
  }
}
