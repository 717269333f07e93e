//! What waits in a project, whoever started it. It is read from the store, so it needs no supervisor.

use super::outcome::Counted;
use super::project::Project;
use crate::home::{Home, config::Config};
use crate::model::{Agent, Attempt};
use crate::os::job::Job;
use crate::protocol::{BatchView, Elsewhere, ElsewhereQuery};
use crate::state::stored_view;
use crate::store::{Stored, batch::Batch, orphans::mark_orphans};
use crate::supervisor::landing::present;
use crate::wording::listing;
use crate::workspace::outlook::Depth;
use anyhow::Result;
use std::collections::HashSet;
use std::path::Path;

fn waits(agent: &Agent) -> bool {
    agent.is_active() || agent.has_waiting_changes() || agent.run().question().is_some()
}

pub fn list(home: &Home, query: &ElsewhereQuery) -> Result<Elsewhere> {
    let storage = Config::read_or_salvage(home).storage(home);
    let project = query.project.as_deref().map(Project::at).transpose()?;
    let is_here = |folder: &Path| project.as_ref().is_none_or(|project| project.holds(folder));
    let Stored { mut agents, mut warnings } = Stored::of_all(&storage)?;
    // An attempt that waits is judged beside the others, also those that failed.
    let attempts = agents.iter().filter(|agent| waits(agent)).filter_map(|agent| agent.attempt.as_ref());
    let rivals: HashSet<_> = attempts.flat_map(Attempt::others).map(|other| other.agent_id()).collect();
    let is_wanted = |agent: &Agent| waits(agent) || query.shown.contains(&agent.id) || rivals.contains(&agent.id);

    // Finding a folder's project takes a run of git, so that is asked last.
    agents.retain(|agent| (project.is_none() || is_wanted(agent)) && is_here(&agent.spec.cwd));
    let (stored_batches, unreadable) = Batch::all(&storage)?;
    warnings.extend(unreadable);
    let mut batches = Vec::new();
    for batch in stored_batches.iter().filter(|batch| is_here(&batch.definition.cwd)) {
        let (mut view, others) = (empty_view(batch), agents.len());
        warnings.extend(batch.each_item(|item| {
            view.items += 1;
            view.failed += usize::from(Counted::of(&item) == Counted::Failed);
            view.cost += item.cost();
            if is_wanted(&item) || query.opened.contains(&batch.parent) {
                agents.push(item);
            }
            Ok(())
        })?);
        if agents.len() > others || project.is_none() && view.items > 0 {
            batches.push(view);
        }
    }
    let depth = if query.compares { Depth::Conflicts } else { Depth::Merges };
    warnings
        .extend(present::refresh(home, &mut agents, depth, &Job::default()).err().map(|error| format!("{error:#}")));
    // The session's own were only there to be compared with.
    agents.retain(|agent| agent.parent != query.parent);
    mark_orphans(home, &mut agents);
    Ok(Elsewhere { agents: agents.iter().map(stored_view).collect(), batches, warnings })
}

fn empty_view(batch: &Batch) -> BatchView {
    let (parent, name, task) = (batch.parent.clone(), batch.name.clone(), batch.definition.task.clone());
    BatchView { parent, name, task, created_at: batch.created_at, items: 0, failed: 0, cost: 0.0 }
}

/// One line for a Pi that starts or quits, or `None` if nothing waits for the user.
pub fn summary(home: &Home, project: &Path) -> Result<Option<String>> {
    let query = ElsewhereQuery {
        parent: String::new(),
        project: Some(project.to_owned()),
        shown: Default::default(),
        opened: Default::default(),
        compares: false,
    };
    let mut agents = list(home, &query)?.agents;
    agents.retain(|agent| agent.ended_at.is_some());
    let changes = agents.iter().filter_map(|agent| agent.changes.as_ref());
    let changes = changes.filter(|changes| changes.state == crate::model::ChangesState::Waiting).count();
    Ok(listing::waiting(changes, agents.iter().filter(|agent| agent.question.is_some()).count()))
}
