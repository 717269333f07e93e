//! What follows a landing. None of it takes the landing back.

use super::change::Change;
use super::push_line;
use super::target::WrittenChange;
use crate::change::ledger::Part;
use crate::model::{AgentId, ChangeSet, Landing, LandingNote, Proof, Target};
use crate::workspace::git::{Git, TOP, checkout, snapshot};
use crate::workspace::remove::{self, OtherCommits};
use crate::workspace::worktree::trash::Uncaptured;
use crate::workspace::{Workspace, capture};
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, mpsc};

/// Windows limits the length of a command.
const BRANCHES_IN_A_CALL: usize = 100;

/// Does `work` for each item, a few at a time.
pub fn in_parallel<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(items.len());
    if threads < 2 {
        return items.into_iter().map(work).collect();
    }
    let items = Mutex::new(items.into_iter().enumerate());
    let (sender, results) = mpsc::channel();
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while let Some((at, item)) = items.lock().ok().and_then(|mut items| items.next()) {
                    sender.send((at, work(item))).ok();
                }
            });
        }
    });
    results.try_iter().collect::<BTreeMap<_, _>>().into_values().collect()
}

struct Finished {
    workspace: Workspace,
    /// Whether its branch can go.
    is_spent: bool,
    part: Part,
    files: Vec<std::path::PathBuf>,
    notes: Vec<LandingNote>,
}

/// Removes worktrees, runs the `post-commit` hook, and says what came of each change.
pub fn finish(
    changes: &mut [Change],
    landed: Vec<WrittenChange>,
    user: &Git,
    target: &Target,
    may_be_edited: bool,
) -> Vec<(AgentId, Landing)> {
    let steady = user.uncancellable();
    let branch = checkout::branch_of(&steady).unwrap_or_default();
    let operation = checkout::open_operation(&steady).unwrap_or_default().filter(|_| *target == Target::Files);
    let work = Vec::from_iter(landed.into_iter().map(|one| (changes[one.index].uncaptured.take(), one)));
    let changes = &*changes;
    let mut finished = in_parallel(work, |(uncaptured, mut landed)| {
        let change = &changes[landed.index];
        let record = &change.workspace.record;
        let mut notes = Vec::from_iter(operation.map(|name| LandingNote::DuringOperation(name.into())));
        if operation.is_none() && record.started_at > 0 && record.started_on != branch {
            notes.push(LandingNote::OtherBranch { started_on: record.started_on.clone(), now_on: branch.clone() });
        }
        landed.workspace.worktree.user = steady.clone();
        finish_one(change, landed, uncaptured, notes, may_be_edited)
    });
    delete_spent_branches(&mut finished);
    if let (Target::Branch(name), Some(last)) = (target, finished.last_mut()) {
        match push_line::for_branch(&steady, name) {
            Ok(command) => last.notes.extend(command.map(LandingNote::Push)),
            Err(error) => tracing::warn!(%error, "the remotes could not be read"),
        }
    }
    let conclude = |Finished { workspace, part, files, mut notes, .. }| {
        if part.commit.is_some() && *target == Target::Commit {
            notes.extend(run_post_commit(user).map(|output| LandingNote::PostCommitFailed { output }));
        }
        (workspace.agent.id, Landing::Applied { files, commit: part.commit, proof: part.proof, notes })
    };
    finished.into_iter().map(conclude).collect()
}

fn finish_one(
    change: &Change,
    WrittenChange { mut workspace, written, uncommitted, .. }: WrittenChange,
    uncaptured: Option<Uncaptured>,
    mut notes: Vec<LandingNote>,
    may_be_edited: bool,
) -> Finished {
    let ledger = &workspace.record.ledger;
    let part = ledger.parts().next_back().map(|(_, part)| part.clone()).unwrap_or_default();
    let files = match (&part.commit, ledger.current_set()) {
        (Some(_), Some(set)) => Vec::from_iter(set.with_old_names(&(&part.paths & &set.file_paths()))),
        _ => written.changed_files(),
    };
    let left_out = Vec::from_iter(ledger.left_out());
    let waiting = Vec::from_iter(ledger.waiting_paths());
    let is_pass = matches!(part.proof, Proof::Passed { .. });
    notes.extend((is_pass && !uncommitted.is_empty()).then_some(LandingNote::NotCovered(uncommitted)));
    notes.extend((!part.joins.is_empty()).then(|| LandingNote::Joined(part.joins.clone())));
    notes.extend(install_note(&workspace.worktree.user, &part, &written.changed_files()));
    notes.extend((!left_out.is_empty()).then_some(LandingNote::LeftOut(left_out)));
    notes.extend((!waiting.is_empty()).then_some(LandingNote::StillWaiting(waiting)));
    notes.extend((!change.set.side_work.is_empty()).then(|| LandingNote::SideWork(change.set.side_work.clone())));

    let mut is_spent = false;
    // A worktree that was made after these changes is none of theirs.
    if change.workspace.record.ledger.waiting().is_some() {
        match reason_to_stay(&mut workspace, &change.set, may_be_edited) {
            Some(reason) => notes.push(reason),
            None => {
                let removal = remove::all_but_branch(&workspace, uncaptured, OtherCommits::KeepTheBranch);
                notes.extend(removal.0);
                is_spent = removal.1;
            }
        }
    }
    Finished { workspace, is_spent, part, files, notes }
}

/// A check installs dependencies in a place of its own. In the checkout, where `files` were written, the user has to.
fn install_note(user: &Git, part: &Part, files: &[std::path::PathBuf]) -> Option<LandingNote> {
    let pair = part.files.get(Path::new(TOP))?;
    let versions = |file: &Path| {
        // A file that is new, or lies in a submodule, has no version to read, and counts as changed.
        let read = |commit| user.text(&["cat-file", "blob", &format!("{commit}:{}", file.display())]);
        [&pair.base, &pair.tip].map(|commit| read(commit).unwrap_or_default())
    };
    crate::environment::install_line(&user.folder, files, versions).map(LandingNote::NeedsInstall)
}

fn reason_to_stay(workspace: &mut Workspace, landed: &ChangeSet, may_be_edited: bool) -> Option<LandingNote> {
    if !landed.stranded.is_empty() {
        return Some(LandingNote::Stranded(landed.stranded.clone()));
    }
    if !may_be_edited || !workspace.worktree.exists() {
        return None;
    }
    match capture_late_edits(workspace, landed) {
        Ok(is_edited) => is_edited.then_some(LandingNote::EditedMeanwhile),
        Err(error) => Some(LandingNote::NotRemoved { error: format!("{error:#}") }),
    }
}

/// Returns whether there were any.
fn capture_late_edits(workspace: &mut Workspace, landed: &ChangeSet) -> Result<bool> {
    let status = snapshot::status(&workspace.worktree.git())?;
    if !status.is_dirty && status.head.as_ref() == landed.heads.get(Path::new(TOP)) {
        return Ok(false);
    }
    capture::update(workspace)?;
    Ok(workspace.record.ledger.waiting().is_some_and(|set| !set.files.is_empty() && set.trees != landed.trees))
}

fn delete_spent_branches(finished: &mut [Finished]) {
    let mut spent = Vec::from_iter(finished.iter_mut().filter(|one| one.is_spent));
    for some in spent.chunks_mut(BRANCHES_IN_A_CALL) {
        let failures = remove::spent_branches(&Vec::from_iter(some.iter().map(|one| &one.workspace)));
        some.iter_mut().zip(failures).for_each(|(one, failure)| one.notes.extend(failure));
    }
}

/// Returns how it failed.
fn run_post_commit(user: &Git) -> Option<String> {
    let run = || {
        let settings = user.settings()?;
        if !settings.has_hook("post-commit") {
            return Ok(None);
        }
        user.run_hook_with(&settings, "post-commit", &[], &super::commit::author_variables(user)?)
    };
    run().unwrap_or_else(|error: anyhow::Error| Some(format!("{error:#}")))
}
