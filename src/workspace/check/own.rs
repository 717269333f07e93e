//! The verdict on an agent's own files: its change, on the files that it started from.

use super::checker::Checker;
use super::storage::Checked;
use super::{marks, replica};
use crate::change::ledger::{Event, Judgement, Paths};
use crate::model::{ChangeSet, Check, Commits, Staged, Trees};
use crate::workspace::git::trees;
use crate::workspace::{Workspace, capture, piece};
use anyhow::Result;
use std::fs;

pub use replica::written_and_ignored;

pub struct Judged {
    pub check: Check,
    /// More of the output than the check keeps.
    pub output: String,
    /// Those of the change set that was judged. They are empty if the agent has no changes.
    pub trees: Trees,
}

/// Why the agent's own files are checked.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// The agent has finished. All that its worktree has is judged, and an earlier pass holds.
    EndOfWork,
    /// The user has asked, and the caller has just captured the work. The change is judged as it would land, and the
    /// check always runs.
    Request,
}

/// Captures the work, judges it and stores the verdict. What the check rewrites becomes the next change set, and is
/// judged in its turn.
pub fn judge(workspace: &mut Workspace, checker: &mut Checker, occasion: Occasion) -> Result<Judged> {
    if occasion == Occasion::EndOfWork {
        capture::update(workspace)?;
    }
    let first = judge_once(workspace, checker, occasion)?;
    let mut judged = first.judged;
    if let Some(rewritten) = first.rewritten
        && adopt(workspace, &judged.trees, &first.staged.files, &rewritten)?
    {
        judged = judge_once(workspace, checker, occasion)?.judged;
    }
    workspace.save()?;
    Ok(judged)
}

struct Round {
    judged: Judged,
    staged: Staged,
    rewritten: Option<Commits>,
}

fn judge_once(workspace: &mut Workspace, checker: &mut Checker, occasion: Occasion) -> Result<Round> {
    let ledger = &workspace.record.ledger;
    let (set, left_out) = match occasion {
        Occasion::EndOfWork => (ledger.waiting(), Paths::new()),
        Occasion::Request => (ledger.current_set(), ledger.left_out()),
    };
    let set = set.cloned().unwrap_or_else(|| no_changes(workspace));
    let staged = piece::own_files(workspace.user(), &set, &left_out)?;
    checker.use_bytes_of([&*workspace].into_iter());
    let checked = match occasion {
        Occasion::EndOfWork => checker.verdict(&staged, &workspace.agent)?,
        Occasion::Request => checker.run(&staged, &workspace.agent)?,
    };
    let check = note(workspace, &set, left_out, &staged, &checked)?;
    let judged = Judged { check, output: checked.output, trees: set.trees };
    Ok(Round { judged, staged, rewritten: checked.rewritten })
}

fn no_changes(workspace: &Workspace) -> ChangeSet {
    let record = &workspace.record;
    ChangeSet { heads: record.starts.clone(), set_up_writes: record.set_up_writes.clone(), ..ChangeSet::default() }
}

/// Enters a verdict on `staged` in the ledger, which it does not save. Returns the check, with the marks of a pass.
pub fn note(
    workspace: &mut Workspace,
    set: &ChangeSet,
    left_out: Paths,
    staged: &Staged,
    checked: &Checked,
) -> Result<Check> {
    let mut check = checked.verdict.check();
    if set.files.is_empty() {
        return Ok(check);
    }
    let ledger = &workspace.record.ledger;
    if check.passed {
        check.changed_tests = marks::altered_judges(workspace.user(), &staged.pairs(), &check.command)?;
    } else if let Some(earlier) = ledger.judgement_on(&set.trees, &left_out) {
        check.passes_only_with.clone_from(&earlier.check.passes_only_with);
    }
    let subject = checked.verdict.subject().clone();
    let judgement = Judgement { trees: set.trees.clone(), left_out, subject, check: check.clone() };
    workspace.record.ledger.apply(Event::Judged(judgement));
    Ok(check)
}

/// Makes the rewrites part of the agent's work, unless that has been edited since it was judged. Returns whether the
/// work is another now.
fn adopt(workspace: &mut Workspace, judged: &Trees, files: &Commits, rewritten: &Commits) -> Result<bool> {
    capture::update(workspace)?;
    let is_as_judged =
        |workspace: &Workspace| workspace.record.ledger.waiting().is_some_and(|set| set.trees == *judged);
    if !workspace.worktree.exists() || !is_as_judged(workspace) {
        return Ok(false);
    }
    for (repository, commit) in rewritten {
        let git = workspace.worktree.git_at(repository);
        for delta in trees::deltas(&git, &files[repository], commit)? {
            let file = git.folder.join(&delta.path);
            // Git would forget a mode such as 600.
            let permissions = file.metadata()?.permissions();
            trees::check_out(&git, &git.folder, delta.new.iter().map(|entry| (&*delta.path, entry)))?;
            if delta.old.map(|old| old.mode) == delta.new.map(|new| new.mode) {
                fs::set_permissions(&file, permissions)?;
            }
        }
    }
    capture::update(workspace)?;
    Ok(!is_as_judged(workspace))
}

/// For a failure that stands: adds whether the change passes in its own worktree.
pub fn explain_failure(workspace: &Workspace, checker: &mut Checker, check: &mut Check) -> Result<()> {
    check.passes_only_with = replica::passes_only_with(workspace, checker)?;
    Ok(())
}

/// Has the ledger keep what has been added to a check since it was judged. It does not save.
pub fn amend(workspace: &mut Workspace, trees: &Trees, left_out: &Paths, check: &Check) {
    let ledger = &mut workspace.record.ledger;
    if let Some(judgement) = ledger.judgement_on(trees, left_out).filter(|one| one.check.passed == check.passed) {
        ledger.apply(Event::Judged(Judgement { check: check.clone(), ..judgement.clone() }));
    }
}

/// Whether the check fails on the files that the agent started from.
pub fn start_fails(workspace: &Workspace, checker: &mut Checker) -> Result<bool> {
    let set = workspace.record.ledger.waiting().cloned().unwrap_or_else(|| no_changes(workspace));
    let start = piece::own_files(workspace.user(), &set, &Paths::new())?.base;
    let staged = Staged { base: start.clone(), files: start };
    Ok(!checker.fresh_verdict(&staged, &workspace.agent)?.verdict.is_pass())
}
