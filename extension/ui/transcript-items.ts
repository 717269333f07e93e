// Draws the items of a transcript with Pi's own components. Only what comes into view is ever built.
import {
  AssistantMessageComponent,
  BranchSummaryMessageComponent,
  CompactionSummaryMessageComponent,
  CustomMessageComponent,
  createBashToolDefinition,
  createEditToolDefinition,
  createFindToolDefinition,
  createGrepToolDefinition,
  createLsToolDefinition,
  createReadToolDefinition,
  createWriteToolDefinition,
  ToolExecutionComponent,
  UserMessageComponent,
} from "@earendil-works/pi-coding-agent";
import { type Component, Container, Spacer, Text } from "@earendil-works/pi-tui";
import { RESULT_TYPE } from "../delivery/ledger.ts";
import type { Session } from "../host/session.ts";
import { messageOf, oneLine, plain } from "../host/text.ts";
import { TOOL_NAMES } from "../tools/index.ts";
import { resultBox, toolRenderers } from "./cards.ts";
import type { Frame } from "./frame.ts";
import type { Item, Message } from "./transcript.ts";

type Renderers = ConstructorParameters<typeof ToolExecutionComponent>[4];

const BUILT_IN = new Map<string, (cwd: string) => Renderers>([
  ["bash", createBashToolDefinition],
  ["edit", createEditToolDefinition],
  ["find", createFindToolDefinition],
  ["grep", createGrepToolDefinition],
  ["ls", createLsToolDefinition],
  ["read", createReadToolDefinition],
  ["write", createWriteToolDefinition],
]);

/** Pi marks where prompts begin and end for the terminal, which would mislead it inside a viewer. */
const PROMPT_MARKS = ["A", "B", "C"].map((zone) => `\x1b]133;${zone}\x07`);

/** A copy in which no string can reach the terminal as anything but text. Images are not shown. */
function cleaned<T>(value: T): T {
  if (typeof value === "string") return plain(value) as T;
  if (Array.isArray(value)) return value.filter(() => true).map(cleaned) as T;
  if (value === null || typeof value !== "object") return value;
  if ("type" in value && value.type === "image") return { type: "text", text: "[image]" } as T;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [plain(key), cleaned(item)])) as T;
}

export class ItemPainter {
  expandsTools: boolean;
  hidesThinking: boolean;
  private readonly frame: Frame;
  private readonly cwd: string;
  private readonly painted = new Map<Item, { version: number; component: Component }>();

  constructor(frame: Frame, { pi, ctx }: Session, cwd: string) {
    this.frame = frame;
    this.cwd = cwd;
    this.expandsTools = ctx.ui.getToolsExpanded();
    this.hidesThinking = pi.getSettings().hideThinkingBlock ?? false;
  }

  lines(item: Item, width: number): string[] {
    try {
      let known = this.painted.get(item);
      if (known?.version !== item.version) {
        known = { version: item.version, component: this.build(item, known?.component) };
        this.painted.set(item, known);
      }
      return known.component
        .render(width)
        .map((line) => PROMPT_MARKS.reduce((rest, mark) => rest.replace(mark, ""), line));
    } catch (error) {
      // A child's extension can put anything into its session, and an exception here would end the parent.
      return [this.frame.theme.fg("error", ` This entry cannot be shown: ${oneLine(messageOf(error))}`)];
    }
  }

  /** Forgets every component. */
  clear(): void {
    for (const [item, { component }] of this.painted) {
      // A running tool's renderer keeps a timer until it sees a final result.
      if (item.kind === "tool" && component instanceof ToolExecutionComponent)
        component.updateResult({ content: [], isError: false });
    }
    this.painted.clear();
  }

  private build(item: Item, before: Component | undefined): Component {
    if (item.kind === "note") return new Text(this.frame.theme.fg("muted", plain(item.text)), 1, 0);
    if (item.kind === "message") return this.message(cleaned(item.message));
    const { name, id, arguments: args } = cleaned(item.call);
    const renderers = TOOL_NAMES.includes(name) ? toolRenderers(name) : BUILT_IN.get(name)?.(this.cwd);
    const tool =
      before instanceof ToolExecutionComponent
        ? before
        : new ToolExecutionComponent(name, id, args, { showImages: false }, renderers, this.frame.tui, this.cwd);
    tool.updateArgs(args);
    if (item.started && !item.finished) tool.markExecutionStarted();
    if (item.outcome) tool.updateResult(cleaned(item.outcome), !item.finished);
    tool.setExpanded(this.expandsTools);
    return tool;
  }

  private message(message: Message): Component {
    if (message.role === "assistant") return new AssistantMessageComponent(message, this.hidesThinking);
    const spaced = new Container();
    if (message.role !== "custom" || message.customType === RESULT_TYPE) spaced.addChild(new Spacer(1));
    const component = this.otherMessage(message);
    component.setExpanded?.(this.expandsTools);
    spaced.addChild(component);
    return spaced;
  }

  private otherMessage(message: Message): Component & { setExpanded?(expanded: boolean): void } {
    switch (message.role) {
      case "user": {
        const parts = typeof message.content === "string" ? [{ text: message.content }] : message.content;
        return new UserMessageComponent(parts.map((part) => ("text" in part ? part.text : "")).join("\n"));
      }
      case "custom":
        return message.customType === RESULT_TYPE
          ? resultBox(message.details, this.expandsTools, this.frame.theme)
          : new CustomMessageComponent(message);
      case "compactionSummary":
        return new CompactionSummaryMessageComponent(message);
      case "branchSummary":
        return new BranchSummaryMessageComponent(message);
      default:
        return new Text(message.role === "bashExecution" ? `$ ${message.command}\n${message.output}` : "", 1, 0);
    }
  }
}
