// Offshoot's own tools and guards inside an agent. A process loads this file as an extension, and the shared worker
// calls `equip` for a session. An agent that needs none of them loads nothing.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { EQUIPMENT_VARIABLE, type Equipment } from "../protocol.ts";
import { registerAskParent } from "./ask-parent.ts";
import { enforceCallRules } from "./call-rules.ts";
import { confineBash, followConfinement } from "./confine.ts";
import { addParentContext, omitGlobalContext } from "./context-files.ts";
import { readVariable } from "./environment.ts";
import { registerGitRead } from "./git-read.ts";
import { keepMessageOrder } from "./message-order.ts";
import { stayInWorktree } from "./stay-in-worktree.ts";
import { showTakenOver } from "./taken-over.ts";
import { enforceTurnLimit } from "./turn-limit.ts";
import { keepWorktreeRules } from "./worktree-rules.ts";

export function equip(pi: ExtensionAPI, equipment: Equipment): void {
  if (equipment.hasGitTool) registerGitRead(pi);
  if (equipment.canAsk) registerAskParent(pi);
  if (equipment.turnLimit > 0) enforceTurnLimit(pi, equipment.turnLimit);
  if (equipment.parentContextFolder) addParentContext(pi, equipment.parentContextFolder);
  if (equipment.omitsGlobalContext) omitGlobalContext(pi);
  if (equipment.keepsMessageOrder) keepMessageOrder(pi);
  if (equipment.worktreeBounds) stayInWorktree(pi, equipment.worktreeBounds);
  if (equipment.worktreeRules) keepWorktreeRules(pi, equipment.worktreeRules);
  if (equipment.confined) followConfinement(pi, equipment.confined);
  if (equipment.takenOver) showTakenOver(pi, equipment.takenOver);
  // Last, so that the user is not asked about a call that another guard refuses.
  enforceCallRules(pi, equipment.callRules);
}

export default function (pi: ExtensionAPI): void {
  const equipment = readVariable<Equipment>(EQUIPMENT_VARIABLE);
  equip(pi, equipment);
  // After the guards, which must see each command as the model wrote it.
  if (equipment.confined) confineBash(pi, equipment.confined);
}
