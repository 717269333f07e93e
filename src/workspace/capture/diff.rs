//! An agent's changes as a patch, or as values. It changes nothing, so it also serves while the agent works.

use super::{patch, store, survey};
use crate::model::{Actor, Agent, ChangeSet, FORMAT, Pair, Stage};
use crate::os::job::Job;
use crate::protocol::DiffFile;
use crate::workspace::Workspace;
use crate::workspace::git::Git;
use anyhow::{Result, ensure};
use std::io::Write;
use std::path::{Path, PathBuf};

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
            Stage::Ready(_) if record.incoming.is_empty() => Some(survey::survey(&workspace)?.set),
            _ => None,
        };
        let (set, is_in_worktree) = match (found, record.ledger.current_set()) {
            (Some(found), _) if !found.is_empty() => (found, is_in_worktree),
            (Some(_), Some(stored)) if record.ledger.waiting().is_none() => (stored.clone(), false),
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

    /// Narrows its pairs to what the agent has done since the user's files were last merged into its own. False if that
    /// has never happened to these changes.
    pub fn narrow_to_repair(&mut self) -> bool {
        let record = &self.workspace.record;
        let merged = record.repair_start.and_then(|index| record.ledger.history().get(index)).cloned();
        merged.is_some_and(|merged| self.narrow_to(&merged))
    }

    /// Narrows its pairs to what has changed since the user's last message. False if it had no changes then, or works
    /// on other files by now: the difference would then show what is not the agent's.
    pub fn narrow_to_feedback(&mut self) -> bool {
        let Workspace { agent, record, .. } = &self.workspace;
        let Some(feedback) = agent.runs.iter().rposition(|run| run.by != Actor::Model) else { return false };
        let seen = record.ledger.history().iter().rfind(|set| set.run < feedback).cloned();
        seen.is_some_and(|seen| self.narrow_to(&seen))
    }

    fn narrow_to(&mut self, seen: &ChangeSet) -> bool {
        if seen.starts != self.set.starts {
            return false;
        }
        let (before, after) = (seen.after(), self.set.after());
        let pair = |path: &PathBuf| {
            Some((path.clone(), Pair { base: before.get(path)?.clone(), tip: after.get(path)?.clone() }))
        };
        let Some(pairs) = seen.pairs.keys().chain(self.set.pairs.keys()).map(pair).collect() else { return false };
        self.set.pairs = pairs;
        true
    }

    /// Writes at most `limit` bytes.
    pub fn write_patch(&self, style: DiffStyle, limit: u64, output: &mut impl Write) -> Result<()> {
        let form = if style == DiffStyle::Text { "--no-color" } else { "--binary" };
        let mut room = limit;
        for path in self.set.pairs.keys() {
            room -= self.compare(path, &["--patch", form], room, output)?;
        }
        Ok(())
    }

    /// With whether some of their lines are missing, since git had more than `limit` bytes to say.
    pub fn files(&self, limit: u64) -> Result<(Vec<DiffFile>, bool)> {
        let (mut files, mut room) = (Vec::new(), limit);
        for path in self.set.pairs.keys() {
            let mut output = Vec::new();
            room -= self.compare(path, &patch::FORMAT, room, &mut output)?;
            files.extend(patch::parse(&String::from_utf8_lossy(&output), &prefix_of(path)));
        }
        Ok((files, room == 0))
    }

    /// Returns how many bytes it wrote.
    fn compare(&self, path: &Path, format: &[&str], limit: u64, output: &mut impl Write) -> Result<u64> {
        if limit == 0 {
            return Ok(0);
        }
        let (git, pair, prefix) = (self.git_at(path)?, &self.set.pairs[path], prefix_of(path));
        let call = git.call(&["diff-tree", "-r", "--find-renames"]).args(format);
        let call = call.args([format!("--src-prefix=a/{prefix}"), format!("--dst-prefix=b/{prefix}")]);
        call.args([&pair.base, &pair.tip]).copy_to(output, limit)
    }
}

/// The files of one pair, with whether some of their lines are missing.
pub fn files_of(git: &Git, pair: &Pair, limit: u64) -> Result<(Vec<DiffFile>, bool)> {
    let mut output = Vec::new();
    let call = git.call(&["diff-tree", "-r", "--find-renames"]).args(patch::FORMAT);
    let size = call.args([&pair.base, &pair.tip]).copy_to(&mut output, limit)?;
    Ok((patch::parse(&String::from_utf8_lossy(&output), ""), size == limit))
}

fn prefix_of(repository: &Path) -> String {
    if repository.as_os_str().is_empty() { String::new() } else { format!("{}/", repository.display()) }
}
