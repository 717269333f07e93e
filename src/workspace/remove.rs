//! Removes an agent's worktree, branch and refs. Whoever calls this has made sure that their work is pinned.

use super::git::store::Store;
use super::git::{TOP, trees};
use super::worktree::git_folder;
use super::worktree::teardown::{self, Teardown};
use super::worktree::trash::{self, Uncaptured};
use super::{Workspace, branch, copies, disk, journal};
use crate::model::{Check, LandingNote, Stage};
use crate::os::wall_clock;
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// What becomes of a branch with commits that no change set has.
#[derive(Clone, Copy, PartialEq)]
pub enum OtherCommits {
    KeepTheBranch,
    /// The agent's are pinned.
    KeepOnlyTheUsers,
}

/// Says what stays or has failed, if anything.
pub fn all(workspace: &Workspace, uncaptured: Option<Uncaptured>, other: OtherCommits) -> Vec<LandingNote> {
    let (mut notes, is_spent) = all_but_branch(workspace, uncaptured, other);
    if is_spent {
        notes.splice(..0, spent_branches(&[workspace]).into_iter().flatten());
    }
    notes
}

/// Deletes their branches, and says of each why it stays, if it does.
pub fn spent_branches(workspaces: &[&Workspace]) -> Vec<Option<LandingNote>> {
    let Err(error) = branch::delete(workspaces) else { return vec![None; workspaces.len()] };
    let stays = |workspace| branch::tip(workspace).map_or(true, |tip| tip.is_some());
    workspaces.iter().map(|one| stays(one).then(|| LandingNote::NotRemoved { error: format!("{error:#}") })).collect()
}

/// Also returns whether it has a branch that can go. Deleting many together takes a fraction of the time.
pub fn all_but_branch(
    workspace: &Workspace,
    uncaptured: Option<Uncaptured>,
    other: OtherCommits,
) -> (Vec<LandingNote>, bool) {
    let (mut teardown, mut is_spent) = (None, false);
    let attempt = || {
        if let Some(visitors) = workspace.worktree.recent_visitors()? {
            return Ok(Some(LandingNote::InUse(visitors)));
        }
        teardown = worktree(workspace, uncaptured)?;
        let Some(tip) = branch::tip(workspace)? else { return Ok(None) };
        if !branch::has_nothing_else(workspace, &tip)?
            && (other == OtherCommits::KeepTheBranch || !branch::is_published(workspace, &tip)?)
            && !trees::is_ancestor(workspace.user(), &tip, "HEAD")?
        {
            return Ok(Some(LandingNote::BranchStays(workspace.record.branch.clone())));
        }
        is_spent = true;
        Ok(None)
    };
    let stays =
        attempt().unwrap_or_else(|error: anyhow::Error| Some(LandingNote::NotRemoved { error: format!("{error:#}") }));
    (stays.into_iter().chain(teardown.map(LandingNote::TeardownFailed)).collect(), is_spent)
}

/// Returns the teardown's failure.
pub fn worktree(workspace: &Workspace, mut uncaptured: Option<Uncaptured>) -> Result<Option<Check>> {
    let (worktree, mut failure) = (&workspace.worktree, None);
    if worktree.exists() && workspace.record.stage != Stage::CheckingOut {
        let lock = worktree.git().git_folder.join(git_folder::LOCKED);
        ensure!(!lock.exists(), "You have locked the worktree. To unlock it, delete {}", lock.display());
        let (teardown, began) = (Teardown::of(&workspace.agent.spec), wall_clock());
        failure = teardown::before_removal(worktree, teardown.as_ref())?;
        if let Some(uncaptured) = uncaptured.as_mut().filter(|_| teardown.is_some()) {
            uncaptured.teardown_times.push((began, wall_clock()));
        }
    }
    put_away(workspace, uncaptured).map(|()| failure)
}

/// For a worktree in which neither a set-up nor an agent has run.
pub fn unused(workspace: &Workspace) -> Result<()> {
    put_away(workspace, None)
}

fn put_away(workspace: &Workspace, uncaptured: Option<Uncaptured>) -> Result<()> {
    // Until now, the worktree's git folder has said who needs the store.
    Store::of(workspace.user()).name_owner(&workspace.agent.id, &workspace.agent.folder)?;
    if workspace.worktree.exists() {
        trash::put(&workspace.worktree, uncaptured.as_ref())?;
    }
    repositories(workspace).iter().try_for_each(|path| git_folder::remove(&workspace.worktree, path))
}

fn repositories(workspace: &Workspace) -> BTreeSet<PathBuf> {
    let changed = workspace.record.ledger.history().iter().flat_map(|set| set.heads.keys());
    let all = workspace.record.starts.keys().chain(changed).cloned().chain([TOP.into()]);
    all.filter(|path| workspace.user().at(path).is_checkout()).collect()
}

/// For an agent that has expired: lets go of its commits. A branch that is still there stays.
pub fn forget(workspace: &Workspace) -> Result<()> {
    // A landing that was cut short after it was complete has its proof in the agent's folder.
    journal::recover(&workspace.user().folder)?;
    // The branch that stays would name commits in submodules, which only these refs keep.
    let is_needed =
        workspace.record.ledger.waiting().is_some_and(|set| set.pairs.keys().any(|path| path != Path::new(TOP)));
    for path in repositories(workspace).iter().filter(|_| !is_needed) {
        if !workspace.worktree.exists() {
            git_folder::remove(&workspace.worktree, path)?;
        }
        workspace.unpin(path)?;
    }
    disk::remove_folder(&workspace.agent.folder.join(copies::FOLDER))?;
    trash::delete_all(&workspace.worktree)
}
