// A template's rules on single calls. Pi also shows calls from a script to this guard, and blocks one if it throws.
import type { ExtensionAPI, ToolCallEventResult } from "@earendil-works/pi-coding-agent";
import type { CallRules, Permission } from "../protocol.ts";
import { isInside, resolveToolPath } from "./paths.ts";

const SHELLS = ["bash", "powershell"];
const LOOP_LENGTH = 3;

type Input = Record<string, unknown>;

const fits = (pattern: string, name: string): boolean =>
  new RegExp(`^${pattern.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}$`).test(name);

const refuse = (reason: string): ToolCallEventResult => ({ block: true, reason });

/** Whole, since the user's yes covers all of it. */
function describe(tool: string, input: Input): string {
  if (SHELLS.includes(tool)) return String(input.command);
  const text = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
  return Object.entries(input)
    .map(([key, value]) => `${key}: ${text(value)}`)
    .join("\n");
}

async function leadsOutside(tool: string, { path }: Input, cwd: string): Promise<boolean> {
  return typeof path === "string" && !isInside(await resolveToolPath(tool, path, cwd), cwd);
}

export function enforceCallRules(pi: ExtensionAPI, rules: CallRules): void {
  let calls = 0;
  let last = { call: "", times: 0 };

  /** The rules that this call meets, each with what a refusal tells the agent. */
  async function permissions(tool: string, input: Input, cwd: string): Promise<[Permission, string][]> {
    const met: [Permission, string][] = [];
    if (rules.maxCalls !== null && ++calls > rules.maxCalls)
      met.push(["deny", `You have used all ${rules.maxCalls} tool calls. Report what you have.`]);
    if (rules.outside !== "allow" && (await leadsOutside(tool, input, cwd)))
      met.push([rules.outside, `This agent must stay inside ${cwd}.`]);
    const call = JSON.stringify([tool, input]);
    last = { call, times: last.call === call ? last.times + 1 : 1 };
    if (last.times >= LOOP_LENGTH) met.push([rules.repeated, "You are repeating one call. Try another way."]);
    if (rules.asked.some((pattern) => fits(pattern, tool))) met.push(["ask", ""]);
    return met;
  }

  pi.on("tool_call", async (event, ctx) => {
    const [tool, input] = [event.toolName, event.input as Input];
    const met = await permissions(tool, input, ctx.cwd);
    const denial = met.find(([permission]) => permission === "deny");
    if (denial) return refuse(denial[1]);
    if (met.some(([permission]) => permission === "ask")) {
      const isAllowed = await ctx.ui.confirm(`Allow ${tool}?`, describe(tool, input), { signal: ctx.signal });
      if (!isAllowed) return refuse("The user did not allow this call. Do not try to do the same in another way.");
    }
    if (rules.commandSeconds !== null && SHELLS.includes(tool))
      input.timeout = Math.min(Number(input.timeout) || rules.commandSeconds, rules.commandSeconds);
    return undefined;
  });
}
