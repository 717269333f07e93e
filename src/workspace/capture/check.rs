//! A check in the agent's own worktree. The work is captured before it runs, and the verdict is for those files.

use super::{restore, store, test_files};
use crate::model::{ByRepository, ChangeSet, Check, Commits, Stage, TreeId, TreeVerdict};
use crate::workspace::git::trees::Delta;
use crate::workspace::git::{Git, checkout};
use crate::workspace::worktree::output;
use crate::workspace::{Workspace, disk};
use anyhow::Result;
use std::path::{Path, PathBuf};

/// The files that a check judges.
#[derive(Clone, Default, PartialEq)]
pub struct Work {
    pub trees: ByRepository<TreeId>,
    pub files: Commits,
}

fn work(workspace: &Workspace) -> Work {
    match workspace.record.waiting() {
        Some(set) => Work { trees: set.trees.clone(), files: set.after() },
        None => Work { trees: ByRepository::new(), files: workspace.record.starts.clone() },
    }
}

/// What came of a check in the worktree.
pub struct Judged {
    pub check: Check,
    pub work: Work,
    /// Whether it passed on these files alone, and not perhaps on ignored ones that the agent wrote.
    pub holds_anywhere: bool,
}

/// Stores the verdict. A formatter's edits to the agent's own files stay, and a pass is then tried again on those.
pub fn run(workspace: &mut Workspace, mut run_check: impl FnMut() -> Result<Check>) -> Result<Judged> {
    // The agent has finished, so what it has left without markers is settled.
    workspace.record.resolving = None;
    let ignored = store::update(workspace)?;
    let since = if let Stage::Ready(since) = workspace.record.stage { since } else { 0 };
    let whole = |path: &PathBuf| workspace.worktree.path.join(path).components().collect::<PathBuf>();
    let is_swayed =
        ignored.iter().any(|path| output::may_sway_a_check(&whole(path), since, &workspace.record.check_times));
    let (judged, user) = (work(workspace), workspace.user().clone());
    let set = workspace.record.waiting().cloned().unwrap_or_default();
    restore::before_check(workspace)?;
    let mut check = run_check()?;
    restore::after_check(workspace, |path, delta| is_formatted(&user, &set, path, delta))?;
    store::update(workspace)?;
    if check.passed && work(workspace).trees != judged.trees {
        restore::before_check(workspace)?;
        check = run_check()?;
        take_back(workspace)?;
    }
    add_verdict(workspace, &mut check)?;
    // The agent may go on.
    workspace.record.is_uncaptured = true;
    workspace.save()?;
    Ok(Judged { holds_anywhere: check.is_plain_pass() && !is_swayed, check, work: work(workspace) })
}

/// Whether the check has edited one of the agent's own files, and not just made it what it was without the agent.
fn is_formatted(user: &Git, set: &ChangeSet, repository: &Path, delta: &Delta) -> Result<bool> {
    let (Some(_), Some(new), Some(pair)) = (&delta.old, &delta.new, set.pairs.get(repository)) else {
        return Ok(false);
    };
    let (git, label) = (user.at(repository), disk::label(repository, &delta.path));
    let earlier = git.call(&["--literal-pathspecs", "ls-tree", "--object-only", &pair.base, "--"]).args([&delta.path]);
    Ok(set.paths().any(|own| *own == label) && earlier.text()? != new.id)
}

/// For a check that was stopped, or lost its supervisor.
pub fn take_back(workspace: &mut Workspace) -> Result<()> {
    restore::after_check(workspace, |_, _| Ok(false))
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
    } else if check.passed {
        // The agent may have seen the failure by itself.
        check.changed_tests = test_files::only_cut(green);
    }
    let trees = green.trees.clone();
    workspace.record.verdicts.retain(|verdict| verdict.trees != trees);
    workspace.record.verdicts.push(TreeVerdict { trees, check: check.clone() });
    if let Some(current) = &mut workspace.record.current {
        current.held = None;
    }
    Ok(())
}
