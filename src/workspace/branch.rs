//! The branch that shows an agent's work in the user's repository. It is a copy: the agent works on its own. Once the
//! user has checked it out or committed to it, it is theirs, and stays as it is.

use super::Workspace;
use super::git::{TOP, trees};
use crate::model::CommitId;
use anyhow::Result;
use std::fs::File;
use std::path::Path;

pub fn tip(workspace: &Workspace) -> Result<Option<CommitId>> {
    workspace.user().commit_of(&format!("refs/heads/{}", workspace.record.branch))
}

/// Git's own locks fail rather than wait. No filter or hook runs during this turn.
fn take_turn(workspace: &Workspace) -> Result<File> {
    workspace.user().job.lock(&workspace.user().common_folder().join("offshoot.lock"))
}

/// False for a commit of the user's: Offshoot only points the branch at those that it has pinned.
pub fn is_published(workspace: &Workspace, tip: &CommitId) -> Result<bool> {
    Ok(!workspace.user().bytes(&["for-each-ref", "--count=1", &workspace.refs(), "--points-at", tip])?.is_empty())
}

/// `commit` has been pinned.
pub fn publish(workspace: &mut Workspace, commit: &CommitId) -> Result<()> {
    let (user, old) = (workspace.user().clone(), tip(workspace)?);
    if let Some(old) = &old
        && (old == commit || !is_published(workspace, old)?)
    {
        return Ok(());
    }
    let _turn = take_turn(workspace)?;
    // Unlike `update-ref`, this refuses a branch that is checked out.
    let point = |branch: &str| user.bytes(&["branch", "--force", "--no-track", branch, commit]).map(drop);
    if point(&workspace.record.branch).is_err() && old.is_none() {
        workspace.record.branch = without_folder(&workspace.record.branch);
        point(&workspace.record.branch)?;
    }
    Ok(())
}

/// A branch named `offshoot` blocks every name that starts with `offshoot/`.
pub fn without_folder(branch: &str) -> String {
    branch.replace('/', "-")
}

/// Whether all of its commits are in the current change set, or are the user's.
pub fn has_nothing_else(workspace: &Workspace, tip: &CommitId) -> Result<bool> {
    let (record, top) = (&workspace.record, Path::new(TOP));
    let mut known = record.history.iter().flat_map(|set| set.heads.get(top).into_iter().chain(set.starts.get(top)));
    if known.any(|commit| commit == tip) {
        return Ok(true);
    }
    let heads = record.history.last().and_then(|set| set.heads.get(top));
    for commit in heads.into_iter().chain(record.starts.get(top)) {
        if trees::is_ancestor(workspace.user(), tip, commit)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// They are of one repository. Git goes on after a branch that it cannot delete.
pub fn delete(workspaces: &[&Workspace]) -> Result<()> {
    let Some(first) = workspaces.first() else { return Ok(()) };
    let (_turn, names) = (take_turn(first)?, workspaces.iter().map(|workspace| &workspace.record.branch));
    first.user().call(&["branch", "--quiet", "-D"]).args(names).bytes().map(drop)
}
