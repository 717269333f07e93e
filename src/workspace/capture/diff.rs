//! An agent's changes as a patch. It changes nothing, so it also serves while the agent works.

use super::{store, survey};
use crate::model::{Agent, ChangeSet, FORMAT, Stage};
use crate::os::job::Job;
use crate::workspace::Workspace;
use crate::workspace::git::Git;
use anyhow::{Result, ensure};
use std::io::Write;
use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
pub enum DiffStyle {
    /// To be read: binary files are only named.
    Text,
    /// For `git apply`.
    Binary,
}

/// An agent's changes as they are now, whether or not they have been captured.
pub struct Present {
    pub workspace: Workspace,
    pub set: ChangeSet,
    /// Whether only the worktree's git folders have its commits.
    is_in_worktree: bool,
}

impl Present {
    pub fn of(agent: &Agent, job: &Job) -> Result<Option<Present>> {
        let is_older = Workspace::read(agent, job)?.record.format < FORMAT;
        ensure!(
            !(is_older && agent.is_active()),
            "An earlier Offshoot is running {}. Try again when it has ended",
            agent.name
        );
        let workspace = Workspace::load(agent, job)?;
        let (record, is_in_worktree) = (&workspace.record, workspace.worktree.exists());
        let found = match record.stage {
            _ if !is_in_worktree => store::from_branch(&workspace)?,
            // What a check is writing is none of the agent's.
            Stage::Ready(_) if record.before_check.is_none() => Some(survey::survey(&workspace)?.set),
            _ => None,
        };
        let (set, is_in_worktree) = match (found, record.current_set()) {
            (Some(found), _) if !found.is_empty() => (found, is_in_worktree),
            (Some(_), Some(stored)) if record.waiting().is_none() => (stored.clone(), false),
            (None, Some(stored)) => (stored.clone(), false),
            _ => return Ok(None),
        };
        Ok(Some(Present { workspace, set, is_in_worktree }))
    }

    /// Git where the commits of the repository at `path` are.
    pub fn git_at(&self, path: &Path) -> Result<Git> {
        let git =
            if self.is_in_worktree { self.workspace.worktree.git_at(path) } else { self.workspace.user().at(path) };
        ensure!(git.is_checkout(), "The submodule {} is not checked out. Check it out again", path.display());
        Ok(git)
    }

    /// Writes at most `limit` bytes.
    pub fn write_patch(&self, style: DiffStyle, limit: u64, output: &mut impl Write) -> Result<()> {
        let mut room = limit;
        for (path, pair) in &self.set.pairs {
            let prefix = if path.as_os_str().is_empty() { String::new() } else { format!("{}/", path.display()) };
            let git = self.git_at(path)?;
            let form = if style == DiffStyle::Text { "--no-color" } else { "--binary" };
            let call = git.call(&["diff-tree", "--patch", "--find-renames", form]);
            let call = call.args([format!("--src-prefix=a/{prefix}"), format!("--dst-prefix=b/{prefix}")]);
            room -= call.args([&pair.base, &pair.tip]).copy_to(output, room)?;
            if room == 0 {
                break;
            }
        }
        Ok(())
    }
}
