// What the supervisor has started this Pi as.
import type { ChildRole } from "../protocol.ts";

/** Undefined in a Pi that is no child. */
export const childRole = (): ChildRole | undefined =>
  process.env.OFFSHOOT_CHILD ? (JSON.parse(process.env.OFFSHOOT_CHILD) as ChildRole) : undefined;
