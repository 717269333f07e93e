//! Reads an agent's workspace, and brings one that an earlier release stored up to date.

use super::capture::{self, absorb};
use super::git::store::Store;
use super::git::{Git, snapshot, trees};
use super::worktree::trash::Uncaptured;
use super::worktree::{Worktree, git_folder};
use super::{Workspace, disk, journal, remove};
use crate::change::record::WorkspaceRecord;
use crate::confine::Scope;
use crate::model::{Agent, FORMAT, Millis, Pair};
use crate::os::job::Job;
use crate::os::wall_clock;
use crate::store;
use crate::store::workspace::StoredWorkspace;
use crate::wording::landing;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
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
            scope: Scope::wanted(&agent.spec, &agent.worktree_path()),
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

    fn upgrade(&mut self) -> Result<()> {
        let StoredWorkspace::Earlier(mut earlier) = store::workspace::read_as_stored(&self.agent, &self.plan)? else {
            return Ok(());
        };
        // Formats 1 and 2 used git's linked worktrees, and stored no trees.
        if self.record.format < 3 {
            git_folder::adopt_linked(&self.worktree, &self.record.branch)?;
            for set in &mut earlier.history {
                let reachable = set.pairs.iter().filter(|(path, _)| self.user().at(path).is_checkout());
                let tree = |(path, pair): (&PathBuf, &Pair)| {
                    Ok((path.clone(), trees::tree_id(&self.user().at(path), &pair.tip)?))
                };
                set.trees = reachable.map(tree).collect::<Result<_>>()?;
            }
        }
        let generated = std::mem::take(&mut earlier.generated);
        let unfinished_check = earlier.unfinished_check();
        self.record = WorkspaceRecord { format: FORMAT, ..earlier.into_record(&self.agent) };
        if self.worktree.exists() {
            self.absorb_generated(generated)?;
            unfinished_check.into_iter().try_for_each(|began| self.remove_half_checked_worktree(began))?;
        }
        self.save()?;
        *self = Workspace::read(&self.agent, &self.user().job)?;
        Ok(())
    }

    /// Format 2 left what a set-up or check wrote in the worktree. What has not been edited since is none of the work.
    fn absorb_generated(&mut self, mut generated: BTreeMap<PathBuf, SystemTime>) -> Result<()> {
        // A file that was deleted has the earliest time.
        let written_at = |path: &Path| match disk::look(&self.worktree.path.join(path)).ok()? {
            Some(found) => found.modified().ok(),
            None => Some(SystemTime::UNIX_EPOCH),
        };
        generated.retain(|path, at| written_at(path) == Some(*at));
        if !generated.is_empty() {
            absorb::into_start(self, |path| generated.contains_key(path))?;
            capture::update(self)?;
        }
        Ok(())
    }

    /// Format 3 captured the work and then ran the check in the worktree, where a crash has left what that wrote. All
    /// that was written since the capture goes to the kept files, and the next run gets a new worktree.
    fn remove_half_checked_worktree(&mut self, began: Millis) -> Result<()> {
        git_folder::connect(&self.worktree, self.record.starts.keys())?;
        let ignored = snapshot::status(&self.worktree.git())?.ignored;
        let mut uncaptured = Uncaptured::of(&self.record, ignored, began);
        uncaptured.iter_mut().for_each(|files| files.teardown_times.push((began, wall_clock())));
        self.record.is_uncaptured = false;
        remove::worktree(self, uncaptured).map(drop)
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
