//! The part of a landing that moves a branch of the user's, and then brings their index up to date.

use crate::model::{CommitId, Pair};
use crate::workspace::git::{Git, trees};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct BranchMove {
    /// A whole ref, or `HEAD`.
    pub branch: String,
    /// Absent for a branch that is made, and for one that is deleted.
    pub from: Option<CommitId>,
    pub to: Option<CommitId>,
    pub is_undo: bool,
    /// What changes in the index, as two trees.
    pub index: Option<Pair>,
}

impl BranchMove {
    /// It fails if the branch is no longer where it was.
    pub fn carry_out(&self, user: &Git) -> Result<()> {
        let reason = if self.is_undo { "offshoot apply --undo" } else { "offshoot apply" };
        let (call, from) = (user.call(&["update-ref", "-m", reason]), self.from.as_deref().unwrap_or_default());
        match &self.to {
            Some(to) => call.args([&*self.branch, to, from]),
            None => call.args(["-d", &self.branch, from]),
        }
        .bytes()
        .map(drop)
    }

    /// The user may have committed on top since.
    pub fn is_done(&self, user: &Git) -> Result<bool> {
        let commit = if self.is_undo { &self.from } else { &self.to };
        let has_commit = match (user.commit_of(&self.branch)?, commit) {
            (Some(tip), Some(commit)) => trees::is_ancestor(user, commit, &tip)?,
            _ => false,
        };
        Ok(has_commit != self.is_undo)
    }

    pub fn update_index(&self, user: &Git) -> Result<()> {
        let Some(Pair { base, tip }) = &self.index else { return Ok(()) };
        let deltas = trees::deltas(user, base, tip)?;
        trees::set_entries(user, &deltas.iter().map(trees::Delta::forwards).collect::<Vec<_>>(), base.len())
            .context("The branch has been moved, but git's index could not follow yet. The next landing tries again")
    }
}
