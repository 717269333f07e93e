//! A check in the agent's own worktree. The work is captured before it runs, and the verdict is for those files.

use super::{restore, store, test_files};
use crate::model::{ByRepository, Check, Commits, TreeVerdict};
use crate::workspace::Workspace;
use crate::workspace::git::checkout;
use crate::workspace::git::trees::Delta;
use anyhow::Result;
use std::collections::HashSet;

/// The files that a check judges.
#[derive(Clone, Default, PartialEq)]
pub struct Work {
    pub trees: ByRepository<String>,
    pub files: Commits,
}

fn work(workspace: &Workspace) -> Work {
    match workspace.record.waiting() {
        Some(set) => Work { trees: set.trees.clone(), files: set.after() },
        None => Work { trees: ByRepository::new(), files: workspace.record.starts.clone() },
    }
}

pub fn begin(workspace: &mut Workspace) -> Result<Work> {
    // The agent has finished, so what it has left without markers is settled.
    workspace.record.resolving = None;
    store::update(workspace)?;
    restore::before_check(workspace)?;
    Ok(work(workspace))
}

/// For a check that was stopped, or lost its supervisor.
pub fn take_back(workspace: &mut Workspace) -> Result<()> {
    restore::after_check(workspace, |_| false)
}

/// Stores the verdict, and returns the work as it is now: a formatter's edits to the agent's own files stay.
pub fn end(workspace: &mut Workspace, check: &mut Check) -> Result<Work> {
    let own: HashSet<_> = workspace.record.waiting().iter().flat_map(|set| set.paths()).cloned().collect();
    let judged = work(workspace);
    let is_formatted = |delta: &Delta| delta.old.is_some() && delta.new.is_some() && own.contains(&delta.path);
    restore::after_check(workspace, is_formatted)?;
    add_verdict(workspace, check)?;
    store::update(workspace)?;
    let now = work(workspace);
    if now.trees != judged.trees {
        workspace.record.verdicts.push(TreeVerdict { trees: now.trees.clone(), check: check.clone() });
    }
    // The agent may go on.
    workspace.record.is_uncaptured = true;
    workspace.save().map(|()| now)
}

/// On the current change set. A pass names the tests that were changed since the check first failed. It does not save.
pub fn add_verdict(workspace: &mut Workspace, check: &mut Check) -> Result<()> {
    let record = &workspace.record;
    let Some(green) = record.current_set() else { return Ok(()) };
    let since_landing = record.applied.as_ref().and_then(|applied| applied.set).map_or(0, |set| set + 1);
    let earlier = record.history.iter().skip(since_landing);
    let red = earlier.into_iter().find(|set| record.verdict_on(set).is_some_and(|verdict| !verdict.passed));
    if let Some(red) = red.filter(|_| check.passed) {
        let changed = checkout::differences(workspace.user(), &red.after(), &green.after())?;
        check.changed_tests = test_files::existing_among(workspace.user(), changed, red, green)?;
    }
    let trees = green.trees.clone();
    workspace.record.verdicts.retain(|verdict| verdict.trees != trees);
    workspace.record.verdicts.push(TreeVerdict { trees, check: check.clone() });
    if let Some(current) = &mut workspace.record.current {
        current.held = None;
    }
    Ok(())
}
