//! Brings the user's present files into the worktree, so that the agent can settle a conflict, or a failure, there.
//! It needs no git command for that: the conflicts are markers in its files, and no merge is open.

use super::candidate;
use crate::model::{Agent, ChangeSet, ChangesState, Commits, Landing, Obstacle, Pair, Preview, TreeId};
use crate::os::job::Job;
use crate::os::wall_clock;
use crate::workspace::copies::Copies;
use crate::workspace::git::checkout::{self, Snapshot};
use crate::workspace::git::merge::{self, Merged};
use crate::workspace::git::trees::{self, Delta};
use crate::workspace::git::{Git, snapshot};
use crate::workspace::outlook::{self, First};
use crate::workspace::worktree::sparse;
use crate::workspace::{Workspace, capture, disk, open};
use anyhow::{Context, Result, bail, ensure};
use std::collections::HashSet;

pub fn resolve(agent: &Agent, job: &Job) -> Result<Landing> {
    let mut workspace = Workspace::load(agent, job)?;
    capture::update(&mut workspace)?;
    let Some(set) = workspace.record.current_set().cloned() else { return Ok(Landing::NoChanges) };
    if workspace.record.state() == Some(ChangesState::Applied) {
        return Ok(Landing::AlreadyApplied);
    }
    let held = workspace.record.current.as_ref().and_then(|current| current.held.clone());
    let obstacle = match (outlook::first_of(&workspace, false)?, candidate::preview(&workspace, &set), held) {
        (_, Preview::Blocked(obstacle @ Obstacle::Unfinished(_)), _) => obstacle,
        (First::Outdated(name), ..) => Obstacle::Outdated(name),
        (First::Waits(first), ..) => return Ok(Landing::Held(Obstacle::NeedsFirst(first.name))),
        (_, Preview::Unknown { error }, _) => bail!(error),
        (_, Preview::Blocked(obstacle @ (Obstacle::SubmoduleGone(_) | Obstacle::Unseen(_))), _) => {
            return Ok(Landing::Held(obstacle));
        }
        (_, Preview::Blocked(obstacle), _) => obstacle,
        (_, Preview::Clean, Some(held @ (Obstacle::FailsTogether { .. } | Obstacle::HookRefused { .. }))) => held,
        (_, Preview::Clean, _) => return Ok(Landing::NoConflict),
    };
    if workspace.record.waiting().is_none() {
        ensure!(!workspace.worktree.exists(), "It has a newer worktree than these changes. Discard that first");
        workspace.record.set_state(ChangesState::Waiting, wall_clock());
        workspace.save()?;
    }
    if !matches!(obstacle, Obstacle::Conflicts(_) | Obstacle::FailsTogether { .. } | Obstacle::Outdated(_)) {
        return Ok(Landing::Resolving { obstacle, conflicts: Vec::new() });
    }
    open::open(&mut workspace)?;
    let (onto, built_on) = match outlook::waiting_first(&workspace)? {
        Some(first) => {
            (Snapshot { commits: first.heads, holds_uncommitted: true, ..Snapshot::default() }, Some(first.trees))
        }
        None => (candidate::users_files(workspace.user())?, None),
    };
    workspace.record.holds_uncommitted |= onto.holds_uncommitted;
    bring_in(&mut workspace, &set, &onto.commits)?;
    let conflicts = workspace.record.conflicts.clone();
    (workspace.record.built_on, workspace.record.started_at) = (built_on, wall_clock());
    workspace.record.started_on = checkout::branch_of(workspace.user())?;
    // Captured here too, since a worktree that is not set up yet may be made again before the agent gets to it.
    capture::read_worktree(&mut workspace)?;
    workspace.record.is_uncaptured = false;
    // These files are the ones that failed, so tests that are changed from here on are named.
    if let Some(failure) = obstacle.check() {
        capture::check::add_verdict(&mut workspace, &mut failure.clone())?;
    }
    workspace.save().map(|()| Landing::Resolving { obstacle, conflicts })
}

fn bring_in(workspace: &mut Workspace, set: &ChangeSet, onto: &Commits) -> Result<()> {
    for (path, present) in onto {
        let (git, Some(head)) = (workspace.worktree.git_at(path), set.heads.get(path)) else { continue };
        let unchanged = Pair { base: head.clone(), tip: head.clone() };
        let merged = merge::merge(&git, set.pairs.get(path).unwrap_or(&unchanged), present)?;
        let start = trees::commit(&git, &trees::tree_of(present), &[head, present], "Bring in the user's files")?;
        let files = with_own_unmergeable(&git, &merged, present)?;
        let written = trees::commit(&git, &files, &[&start], "The merge, as the agent gets it")?;
        workspace.keep(path, &[&start, &written])?;

        // In this order, a kill leaves no conflict unknown, and no file of the user's looking undone by the agent.
        workspace.record.conflicts.extend(merged.conflicts.iter().map(|file| disk::label(path, file)));
        workspace.record.resolving.get_or_insert_default().insert(path.clone(), written);
        workspace.save()?;
        git.load_index(head)?;
        git.bytes(&["read-tree", "--reset", "-u", &files]).context("Cannot write the merge to the worktree")?;
        sparse::reveal(&workspace.user().at(path), &git, &files, &merged.conflicts)?;
        for delta in trees::deltas(&git, present, &files)? {
            let (label, file) = (disk::label(path, &delta.path), git.folder.join(&delta.path));
            delta.new.iter().try_for_each(|entry| Copies::of_work(workspace).restore(&label, entry, &file))?;
        }
        git.bytes(&["reset", "--quiet", "--soft", &start])?;
        // The user's attributes may make git read a file differently, which must not look like the agent's edit.
        let as_read = snapshot::status(&git)?.commit(&git, "The merge, as git reads it")?;
        workspace.keep(path, &[&as_read])?;
        workspace.record.resolving.get_or_insert_default().insert(path.clone(), as_read);
        workspace.record.starts.insert(path.clone(), start);
        workspace.save()?;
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
