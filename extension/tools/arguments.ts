// Arguments that several tools take.
import { Type } from "typebox";

export const target = Type.String({ description: "Agent name" });
export const targets = Type.Optional(Type.Array(Type.String(), { description: "Default: all" }));

/** Every provider takes a string with `enum`; some refuse a union of literals. */
export const oneOf = <const Word extends string>(...words: Word[]) =>
  Type.Unsafe<Word>({ type: "string", enum: words });
