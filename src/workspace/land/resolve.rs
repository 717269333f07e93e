//! Brings the user's present files, or the branch that a landing was for, into the worktree, so that the agent can settle
//! a conflict or a failure there. It needs no git command for that: the conflicts are markers, and no merge is open.

use super::join::{self, Allowed};
use super::{candidate, earlier, others};
use crate::change::ledger::Event;
use crate::model::{
    Agent, ByRepository, ChangeSet, CommitId, Commits, Landing, Obstacle, Pair, Preview, Target, TreeId,
};
use crate::os::job::Job;
use crate::os::wall_clock;
use crate::workspace::git::checkout::Snapshot;
use crate::workspace::git::merge::{self, Merged};
use crate::workspace::git::trees::{self, Delta};
use crate::workspace::git::{Git, TOP, checkout};
use crate::workspace::sight::Sight;
use crate::workspace::stack::{self, First, Foundation};
use crate::workspace::{Workspace, capture, disk, neighbours, open, piece};
use anyhow::{Context, Result, bail, ensure};
use std::collections::HashSet;
use std::path::Path;

pub fn resolve(agent: &Agent, job: &Job) -> Result<Landing> {
    let mut workspace = Workspace::load(agent, job)?;
    capture::update(&mut workspace)?;
    let sight = Sight::of(workspace.user());
    sight.confirm(&mut workspace)?;
    let ledger = &workspace.record.ledger;
    if ledger.current_set().is_none() {
        return Ok(Landing::NoChanges);
    }
    if ledger.has_landed() {
        return Ok(Landing::AlreadyApplied);
    }
    let Misfit { obstacle, target, commit } = match find_misfit(&workspace, &sight)? {
        Some(misfit) if misfit.obstacle.can_be_resolved() => misfit,
        Some(misfit) => return Ok(Landing::Held(misfit.obstacle)),
        None => return Ok(Landing::NoConflict),
    };
    if ledger.is_discarded() {
        ensure!(!workspace.worktree.exists(), "It has a newer worktree than these changes. Discard that first");
        workspace.record.ledger.apply(Event::Revived { at: wall_clock() });
    }
    workspace.save()?;
    if !matches!(obstacle, Obstacle::Conflicts(_) | Obstacle::FailsTogether { .. } | Obstacle::Outdated(_)) {
        return Ok(Landing::Resolving { obstacle, conflicts: Vec::new(), others: Vec::new() });
    }
    let others = others::behind(&workspace, &obstacle, &target)?;
    open::open(&mut workspace)?;
    let onto = match commit.filter(|_| !matches!(obstacle, Obstacle::Outdated(_))) {
        Some(commit) => Snapshot::of_commit(workspace.user(), &commit)?,
        None => build_on_the_present(&mut workspace, &sight)?,
    };
    plan_merge(&mut workspace, &onto, &sight)?;
    let conflicts = workspace.record.conflicts.clone();
    // This writes the merge, and captures it. A worktree that is not set up yet may be made again before the agent runs.
    capture::read_worktree(&mut workspace)?;
    workspace.record.is_uncaptured = false;
    workspace.record.repair_start = workspace.record.ledger.history().len().checked_sub(1);
    workspace.save()?;
    Ok(Landing::Resolving { obstacle: obstacle.on(&target), conflicts, others })
}

/// An obstacle, and what the changes meet it on.
struct Misfit {
    obstacle: Obstacle,
    target: Target,
    /// None for the user's files.
    commit: Option<CommitId>,
}

/// A branch may have what the user's files lack, so the changes must fit that. A commit must fit both HEAD and the files.
fn find_misfit(workspace: &Workspace, sight: &Sight) -> Result<Option<Misfit>> {
    let target = workspace.record.ledger.hold().map(|hold| hold.target.clone()).unwrap_or_default();
    let in_files = obstacle_in_files(workspace, sight)?;
    let in_files = in_files.map(|obstacle| Misfit { obstacle, target: Target::Files, commit: None });
    let branch_tip = match &target {
        Target::Files => return Ok(in_files),
        Target::Commit => None,
        Target::Branch(name) => workspace.user().commit_of(&format!("refs/heads/{name}"))?,
    };
    let files_come_first = |misfit: &Misfit| branch_tip.is_none() || matches!(misfit.obstacle, Obstacle::Unfinished(_));
    if in_files.as_ref().is_some_and(files_come_first) {
        return Ok(in_files);
    }
    let Some(commit) = branch_tip.or(sight.head()?.cloned()) else { return Ok(None) };
    Ok(match obstacle_in_commit(workspace, &commit, sight)? {
        Some(obstacle) => Some(Misfit { obstacle, target, commit: Some(commit) }),
        None => in_files.filter(|misfit| misfit.obstacle.can_be_resolved()),
    })
}

fn obstacle_in_files(workspace: &Workspace, sight: &Sight) -> Result<Option<Obstacle>> {
    // Whoever asks for a resolve wants the agent to see code that could only be joined.
    let in_merge = match candidate::preview_with(workspace, Allowed::PROSE) {
        Preview::Blocked(obstacle @ Obstacle::Unfinished(_)) => return Ok(Some(obstacle)),
        Preview::Blocked(obstacle) => Some(obstacle),
        Preview::Clean => conflict_with(workspace, sight.files()?, sight)?,
        Preview::Unknown { error } => bail!(error),
    };
    Ok(most_telling(workspace, stack::first_of(workspace, sight.files()?, sight)?, in_merge))
}

fn obstacle_in_commit(workspace: &Workspace, commit: &CommitId, sight: &Sight) -> Result<Option<Obstacle>> {
    let files = Snapshot::of_commit(workspace.user(), commit)?.commits;
    let in_merge = conflict_with(workspace, &files, sight)?;
    Ok(most_telling(workspace, stack::first_of(workspace, &files, sight)?, in_merge))
}

fn conflict_with(workspace: &Workspace, files: &Commits, sight: &Sight) -> Result<Option<Obstacle>> {
    let user = workspace.user();
    let waiting = piece::waiting(user, &workspace.record.ledger)?;
    Ok(match earlier::with_branch_commits(workspace, waiting, &files[Path::new(TOP)], sight)? {
        Ok(pairs) => candidate::joined(user, files, &pairs, Allowed::PROSE)?.err(),
        Err(conflicts) => Some(Obstacle::Conflicts(conflicts)),
    })
}

fn most_telling(workspace: &Workspace, first: First, in_merge: Option<Obstacle>) -> Option<Obstacle> {
    let held = workspace.record.ledger.hold().map(|hold| hold.obstacle.clone());
    let held = held.filter(|held| held.can_be_resolved() && !held.shows_in_git());
    // A join that has failed the check is held as that failure, which says more than its conflict.
    let is_failed_join =
        matches!((&held, &in_merge), (Some(Obstacle::FailsTogether { .. }), Some(Obstacle::Conflicts(_))));
    first.obstacle().or(in_merge.filter(|_| !is_failed_join)).or(held)
}

/// Returns the user's files, or the present changes of the agent that this one builds on. It does not save.
fn build_on_the_present(workspace: &mut Workspace, sight: &Sight) -> Result<Snapshot> {
    let address = workspace.plan.on_top_of.as_ref().filter(|_| workspace.record.built_on.is_some());
    let first = address.map(|address| neighbours::at(workspace, address)).transpose()?.flatten();
    let foundation = first.map(|first| Foundation::unless_landed(&first, sight)).transpose()?.flatten();
    let onto = match &foundation {
        Some(foundation) => foundation.start.clone(),
        None => candidate::users_files(workspace.user())?,
    };
    workspace.build_on(foundation.map(|foundation| (foundation.trees, foundation.pairs)))?;
    Ok(onto)
}

/// Makes every commit of the merge, and stores all that follows from it in one step. Only then is a file written, by
/// `capture/incoming.rs`. So a failure at any point leaves either the old work or the new, and never a mix.
fn plan_merge(workspace: &mut Workspace, onto: &Snapshot, sight: &Sight) -> Result<()> {
    let set = workspace.record.ledger.waiting().context("It has no changes")?.clone();
    let combined = earlier::with_branch_commits(workspace, set.pairs.clone(), onto.top(), sight)?;
    merge_each_repository(workspace, &set, combined.as_ref().unwrap_or(&set.pairs), &onto.commits)?;
    let started_on = checkout::branch_of(workspace.user())?;
    let record = &mut workspace.record;
    record.holds_uncommitted |= onto.holds_uncommitted;
    record.set_up_writes = ByRepository::new();
    record.started_at = wall_clock();
    record.started_on = started_on;
    workspace.save()
}

/// `pairs` are those of `set`, with any earlier work that has to land together with it.
fn merge_each_repository(
    workspace: &mut Workspace,
    set: &ChangeSet,
    pairs: &ByRepository<Pair>,
    onto: &Commits,
) -> Result<()> {
    for (path, present) in onto {
        let Some(head) = set.heads.get(path) else { continue };
        let git = workspace.worktree.git_at(path);
        let unchanged = Pair { base: head.clone(), tip: head.clone() };
        let pair = pairs.get(path).unwrap_or(&unchanged);
        let mut merged = merge::merge(&git, pair, present)?;
        join::settle(&git, path, pair, present, &mut merged, Allowed::PROSE)?;
        // Earlier work is part of the change from here on, so a landing must not find its commit in the history.
        let own = if pairs.get(path) == set.pairs.get(path) { head } else { &pair.tip };
        let start = trees::commit(&git, &trees::tree_of(present), &[own, present], "Bring in the user's files")?;
        let files = with_own_unmergeable(&git, &merged, present)?;
        let written = trees::commit(&git, &files, &[&start], "The merge, as the agent gets it")?;
        workspace.keep(path, &[&start, &written])?;
        let record = &mut workspace.record;
        record.conflicts.extend(merged.conflicts.iter().map(|file| disk::label(path, file)));
        record.incoming.insert(path.clone(), Pair { base: head.clone(), tip: written });
        record.starts.insert(path.clone(), start);
    }
    Ok(())
}

/// Of a file that git cannot merge, such as an image, the merge has only the user's version. This puts the agent's in
/// its place, so that its work stays in its files.
fn with_own_unmergeable(git: &Git, merged: &Merged, users: &str) -> Result<TreeId> {
    let changed = trees::deltas(git, users, &merged.tree)?.into_iter().filter(Delta::changes_content);
    let has_markers: HashSet<_> = changed.map(|delta| delta.path).collect();
    let unmerged = merged.conflicts.iter().filter(|path| !has_markers.contains(*path));
    let own = unmerged.filter_map(|path| Some((path.as_path(), merged.contested.get(path)?)));
    let entries: Vec<_> =
        own.filter(|(_, own)| own.mode != trees::SUBMODULE).map(|(path, own)| (path, Some(own))).collect();
    trees::edit(git, &merged.tree, &entries)
}
