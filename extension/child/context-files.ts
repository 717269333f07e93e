// Changes to the context files that Pi finds by itself.
import { dirname, resolve } from "node:path";
import { type ExtensionAPI, getAgentDir, loadProjectContextFiles } from "@earendil-works/pi-coding-agent";

/** A worktree has neither the files above the repository nor those that git ignores. */
export function addParentContext(pi: ExtensionAPI, parentFolder: string): void {
  const ofParent = loadProjectContextFiles({ cwd: parentFolder, agentDir: getAgentDir() });
  pi.on("before_agent_start", ({ systemPromptOptions: options }) => {
    // Pi's order is from the general to the particular, and the worktree's copy takes the place of the original.
    const own = options.contextFiles;
    const merged = ofParent.map((file) => own.find(({ content }) => content === file.content) ?? file);
    options.contextFiles = [...new Set([...merged, ...own])];
  });
}

export function omitGlobalContext(pi: ExtensionAPI): void {
  pi.on("before_agent_start", ({ systemPromptOptions: options }) => {
    options.contextFiles = options.contextFiles.filter(({ path }) => dirname(path) !== resolve(getAgentDir()));
  });
}
