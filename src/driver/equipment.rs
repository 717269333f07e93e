//! Which of Offshoot's own tools and guards an agent needs. `extension/child/equip.ts` installs them.

use super::Launch;
use crate::model::GIT_TOOL;
use crate::protocol::{Equipment, WorktreeBounds};

impl Launch {
    /// `None` if it needs none, and then its child loads nothing for them.
    pub(super) fn equipment(&self) -> Option<Equipment> {
        let spec = &self.spec;
        let is_fresh = spec.fork.is_none();
        let equipment = Equipment {
            has_git_tool: is_fresh && spec.tools.iter().flatten().any(|tool| tool == GIT_TOOL),
            can_ask: spec.ask,
            turn_limit: self.turn_limit,
            parent_context_folder: (spec.context_files && self.cwd != spec.cwd).then(|| spec.cwd.clone()),
            omits_global_context: spec.omits_global_context,
            worktree_bounds: spec.worktree.as_ref().map(|worktree| WorktreeBounds {
                checkout: worktree.repository.clone(),
                worktree: self.cwd.ancestors().nth(worktree.subfolder.iter().count()).unwrap_or(&self.cwd).to_owned(),
            }),
            call_rules: spec.call_rules.clone(),
        };
        Some(equipment).filter(|equipment| *equipment != Equipment::default())
    }
}
