//! Which of Offshoot's own tools and guards an agent needs. `extension/child/equip.ts` installs them.

use super::Launch;
use crate::confine::Scope;
use crate::model::{CallRules, GIT_TOOL};
use crate::protocol::{Equipment, WorktreeBounds, WorktreeRules};
use crate::{environment, wording};

impl Launch {
    /// `None` if its commands are not confined. In a Pi that the user has opened, they see each one.
    pub fn scope(&self) -> Option<Scope> {
        let bounds = self.bounds().filter(|_| self.taken_over.is_none())?;
        Scope::of(&self.spec, &bounds.worktree)
    }

    /// Its worktree must be there.
    fn worktree_rules(&self) -> Option<WorktreeRules> {
        let WorktreeBounds { checkout, worktree } = self.bounds()?;
        let databases = environment::shared_databases(&checkout, &worktree, &self.cwd, &self.env);
        let may_reach_them = !databases.is_empty() && !self.spec.is_read_only();
        Some(WorktreeRules {
            opening: wording::workspace::opening(&worktree),
            whole: self.directions.clone()?,
            warning: if may_reach_them { wording::commands::users_databases(&databases) } else { String::new() },
        })
    }

    /// `None` if it needs none, and then its child loads nothing for them.
    pub(super) fn equipment(&self) -> Option<Equipment> {
        let spec = &self.spec;
        let is_fresh = spec.fork.is_none();
        // Limits are for a run that nobody watches.
        let (is_limited, rules) = (self.taken_over.is_none(), &spec.call_rules);
        let model = spec.model_name().to_lowercase();
        let equipment = Equipment {
            has_git_tool: is_fresh && spec.tools.iter().flatten().any(|tool| tool == GIT_TOOL),
            can_ask: spec.ask,
            turn_limit: if is_limited { self.turn_limit } else { 0 },
            parent_context_folder: (spec.context_files && self.cwd != spec.cwd).then(|| spec.cwd.clone()),
            omits_global_context: spec.omits_global_context,
            keeps_message_order: ["stral", "xtral"].iter().any(|mistral| model.contains(mistral)),
            worktree_bounds: self.bounds(),
            worktree_rules: self.worktree_rules(),
            confined: self.scope().map(|scope| scope.for_child()),
            call_rules: CallRules { max_calls: rules.max_calls.filter(|_| is_limited), ..rules.clone() },
            taken_over: self.taken_over.clone(),
        };
        Some(equipment).filter(|equipment| *equipment != Equipment::default())
    }
}
