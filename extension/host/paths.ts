import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { getAgentDir } from "@earendil-works/pi-coding-agent";

export const EXTENSION_FOLDER = dirname(dirname(fileURLToPath(import.meta.url)));

/** The name of a session in Offshoot's home, as `parent_key` makes it in Rust. */
export const fileKey = (sessionId: string): string => sessionId.replace(/[^\w.-]/gu, "_");

export const homePath = (...parts: string[]): string => join(getAgentDir(), "offshoot", ...parts);
