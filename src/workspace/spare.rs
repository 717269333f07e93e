//! A worktree that has outlived its use: nothing in it waits, and it stayed for files that git ignores, or because a
//! person was using it.

use super::Workspace;
use super::capture::survey;
use super::land::discard::discard;
use super::worktree::trash;
use crate::model::{Agent, Landing, LandingNote, Stage};
use crate::os::job::Job;
use crate::wording::check;
use anyhow::{Result, bail};

/// Why the worktree of an idle agent, whose stored changes do not wait, is still needed.
pub fn reason_to_keep(agent: &Agent, job: &Job) -> Result<Option<String>> {
    if agent.spec.worktree.is_none() || !agent.worktree_path().exists() {
        return Ok(None);
    }
    let workspace = Workspace::load(agent, job)?;
    if let Some(visitors) = workspace.worktree.recent_visitors()? {
        return Ok(Some(format!("its worktree is in use by {visitors}")));
    }
    let has_edits = matches!(workspace.record.stage, Stage::Ready(_)) && !survey::survey(&workspace)?.set.is_empty();
    Ok(has_edits.then(|| "its worktree has edits".into()))
}

/// Its ignored files go to `kept/`, as after a discard. The caller has the agent to itself. Returns warnings.
pub fn remove(agent: &Agent, job: &Job) -> Result<Vec<String>> {
    if let Some(reason) = reason_to_keep(agent, job)? {
        bail!(reason);
    }
    remove_unneeded(agent, job)
}

/// As `remove`, for a caller that has just found no reason to keep it.
pub fn remove_unneeded(agent: &Agent, job: &Job) -> Result<Vec<String>> {
    if agent.has_waiting_changes() {
        bail!("its changes wait");
    }
    let mut warnings = Vec::new();
    if let Landing::Discarded { notes, .. } = discard(agent, false, job)? {
        for note in notes {
            match note {
                LandingNote::NotRemoved { error } => bail!(error),
                LandingNote::TeardownFailed(failure) => warnings.push(check::teardown_failure(&failure, &agent.spec)),
                _ => {}
            }
        }
    }
    trash::empty(agent)?;
    Ok(warnings)
}
