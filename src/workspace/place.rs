//! Where an agent's git work happens, and what is stored about it.

use super::git::Git;
use crate::model::{Agent, ChangesBrief, Workspace, Worktree};
use crate::store;
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};

pub const TOP: &str = "";

#[derive(Clone)]
pub struct Place {
    pub(super) id: String,
    pub(super) name: String,
    /// The agent's folder in the store.
    pub(super) folder: PathBuf,
    pub(super) plan: Worktree,
    pub(super) has_check: bool,
    pub(super) is_in_batch: bool,
    /// In the user's checkout.
    pub(super) user: Git,
    /// In the agent's worktree.
    pub(super) agent: Git,
}

impl Place {
    /// An agent without a worktree has none.
    pub fn of(agent: &Agent) -> Option<Place> {
        let plan = agent.spec.worktree.clone()?;
        Some(Place {
            id: agent.id.clone(),
            name: agent.name.clone(),
            folder: agent.folder.clone(),
            user: Git::new(&plan.repository),
            agent: Git::new(&agent.worktree_path()),
            has_check: agent.spec.check.is_some(),
            is_in_batch: agent.item.is_some(),
            plan,
        })
    }

    pub fn brief(&self) -> Result<Option<ChangesBrief>> {
        store::workspace::brief(&self.folder, &self.plan)
    }

    pub(super) fn stored(&self) -> Result<Workspace> {
        store::workspace::read(&self.folder, &self.plan)
    }

    pub fn load(&self) -> Result<Workspace> {
        ensure!(self.user.is_checkout(), "The repository {} is gone. Put it back", self.user.folder.display());
        self.stored()
    }

    pub(super) fn save(&self, workspace: &Workspace) -> Result<()> {
        store::workspace::save(&self.folder, workspace)
    }

    pub(super) fn has_worktree(&self) -> bool {
        self.agent.folder.exists()
    }

    pub(super) fn refs(&self) -> String {
        format!("refs/offshoot/{}/", self.id)
    }

    pub(super) fn ref_name(&self, workspace: &Workspace, role: &str) -> String {
        format!("{}{}/{role}", self.refs(), workspace.round)
    }

    /// Keeps commits from git's garbage collection, in the user's repository at `path`, each under its role.
    pub(super) fn pin(&self, workspace: &Workspace, path: &Path, commits: &[(&str, &str)]) -> Result<()> {
        let update = |(role, commit): &(&str, &str)| format!("update {} {commit}\n", self.ref_name(workspace, role));
        let updates: String = commits.iter().map(update).collect();
        self.user.at(path).feed(&["update-ref", "--stdin"], updates.as_bytes()).map(drop)
    }

    pub(super) fn branch_tip(&self, workspace: &Workspace) -> Result<Option<String>> {
        self.user.commit_of(&format!("refs/heads/{}", workspace.branch))
    }
}
