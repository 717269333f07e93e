//! Reads an agent's workspace, and brings one that an earlier release stored up to date.

use super::capture::{self, absorb};
use super::git::store::Store;
use super::git::{Git, trees};
use super::worktree::{Worktree, git_folder};
use super::{Workspace, disk, journal};
use crate::model::{Agent, FORMAT};
use crate::os::job::Job;
use crate::store;
use crate::wording::landing;
use anyhow::{Context, Result, ensure};
use std::time::SystemTime;

impl Workspace {
    /// As it is stored. It runs no git, and the repository may be gone.
    pub fn read(agent: &Agent, job: &Job) -> Result<Workspace> {
        let plan = agent.spec.worktree.clone().with_context(|| landing::no_worktree(agent))?;
        let worktree = Worktree {
            id: agent.id.to_string(),
            path: agent.worktree_path(),
            owner_folder: agent.folder.clone(),
            branch: plan.branch.clone(),
            user: Git::of_checkout(&plan.repository, job).reached_as(plan.reached_as.clone()),
            copy: agent.spec.copy.clone(),
        };
        Ok(Workspace { record: store::workspace::read(agent, &plan)?, agent: agent.clone(), plan, worktree })
    }

    /// Ready for git work.
    pub fn load(agent: &Agent, job: &Job) -> Result<Workspace> {
        let mut workspace = Workspace::read(agent, job)?;
        ensure!(workspace.user().is_checkout(), landing::repository_gone(&workspace.plan.repository));
        if agent.folder.join(store::workspace::DRAFT).exists() {
            // A landing was cut short, and what is stored depends on how that ends.
            journal::wait_until_whole(workspace.user())?;
            workspace = Workspace::read(agent, job)?;
        }
        workspace.move_earlier_refs_in()?;
        if workspace.record.format < FORMAT {
            let _turn = job.lock(&workspace.user().common_folder().join("offshoot-upgrade.lock"))?;
            workspace = Workspace::read(agent, job)?;
            workspace.upgrade().context("What an earlier Offshoot stored could not be brought up to date")?;
        }
        git_folder::connect(&workspace.worktree, workspace.record.starts.keys())?;
        Ok(workspace)
    }

    /// Formats 1 and 2 used git's linked worktrees.
    fn upgrade(&mut self) -> Result<()> {
        if self.record.format == FORMAT {
            return Ok(());
        }
        git_folder::adopt_linked(&self.worktree, &self.record.branch)?;
        let user = self.user().clone();
        for set in &mut self.record.history {
            let reachable = set.pairs.iter().filter(|(path, _)| user.at(path).is_checkout());
            let tree = |(path, pair): (&std::path::PathBuf, &crate::model::Pair)| {
                Ok((path.clone(), trees::tree_id(&user.at(path), &pair.tip)?))
            };
            set.trees = reachable.map(tree).collect::<Result<_>>()?;
        }
        let mut generated = store::workspace::generated_in_format_2(&self.agent.folder)?;
        // A file that was deleted has the earliest time.
        let written_at = |path: &std::path::Path| match disk::look(&self.worktree.path.join(path)).ok()? {
            Some(found) => found.modified().ok(),
            None => Some(SystemTime::UNIX_EPOCH),
        };
        generated.retain(|path, at| written_at(path) == Some(*at));
        self.record.format = FORMAT;
        if self.worktree.exists() && !generated.is_empty() {
            absorb::into_start(self, |path| generated.contains_key(path))?;
            capture::update(self)?;
        }
        self.save()
    }
}

/// Whether the agent's repository is gone from its place, and `here` is that repository.
pub fn has_moved_to(agent: &Agent, here: &Git) -> Result<bool> {
    let Some(plan) = &agent.spec.worktree else { return Ok(false) };
    let has_refs = |git: &Git| Store::of(git).has_refs_of(&agent.id);
    let old = Git::of_checkout(&plan.repository, &here.job);
    // A new clone may have taken the old place.
    let is_in_place: Result<bool> = if old.is_checkout() { has_refs(&old) } else { Ok(false) };
    Ok(old.folder != here.folder
        && !is_in_place?
        && (has_refs(here)? || here.commit_of(&format!("refs/heads/{}", plan.branch))?.is_some()))
}
