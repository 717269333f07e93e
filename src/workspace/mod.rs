//! The way of a change: a worktree is made, its work is captured as a change set, and change sets land. Only landing
//! writes anything of the user's. Everything here blocks, and only one call changes an agent's workspace at a time.
//! `docs/worktrees.md` has the rules.

mod branch;
pub mod capture;
pub mod close;
mod copies;
mod disk;
pub mod git;
pub mod journal;
pub mod land;
mod load;
pub mod open;
pub mod outlook;
pub mod prestart;
pub mod remove;
#[cfg(all(test, unix))]
mod tests;
pub mod worktree;

pub use load::has_moved_to;

use crate::model::{Agent, CommitId, WorkspaceRecord, WorktreePlan};
use crate::store;
use anyhow::Result;
use git::Git;
use std::path::Path;
use worktree::Worktree;

/// An agent's worktree, with what is stored about it.
#[derive(Clone)]
pub struct Workspace {
    pub agent: Agent,
    pub plan: WorktreePlan,
    pub worktree: Worktree,
    pub record: WorkspaceRecord,
}

impl Workspace {
    /// Git in the user's checkout.
    pub fn user(&self) -> &Git {
        &self.worktree.user
    }

    pub fn save(&self) -> Result<()> {
        store::workspace::save(&self.agent.folder, &self.record)
    }

    fn refs(&self) -> String {
        format!("refs/offshoot/{}/", self.agent.id)
    }

    /// Keeps commits of the user's repository at `path` from git's garbage collection, until the agent expires.
    fn pin(&self, path: &Path, commits: &[&CommitId]) -> Result<()> {
        Workspace::pin_all(&self.user().at(path), commits.iter().map(|commit| (self, *commit)))
    }

    fn pin_all<'a>(user: &Git, commits: impl IntoIterator<Item = (&'a Workspace, &'a CommitId)>) -> Result<()> {
        let update =
            |(workspace, commit): (&Workspace, &CommitId)| format!("update {}{commit} {commit}\n", workspace.refs());
        let updates: std::collections::BTreeSet<_> = commits.into_iter().map(update).collect();
        user.feed(&["update-ref", "--stdin"], String::from_iter(updates).as_bytes()).map(drop)
    }

    /// The same for commits that were made in the worktree.
    fn keep(&self, path: &Path, commits: &[&CommitId]) -> Result<()> {
        self.worktree.hand_over(path, commits, self.record.starts.get(path))?;
        self.pin(path, commits)
    }
}
