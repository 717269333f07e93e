// Changes to the context files that Pi finds by itself.
import { dirname, isAbsolute, relative, resolve } from "node:path";
import { type ExtensionAPI, getAgentDir, loadProjectContextFiles } from "@earendil-works/pi-coding-agent";

type ContextFile = { path: string; content: string };

/** The path differs for each agent, and would end the prefix that agents of one kind share in the provider's cache. */
function withoutWorktreePath(file: ContextFile, cwd: string, ofParent: ContextFile[]): ContextFile {
  const isInWorktree = isAbsolute(file.path) && !ofParent.some(({ path }) => path === file.path);
  return isInWorktree ? { ...file, path: relative(cwd, file.path) } : file;
}

/** A worktree has neither the files above the repository nor those that git ignores. */
export function addParentContext(pi: ExtensionAPI, parentFolder: string): void {
  const ofParent = loadProjectContextFiles({ cwd: parentFolder, agentDir: getAgentDir() });
  pi.on("before_agent_start", ({ systemPromptOptions: options }) => {
    // Pi's order is from the general to the particular, and the worktree's copy takes the place of the original.
    const own = options.contextFiles;
    const merged = ofParent.map((file) => own.find(({ content }) => content === file.content) ?? file);
    options.contextFiles = [...new Set([...merged, ...own])].map((file) =>
      withoutWorktreePath(file, options.cwd, ofParent),
    );
  });
}

export function omitGlobalContext(pi: ExtensionAPI): void {
  pi.on("before_agent_start", ({ systemPromptOptions: options }) => {
    options.contextFiles = options.contextFiles.filter(({ path }) => dirname(path) !== resolve(getAgentDir()));
  });
}
