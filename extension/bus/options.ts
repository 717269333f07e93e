// Reads another extension's request for an agent. An option that is not understood may ask for less power than the
// agent would get, so it is refused.
import { resolve } from "node:path";
import type { SpawnOptions } from "../protocol.ts";
import { nameFromTask } from "../tools/habits.ts";

export type BusRequest = Record<string, unknown>;

export interface BusSpawn {
  type: string;
  description: string;
  name: string;
  message: string;
  options: SpawnOptions;
  signal: AbortSignal | undefined;
}

/** The type of an agent without a template. */
export const PLAIN_TYPE = "general-purpose";
/** These say how an agent is queued, shown or watched, and take nothing away from it. */
const HARMLESS = /^(isBackground|run_in_background|bypassQueue|blocking|invocation|on[A-Z]\w*)$/;
const MAX_TURNS = 2 ** 32 - 1;

function text(key: string, value: unknown): string | undefined {
  if (value == null || value === "") return undefined;
  if (typeof value !== "string") throw new Error(`${key} must be text.`);
  return value;
}

function flag(key: string, value: unknown): boolean {
  if (value != null && typeof value !== "boolean") throw new Error(`${key} must be true or false.`);
  return value === true;
}

function modelName(model: unknown): string | undefined {
  const isModel = typeof model === "object" && model !== null && "provider" in model && "id" in model;
  return isModel ? `${model.provider}/${model.id}` : text("model", model);
}

/** Zero means no limit of the caller's own. */
function turnLimit(value: unknown): number | null {
  if (value == null || value === 0) return null;
  if (typeof value !== "number" || !(value >= 1)) throw new Error("maxTurns must be a number, 1 or more.");
  return Math.min(Math.floor(value), MAX_TURNS);
}

function needsWorktree(isolation: unknown): boolean {
  if (isolation == null || isolation === "off") return false;
  if (isolation !== "worktree") throw new Error('isolation must be "worktree" or "off".');
  return true;
}

function refuseUnknown(options: BusRequest): void {
  const keys = Object.keys(options).filter((key) => options[key] != null && !HARMLESS.test(key));
  if (keys.length > 0) throw new Error(`Offshoot cannot honour ${keys.join(", ")}. Leave that out, or use a template.`);
}

export function readSpawn(request: BusRequest, parentFolder: string): BusSpawn {
  const given = request.options ?? {};
  if (typeof given !== "object" || Array.isArray(given)) throw new Error("options must be an object.");
  const {
    description,
    name,
    model,
    thinkingLevel,
    maxTurns,
    isolated,
    isolation,
    inheritContext,
    cwd,
    signal,
    ...rest
  } = given as BusRequest;
  refuseUnknown(rest);
  if (flag("inheritContext", inheritContext))
    throw new Error("Offshoot cannot honour inheritContext. Put what the agent must know into its prompt.");
  if (resolve(parentFolder, text("cwd", cwd) ?? ".") !== resolve(parentFolder))
    throw new Error(`Offshoot cannot honour cwd: an agent starts in ${parentFolder}, or in a worktree of it.`);
  if (signal != null && !(signal instanceof AbortSignal)) throw new Error("signal must be an AbortSignal.");
  const message = text("prompt", request.prompt);
  if (!message) throw new Error("prompt is missing. Give the agent its whole task.");

  const type = text("type", request.type) ?? PLAIN_TYPE;
  const label = text("description", description);
  const agentName = nameFromTask(text("name", name) ?? label ?? message);
  const restrictions = {
    turns: turnLimit(maxTurns),
    isIsolated: flag("isolated", isolated),
    needsWorktree: needsWorktree(isolation),
  };
  const options = {
    template: type,
    model: modelName(model),
    thinking: text("thinkingLevel", thinkingLevel),
    worktree: restrictions.needsWorktree || undefined,
    restrictions,
  };
  return { type, description: label ?? agentName, name: agentName, message, options, signal: signal ?? undefined };
}
