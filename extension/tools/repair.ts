// Turns a call as a model wrote it into the call that it meant, before Pi validates it. Pi's own coercion would make
// a task of `null`, and would pass over a key that it does not know.
import { asksForNothing, HABITS, type Habit, isBlank, nameFromTask, parseJson, REFUSED_KEYS } from "./habits.ts";

export type Arguments = Record<string, unknown>;

interface Property {
  type?: string;
  enum?: unknown[];
}

interface Declaration {
  name: string;
  parameters: { properties: object; required?: readonly string[] };
}

const SHOWN_CHARACTERS = 60;
const SHOWN_KEYS = 10;

const propertiesOf = ({ parameters }: Declaration) => parameters.properties as Record<string, Property>;
const show = (value: unknown): string => JSON.stringify(value).slice(0, SHOWN_CHARACTERS).toWellFormed();
const isObject = (value: unknown): value is Arguments =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** `subagentType` and `subagent-type` are `subagent_type`. */
const snakeCase = (key: string): string =>
  key
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/[ -]/g, "_")
    .toLowerCase();

/** Some models write the arguments as text, or inside one more object. */
function unwrapped(raw: unknown): Arguments {
  const args = typeof raw === "string" ? parseJson(raw) : raw;
  if (!isObject(args)) return {};
  const [first, ...others] = Object.keys(args);
  return others.length === 0 && (first === "arguments" || first === "parameters") ? unwrapped(args[first]) : args;
}

function declaredKeyFor(tool: Declaration, key: string): string | undefined {
  const [declared, written] = [Object.keys(propertiesOf(tool)), snakeCase(key)];
  return declared.includes(written) ? written : declared.find((name) => HABITS[name]?.aliases?.includes(written));
}

/** Declared keys go first, and aliases in the table's order. Keys that mean nothing here stay as they were written. */
function translate(tool: Declaration, raw: unknown): { args: Arguments; clashes: string[] } {
  const entries = Object.entries(unwrapped(raw)).map(([key, value]) => {
    const name = declaredKeyFor(tool, key);
    const habit: Habit = (name && HABITS[name]) || {};
    const rank = snakeCase(key) === name ? -1 : (habit.aliases?.indexOf(snakeCase(key)) ?? 0);
    return { key, name, habit, rank, value, meant: isBlank(value) || !habit.read ? value : habit.read(value) };
  });
  const args = new Map<string, unknown>();
  const clashes: string[] = [];
  for (const { key, name, habit, value, meant } of entries.sort((a, b) => a.rank - b.rank)) {
    const isEmptyList = name !== undefined && Array.isArray(meant) && meant.length === 0;
    if (isBlank(meant) || isEmptyList) continue;
    if (!name || !args.has(name)) args.set(name ?? key, meant);
    else if (JSON.stringify(args.get(name)) === JSON.stringify(meant)) continue;
    else if (habit.isLabel) args.set(key, value);
    else clashes.push(`${show(key)} means ${name}, and the call gives that another value too.`);
  }
  return { args: Object.fromEntries(args), clashes };
}

/** As much as can be read of a call that is still being written, or that will be refused. */
export const readLeniently = (tool: Declaration, raw: unknown): Arguments => translate(tool, raw).args;

/** Whether this key holds the call's long text. */
export const isTaskKey = (tool: Declaration, key: string): boolean => declaredKeyFor(tool, key) === "message";

const undeclaredKeys = (tool: Declaration, args: Arguments): string[] =>
  Object.keys(args).filter((key) => !Object.hasOwn(propertiesOf(tool), key));

function faultOfValue(name: string, { type, enum: choices }: Property, value: unknown): string[] {
  if (value === undefined) return [];
  if (choices) return choices.includes(value) ? [] : [`${name} is ${show(value)}. Use one of: ${choices.join(", ")}.`];
  const isList = Array.isArray(value) && value.every((item) => typeof item === "string");
  if (type === "array" ? isList : typeof value === type) return [];
  const wanted = { array: "a list of names", boolean: "true or false" }[type ?? ""] ?? "one piece of text";
  return [`${name} is ${show(value)}, and has to be ${wanted}.`];
}

function faultOfKey(tool: Declaration, key: string, args: Arguments): string[] {
  const words = snakeCase(key).replaceAll("_", " ");
  const call = `${tool.name} ${args.action}`;
  const refusal = REFUSED_KEYS.find((refused) => refused.words.test(words) && refused.tools.test(call));
  return refusal && !asksForNothing(words, args[key]) ? [`There is no argument ${show(key)}. ${refusal.advice}`] : [];
}

/** Throws if the call's meaning is not plain. Keys that are ignored stay in it, for `noteOnIgnoredKeys`. */
export function repair(tool: Declaration, raw: unknown): Arguments {
  const { args, clashes } = translate(tool, raw);
  const required = tool.parameters.required ?? [];
  if (required.includes("task_name") && typeof args.message === "string") args.task_name ??= nameFromTask(args.message);
  const faults = [
    ...clashes,
    ...required.filter((name) => args[name] === undefined).map((name) => `${name} is missing or empty.`),
    ...Object.entries(propertiesOf(tool)).flatMap(([name, property]) => faultOfValue(name, property, args[name])),
    ...undeclaredKeys(tool, args).flatMap((key) => faultOfKey(tool, key, args)),
  ];
  if (faults.length === 0) return args;
  const example = JSON.stringify(Object.fromEntries(required.map((name) => [name, HABITS[name]?.example])));
  throw new Error(
    `Nothing was done. ${faults.slice(0, SHOWN_KEYS).join(" ")}\nA correct call: ${tool.name} ${example}`,
  );
}

/** A line to add to the reply, or nothing. */
export function noteOnIgnoredKeys(tool: Declaration, args: Arguments): string {
  const keys = undeclaredKeys(tool, args);
  const more = keys.length > SHOWN_KEYS ? ` and ${keys.length - SHOWN_KEYS} more` : "";
  const named = keys.slice(0, SHOWN_KEYS).map(show).join(", ");
  return keys.length === 0 ? "" : `\nIgnored ${named}${more}: ${tool.name} has no such argument.`;
}
