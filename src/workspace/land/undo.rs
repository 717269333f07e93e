//! Takes an agent's last apply back, and keeps what the user has done since.

use super::candidate::{self, Candidate};
use super::staging::Direction;
use super::{commit, files};
use crate::model::{Agent, ByRepository, ChangesState, LandedCommit, Landing, Obstacle, Pair};
use crate::os::job::Job;
use crate::os::wall_clock;
use crate::workspace::git::checkout::{self, Snapshot};
use crate::workspace::git::{Git, TOP, trees};
use crate::workspace::journal::{self, branch_move::BranchMove};
use crate::workspace::{Workspace, branch, outlook};
use anyhow::{Result, bail, ensure};
use std::path::Path;

pub fn undo(agent: &Agent, job: &Job) -> Result<Landing> {
    let mut workspace = Workspace::load(agent, job)?;
    let Some(applied) = workspace.record.applied.take() else { return Ok(Landing::NothingToUndo) };
    if let Some(follower) = outlook::applied_follower(&workspace) {
        bail!("Nothing was taken back: the changes of {follower} are built on these. Take those back first");
    }
    let (user, mut pairs, mut moved) = (workspace.user().clone(), applied.files, None);
    if let Some(landed) = &applied.commit {
        match take_back(&user, landed)? {
            Ok(branch) => moved = Some(branch),
            Err(refusal) => return Ok(refusal),
        }
        // The files only have the commit while its branch is checked out.
        if moved.as_ref().is_some_and(|moved| moved.index.is_none()) {
            pairs.clear();
        } else if pairs.is_empty() {
            pairs.insert(TOP.into(), landed.pair.clone());
        }
    }
    let backwards: ByRepository<_> = pairs.iter().map(|(path, pair)| (path.clone(), pair.backwards())).collect();
    let written = match merge(&user, &backwards)? {
        Ok(written) => written,
        Err(obstacle) => return Ok(Landing::UndoBlocked(obstacle)),
    };
    let (record, mut head) = (&mut workspace.record, None);
    let is_latest = record.state() == Some(ChangesState::Applied);
    // They wait again, unless the agent has a worktree that no longer counts them as its changes.
    if is_latest && workspace.worktree.exists() {
        record.set_state(ChangesState::Discarded, wall_clock());
    } else if let Some(set) = record.current_set().filter(|_| is_latest).cloned() {
        record.set_state(ChangesState::Waiting, wall_clock());
        (record.starts, head) = (set.starts, set.heads.get(Path::new(TOP)).cloned());
    }
    record.round += 1;
    let (files, mut landing) = (written.changed_files(), [(workspace, written)]);
    if let Err(obstacle) = files::write(&mut landing, Direction::Undo, moved)? {
        return Ok(Landing::UndoBlocked(obstacle));
    }
    let [(mut workspace, _)] = landing;
    let shown = head.map(|head| branch::publish(&mut workspace, &head).and_then(|()| workspace.save()));
    let superseded = applied
        .commit
        .as_ref()
        .map(|landed| &landed.pair)
        .or(pairs.get(Path::new(TOP)))
        .filter(|_| !is_latest)
        .cloned();
    let branch_error = shown.and_then(Result::err).map(|error| format!("{error:#}"));
    Ok(Landing::Undone { files, commit: applied.commit, superseded, branch_error })
}

fn merge(user: &Git, backwards: &ByRepository<Pair>) -> Result<Result<Candidate, Obstacle>> {
    // An apply may have written files that git ignores or overlooks.
    let mut written = ByRepository::new();
    for (path, pair) in backwards.iter().filter(|(path, _)| user.at(path).is_checkout()) {
        let deltas = trees::deltas(&user.at(path), &pair.base, &pair.tip)?.into_iter();
        written.insert(path.clone(), deltas.map(|delta| delta.path).collect());
    }
    let now = journal::while_whole(user, || Snapshot::of_files(user, &written))?;
    candidate::merge(user, &now.commits, backwards, Direction::Undo)
}

/// A commit can go while it is the tip of its branch, and no remote has it.
fn take_back(user: &Git, landed: &LandedCommit) -> Result<Result<BranchMove, Landing>> {
    let LandedCommit { branch, pair, made_branch } = landed;
    let is_pushed = !user.bytes(&["for-each-ref", "--count=1", "--contains", &pair.tip, "refs/remotes"])?.is_empty();
    let current = checkout::branch_of(user)?.map_or("HEAD".into(), |name| format!("refs/heads/{name}"));
    if is_pushed || user.commit_of(branch)?.as_ref() != Some(&pair.tip) || branch == "HEAD" && current != "HEAD" {
        return Ok(Err(Landing::NeedsRevert(landed.clone())));
    }
    if let Some(operation) = checkout::open_operation(user)? {
        bail!("You have a `git {operation}` open. Finish or abort it first");
    }
    let (from, to) = (Some(pair.tip.clone()), Some(pair.base.clone()));
    let mut moved = BranchMove { branch: branch.clone(), from, to, is_undo: true, index: None };
    if *branch == current {
        match commit::index_change(user, &pair.backwards())? {
            Ok(index) => moved.index = Some(index),
            Err(obstacle) => return Ok(Err(Landing::UndoBlocked(obstacle))),
        }
    } else {
        let elsewhere = user.text(&["for-each-ref", "--format=%(worktreepath)", branch])?;
        ensure!(
            elsewhere.is_empty(),
            "Its commit's branch is checked out in {elsewhere}. Switch that to another first"
        );
        moved.to.take_if(|_| *made_branch);
    }
    Ok(Ok(moved))
}
