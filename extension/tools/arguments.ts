// Arguments that several tools take, and how models really write them.
import { Type } from "typebox";

export const target = Type.String({ description: "Name or id" });
export const targets = Type.Optional(Type.Array(Type.String(), { description: "Default: all" }));

const isBlank = (value: unknown): boolean => value == null || (typeof value === "string" && value.trim() === "");

/** Models fill optional arguments with null or "", and give one item where a list is asked for. */
export function withoutBlanks(args: unknown, required: string[] = []): Record<string, unknown> {
  const tidied = Object.entries(args ?? {}).map(([key, value]): [string, unknown] => {
    const isList = key === "targets" || key === "skills";
    return [key, isList ? [value].flat().filter((item) => !isBlank(item)) : value];
  });
  return Object.fromEntries(tidied.filter(([key, value]) => required.includes(key) || !isBlank(value)));
}
