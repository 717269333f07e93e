//! Brings the user's present files into the worktree, so that the agent can settle a conflict, or a failure, there.
//! It needs no git command for that: the conflicts are markers in its files, and no merge is open.

use super::join::{self, Allowed};
use super::{candidate, others};
use crate::change::ledger::Event;
use crate::model::{Agent, ByRepository, ChangeSet, Commits, Landing, Obstacle, Pair, Preview, TreeId};
use crate::os::job::Job;
use crate::os::wall_clock;
use crate::workspace::git::merge::{self, Merged};
use crate::workspace::git::trees::{self, Delta};
use crate::workspace::git::{Git, checkout};
use crate::workspace::sight::Sight;
use crate::workspace::stack::{self, First, Foundation};
use crate::workspace::{Workspace, capture, disk, neighbours, open};
use anyhow::{Context, Result, bail, ensure};
use std::collections::HashSet;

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
    let obstacle = match find_obstacle(&workspace, &sight)? {
        Some(obstacle) if obstacle.can_be_resolved() => obstacle,
        Some(obstacle) => return Ok(Landing::Held(obstacle)),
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
    let others = others::behind(&workspace, &obstacle)?;
    open::open(&mut workspace)?;
    plan_merge(&mut workspace, &sight)?;
    let conflicts = workspace.record.conflicts.clone();
    // This writes the merge, and captures it. A worktree that is not set up yet may be made again before the agent runs.
    capture::read_worktree(&mut workspace)?;
    workspace.record.is_uncaptured = false;
    workspace.record.repair_start = workspace.record.ledger.history().len().checked_sub(1);
    workspace.save()?;
    Ok(Landing::Resolving { obstacle, conflicts, others })
}

fn find_obstacle(workspace: &Workspace, sight: &Sight) -> Result<Option<Obstacle>> {
    // Whoever asks for a resolve wants the agent to see code that could only be joined.
    let in_files = match candidate::preview_with(workspace, Allowed::PROSE) {
        Preview::Blocked(obstacle @ Obstacle::Unfinished(_)) => return Ok(Some(obstacle)),
        Preview::Blocked(obstacle) => Some(obstacle),
        Preview::Clean => None,
        Preview::Unknown { error } => bail!(error),
    };
    let held = workspace.record.ledger.hold().map(|hold| hold.obstacle.clone());
    let held = held.filter(|held| held.can_be_resolved() && !held.shows_in_git());
    let first: First = stack::first_of(workspace, sight.files()?, sight)?;
    // A join that has failed the check is held as that failure, which says more than its conflict.
    let is_failed_join =
        matches!((&held, &in_files), (Some(Obstacle::FailsTogether { .. }), Some(Obstacle::Conflicts(_))));
    Ok(first.obstacle().or(in_files.filter(|_| !is_failed_join)).or(held))
}

/// Makes every commit of the merge, and stores all that follows from it in one step. Only then is a file written, by
/// `capture/incoming.rs`. So a failure at any point leaves either the old work or the new, and never a mix.
fn plan_merge(workspace: &mut Workspace, sight: &Sight) -> Result<()> {
    let set = workspace.record.ledger.waiting().context("It has no changes")?.clone();
    let address = workspace.plan.on_top_of.as_ref().filter(|_| workspace.record.built_on.is_some());
    let first = address.map(|address| neighbours::at(workspace, address)).transpose()?.flatten();
    let foundation = first.map(|first| Foundation::unless_landed(&first, sight)).transpose()?.flatten();
    let onto = match &foundation {
        Some(foundation) => foundation.start.clone(),
        None => candidate::users_files(workspace.user())?,
    };
    merge_each_repository(workspace, &set, &onto.commits)?;
    let started_on = checkout::branch_of(workspace.user())?;
    workspace.build_on(foundation.map(|foundation| (foundation.trees, foundation.pairs)))?;
    let record = &mut workspace.record;
    record.holds_uncommitted |= onto.holds_uncommitted;
    record.set_up_writes = ByRepository::new();
    record.started_at = wall_clock();
    record.started_on = started_on;
    workspace.save()
}

fn merge_each_repository(workspace: &mut Workspace, set: &ChangeSet, onto: &Commits) -> Result<()> {
    for (path, present) in onto {
        let Some(head) = set.heads.get(path) else { continue };
        let git = workspace.worktree.git_at(path);
        let unchanged = Pair { base: head.clone(), tip: head.clone() };
        let pair = set.pairs.get(path).unwrap_or(&unchanged);
        let mut merged = merge::merge(&git, pair, present)?;
        join::settle(&git, path, pair, present, &mut merged, Allowed::PROSE)?;
        let start = trees::commit(&git, &trees::tree_of(present), &[head, present], "Bring in the user's files")?;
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
