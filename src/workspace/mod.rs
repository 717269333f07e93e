//! The way of a change: a worktree is made, its work is captured as a change set, and change sets land. Only landing
//! writes anything of the user's. Everything here blocks, and only one call changes an agent's workspace at a time.
//! `docs/worktrees.md` has the rules.

mod branch;
pub mod capture;
pub mod check;
pub mod close;
mod copies;
mod disk;
pub mod git;
pub mod hunks;
pub mod journal;
pub mod land;
mod load;
mod neighbours;
pub mod open;
pub mod outlook;
mod piece;
pub mod prestart;
pub mod remains;
pub mod remove;
mod sight;
pub mod spare;
mod stack;
pub mod summary;
#[cfg(all(test, unix))]
mod tests;
mod turn;
pub mod worktree;

pub use load::has_moved_to;

use crate::change::record::WorkspaceRecord;
use crate::model::{Agent, ByRepository, ChangeSet, CommitId, Pair, Standing, Trees, WorktreePlan};
use crate::store;
use anyhow::Result;
use git::Git;
use git::store::Store;
use std::path::Path;
use worktree::{Worktree, git_folder};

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
        if self.record.holds_uncommitted {
            self.record.starts.keys().try_for_each(|path| git_folder::forbid_pushes(&self.worktree.git_at(path)))?;
        }
        store::workspace::save(&self.agent.folder, &self.record)
    }

    /// Whether it adds a file with the content of an ignored file of the user's.
    fn adds_private_content(&self, delta: &git::trees::Delta) -> bool {
        delta.old.is_none() && delta.new.as_ref().is_some_and(|new| self.record.private_contents.contains(&new.id))
    }

    /// How its changes stand by what is stored, once no run is under way.
    pub fn stored_standing(&self) -> Option<Standing> {
        store::workspace::standing_of(&self.agent, &self.record, self.worktree.exists())
    }

    /// Notes the trees and pairs of the other agent's changes that its start has, or that it has none.
    fn build_on(&mut self, foundation: Option<(Trees, ByRepository<Pair>)>) -> Result<()> {
        let (trees, pairs) = foundation.unzip();
        self.record.built_on = trees;
        self.record.foundation = pairs.unwrap_or_default();
        self.pin_pairs(&self.record.foundation)
    }

    fn pin_pairs(&self, pairs: &ByRepository<Pair>) -> Result<()> {
        pairs.iter().try_for_each(|(path, pair)| self.pin(path, &[&pair.base, &pair.tip]))
    }

    /// For a change set that was made in the store, and not captured.
    fn pin_set(&self, set: &ChangeSet) -> Result<()> {
        self.pin_pairs(&set.pairs)?;
        set.heads.iter().try_for_each(|(path, head)| self.pin(path, &[head]))
    }

    /// Keeps commits in the store of the user's repository at `path`, until the agent expires.
    fn pin(&self, path: &Path, commits: &[&CommitId]) -> Result<()> {
        Workspace::pin_all(&self.user().at(path), commits.iter().map(|commit| (self, *commit)))
    }

    fn pin_all<'a>(user: &Git, commits: impl IntoIterator<Item = (&'a Workspace, &'a CommitId)>) -> Result<()> {
        Store::of(user).pin(commits.into_iter().map(|(workspace, commit)| (&*workspace.agent.id, commit)))
    }

    /// For a commit of the repository itself, and not of a submodule.
    fn has_pinned(&self, commit: &CommitId) -> bool {
        Store::of(self.user()).has_pinned(&self.agent.id, commit)
    }

    /// Lets go of all that the agent has pinned in the repository at `path`.
    fn unpin(&self, path: &Path) -> Result<()> {
        let user = self.user().at(path);
        let store = Store::of(&user);
        store.move_earlier_refs_in(None)?;
        store.forget(&self.agent.id)?;
        // The agent is gone all the same, and a store that is not tidied only takes room.
        if let Err(error) = store.tidy(|| git_folder::all_copied_refs(&user)) {
            tracing::warn!("the git store could not be tidied: {error:#}");
        }
        Ok(())
    }

    /// Earlier releases had their refs among the user's.
    fn move_earlier_refs_in(&self) -> Result<()> {
        let mut repositories = self.record.starts.keys().map(|path| self.user().at(path)).filter(Git::is_checkout);
        repositories.try_for_each(|user| Store::of(&user).move_earlier_refs_in(Some(&self.agent.id)))
    }

    /// Pins commits that were made in the worktree.
    fn keep(&self, path: &Path, commits: &[&CommitId]) -> Result<()> {
        self.worktree.hand_over(path, commits, self.record.starts.get(path))?;
        self.pin(path, commits)
    }
}
