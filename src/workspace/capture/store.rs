//! Adds what was found to the agent's history, with all that it takes to land it later.

use super::survey::{self, Survey};
use super::{hidden, incoming};
use crate::change::ledger::Event;
use crate::model::{ChangeSet, CommitId, Stage};
use crate::os::wall_clock;
use crate::workspace::copies::Copies;
use crate::workspace::git::{Git, TOP, trees};
use crate::workspace::worktree::secrets;
use crate::workspace::worktree::trash::Uncaptured;
use crate::workspace::{Workspace, branch, disk};
use anyhow::Result;
use std::path::{Path, PathBuf};

/// Brings the history up to date with the worktree, or else with the branch: the user may have edited either since
/// the run. Returns what git ignores in the worktree.
pub fn update(workspace: &mut Workspace) -> Result<Vec<PathBuf>> {
    let (before, mut ignored) = (workspace.record.clone(), Vec::new());
    if !workspace.worktree.exists() {
        workspace.record.incoming.clear();
        rescue_commits(workspace)?;
        if let Some(set) = from_branch(workspace)? {
            let commits = set.pairs.get(Path::new(TOP)).into_iter().flat_map(|pair| [&pair.base, &pair.tip]);
            workspace.pin(Path::new(TOP), &commits.collect::<Vec<_>>())?;
            add(workspace, set);
        }
    } else if let Stage::Ready(_) = workspace.record.stage {
        ignored = read_worktree(workspace)?;
    }
    workspace.record.is_uncaptured = false;
    if workspace.record != before {
        workspace.save()?;
    }
    Ok(ignored)
}

/// An update after which the worktree may be removed.
pub fn before_removal(workspace: &mut Workspace) -> Result<Option<Uncaptured>> {
    let began = wall_clock();
    let ignored = update(workspace)?;
    Ok(Uncaptured::of(&workspace.record, ignored, began))
}

/// The part of `update` that also serves a worktree which is not set up yet. It does not save.
pub fn read_worktree(workspace: &mut Workspace) -> Result<Vec<PathBuf>> {
    incoming::complete(workspace)?;
    let began = wall_clock();
    if workspace.record.is_uncaptured {
        hidden::reveal(workspace)?;
    }
    let Survey { set, deltas, off_disk, movable, ignored, unmerged } = survey::survey(workspace)?;
    let is_new = !workspace.record.ledger.waiting().is_some_and(|known| is_same(known, &set));
    if is_new {
        for (path, deltas) in &deltas {
            secrets::check(&workspace.user().at(path), &workspace.worktree.git_at(path), deltas)?;
        }
        for (path, head) in &set.heads {
            let mut commits = vec![head];
            commits.extend(set.pairs.get(path).into_iter().flat_map(|pair| [&pair.base, &pair.tip]));
            commits.extend(set.side_work.iter().map(|work| &work.commit).filter(|_| path == Path::new(TOP)));
            if commits.len() > 1 || workspace.record.starts.get(path) != Some(head) {
                workspace.keep(path, &commits)?;
            }
        }
    }
    // Also for a change set that is known, since git sees neither most modes nor all line endings.
    for (path, delta) in deltas.iter().flat_map(|(path, deltas)| deltas.iter().map(move |delta| (path, delta))) {
        let file = workspace.worktree.path.join(path).join(&delta.path);
        let is_in_place = !off_disk.contains(path)
            && disk::blocked_parent(&workspace.worktree.path.join(path), &delta.path)?.is_none();
        // One that was written since git read it lands as git has it.
        if let Some(entry) = delta.new.as_ref().filter(|_| is_in_place && !disk::is_newer(&file, began, &[])) {
            Copies::of_work(workspace).add(&disk::label(path, &delta.path), entry, &file)?;
        }
    }
    let record = &mut workspace.record;
    if set.unfinished.is_some() {
        record.conflicts.extend(unmerged);
        record.conflicts.sort();
        record.conflicts.dedup();
    } else {
        record.conflicts.clear();
        record.resolving = None;
        for (path, old) in movable {
            let git = workspace.worktree.git_at(&path);
            git.bytes(&["update-ref", "-m", &survey::subject(workspace), "HEAD", &set.heads[&path], &old])?;
            git.reset_index()?;
        }
    }
    if is_new {
        if !set.is_empty() {
            publish(workspace, &workspace.worktree.git())?;
        }
        add(workspace, set);
    }
    Ok(ignored)
}

/// Unfinished work is not committed, so each reading of it makes other commits.
fn is_same(known: &ChangeSet, found: &ChangeSet) -> bool {
    let bases = |set: &ChangeSet| set.pairs.values().map(|pair| pair.base.clone()).collect::<Vec<_>>();
    (known.heads == found.heads || found.unfinished.is_some())
        && (&known.trees, bases(known), &known.starts) == (&found.trees, bases(found), &found.starts)
        && (&known.unfinished, &known.stranded, &known.side_work)
            == (&found.unfinished, &found.stranded, &found.side_work)
}

fn add(workspace: &mut Workspace, set: ChangeSet) {
    let set_up_writes = workspace.record.set_up_writes.clone();
    workspace.record.ledger.apply(Event::Captured(ChangeSet { set_up_writes, ..set }));
}

/// Shows the agent's own branch in the user's repository.
fn publish(workspace: &mut Workspace, own: &Git) -> Result<()> {
    let Some(tip) = own.commit_of(&format!("refs/heads/{}", workspace.worktree.branch))? else { return Ok(()) };
    if !workspace.has_pinned(&tip) {
        workspace.keep(Path::new(TOP), &[&tip])?;
    }
    branch::publish(workspace, &tip)
}

/// A worktree that was deleted during a run has left its commits in its git folder.
fn rescue_commits(workspace: &mut Workspace) -> Result<()> {
    let user = workspace.user();
    let own = Git::new(&user.folder, workspace.worktree.git().git_folder, &user.job);
    if workspace.record.is_uncaptured && own.is_checkout() { publish(workspace, &own) } else { Ok(()) }
}

/// The changes on the branch, if it has any that are not stored.
pub fn from_branch(workspace: &Workspace) -> Result<Option<ChangeSet>> {
    match branch::tip(workspace)? {
        Some(tip) if !branch::has_nothing_else(workspace, &tip)? && !would_displace_work(workspace, &tip)? => {
            survey::of_branch(workspace, &tip).map(Some)
        }
        _ => Ok(None),
    }
}

/// The branch stopped following the agent when the user committed to it, so it may lack the agent's later work.
fn would_displace_work(workspace: &Workspace, tip: &CommitId) -> Result<bool> {
    let record = &workspace.record;
    let unapplied = record.ledger.current_set().filter(|_| !record.ledger.has_landed());
    let Some(head) = unapplied.and_then(|set| set.heads.get(Path::new(TOP))) else { return Ok(false) };
    Ok(!branch::is_published(workspace, tip)? && !trees::is_ancestor(workspace.user(), head, tip)?)
}
