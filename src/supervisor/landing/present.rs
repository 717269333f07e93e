//! Brings the standing of agents' changes up to date with the settings, with git and with the files. It blocks.

use crate::home::Home;
use crate::launch::commands;
use crate::model::{Agent, Spec};
use crate::os::job::Job;
use crate::workspace::outlook::{self, Depth};
use anyhow::Result;

pub fn refresh(home: &Home, agents: &mut [Agent], depth: Depth, job: &Job) -> Result<()> {
    // Most agents of a store share their spec, and reading the commands takes several files.
    let mut known = Vec::<(Spec, Spec)>::new();
    let has_changes = |agent: &&mut Agent| agent.changes.is_some() && !agent.is_active();
    for agent in agents.iter_mut().filter(has_changes).filter(|_| depth > Depth::Merges) {
        let stored = without_own_worktree(&agent.spec);
        let at = known.iter().position(|(other, _)| *other == stored).unwrap_or_else(|| {
            let mut fresh = stored.clone();
            // A faulty file keeps the commands as they were. A landing says so.
            commands::refresh_or_keep(home, &mut fresh, &job.env());
            known.push((stored, fresh));
            known.len() - 1
        });
        let (_, fresh) = &known[at];
        agent.spec = Spec { worktree: agent.spec.worktree.take(), ..fresh.clone() };
    }
    outlook::refresh(agents, depth, job)
}

/// Of the worktree's plan, the commands depend only on whether it starts from another agent.
fn without_own_worktree(spec: &Spec) -> Spec {
    let plan = spec.worktree.as_ref();
    let worktree =
        plan.map(|plan| crate::model::WorktreePlan { on_top_of: plan.on_top_of.clone(), ..Default::default() });
    Spec { worktree, ..spec.clone() }
}
