//! Brings the user's present files into the worktree, so that the agent can settle a conflict there. It needs no
//! git command for that: the conflicts are markers in its files, and no merge is open.

use super::git::{self, Git};
use super::merge::Merged;
use super::place::{Place, TOP};
use super::submodules::{self, Starts};
use super::{apply, capture, disk, locks, merge, open, survey, trees};
use crate::model::{Changes, ChangesState, Landing, Obstacle, Pair, Preview, Workspace, WorktreeFrom};
use anyhow::{Context, Result, bail};
use std::collections::HashSet;
use std::path::Path;

pub fn resolve(place: &Place) -> Result<Landing> {
    let mut workspace = place.load()?;
    capture::update(place, &mut workspace)?;
    let Some(changes) = workspace.changes.clone() else { return Ok(Landing::NoChanges) };
    if changes.state == ChangesState::Applied {
        return Ok(Landing::AlreadyApplied);
    }
    let obstacle = match apply::preview(place, &changes) {
        Preview::Clean => return Ok(Landing::NoConflict),
        Preview::Unknown { error } => bail!(error),
        Preview::Blocked(obstacle @ (Obstacle::SubmoduleGone(_) | Obstacle::Unseen(_))) => {
            return Ok(Landing::Blocked(obstacle));
        }
        Preview::Blocked(obstacle) => obstacle,
    };
    if !changes.is_waiting() {
        if place.has_worktree() {
            bail!("It has a newer worktree than these changes. Discard that first");
        }
        workspace.starts = changes.starts.clone();
        workspace.changes = Some(Changes { state: ChangesState::Waiting, ..changes.clone() });
        place.save(&workspace)?;
    }
    if !matches!(obstacle, Obstacle::Conflicts(_)) {
        return Ok(Landing::Resolving(obstacle));
    }
    open::open(place)?;
    let mut workspace = place.load()?;
    bring_in(place, &mut workspace, &changes)?;
    let conflicts = workspace.conflicts.clone();
    // Pinned here too, since a worktree that is not set up yet may be made again before the agent gets to it.
    let survey = survey::survey(place, &workspace, &capture::subject(place))?;
    capture::store(place, &mut workspace, survey)?;
    place.save(&workspace)?;
    Ok(Landing::Resolving(if conflicts.is_empty() { obstacle } else { Obstacle::Conflicts(conflicts) }))
}

fn bring_in(place: &Place, workspace: &mut Workspace, changes: &Changes) -> Result<()> {
    let users = {
        let _turn = locks::for_files(&place.user)?;
        Starts::of(&place.user, WorktreeFrom::Working, "HEAD")?
    };
    workspace.holds_uncommitted |= users.holds_uncommitted;
    for (path, present) in &users.commits {
        let (git, Some(head)) = (place.agent.at(path), changes.heads.get(path)) else { continue };
        if path != Path::new(TOP) {
            submodules::fetch(&place.user.at(path), &git, &[present])?;
        }
        let unchanged = Pair { base: head.clone(), tip: head.clone() };
        let merged = merge::merge(&git, changes.pairs.get(path).unwrap_or(&unchanged), present)?;
        let start = trees::commit(&git, &trees::tree_of(present), &[head, present], "Bring in the user's files")?;
        submodules::pin_from_worktree(place, workspace, path, &[("start", &start)])?;

        // In this order, a kill leaves no marker unknown, and no file of the user's looking undone by the agent.
        workspace.conflicts.extend(merged.conflicts.iter().map(|file| disk::label(path, file)));
        place.save(workspace)?;
        let branch = git.text_if_any(&["symbolic-ref", "--quiet", "HEAD"])?;
        if branch != Some(format!("refs/heads/{}", workspace.branch)) {
            // The agent may stand on a branch of the user's.
            git.bytes(&["update-ref", "--no-deref", "HEAD", "HEAD"])?;
        }
        git.bytes(&["read-tree", "--reset", head])?;
        let files = with_own_unmergeable(&git, &merged, present, head)?;
        git.bytes(&["read-tree", "--reset", "-u", &files]).context("Cannot write the merge to the worktree")?;
        // A sparse checkout would hide them. Exit code 1 is for a conflict over a file that is gone.
        let mut show = git.command(&["checkout-index", "--force", "--ignore-skip-worktree-bits", "-z", "--stdin"]);
        git.answer(show.stdin(git::as_stdin(&git::path_list(&merged.conflicts))?))?;
        git.bytes(&["reset", "--quiet", "--soft", &start])?;
        workspace.starts.insert(path.clone(), start);
        place.save(workspace)?;
    }
    Ok(())
}

/// Of a file that git cannot merge, such as an image, the merge has only the user's version. This puts the agent's in
/// its place, which would otherwise be in no commit that the agent can name.
fn with_own_unmergeable(git: &Git, merged: &Merged, users: &str, agents: &str) -> Result<String> {
    let has_markers: HashSet<_> =
        trees::deltas(git, users, &merged.tree)?.into_iter().map(|delta| delta.path).collect();
    let mut own = trees::deltas(git, users, agents)?;
    own.retain(|delta| delta.new.is_some() && merged.conflicts.contains(&delta.path));
    own.retain(|delta| delta.old.is_some() && !delta.is_submodule() && !has_markers.contains(&delta.path));
    trees::edit(git, &merged.tree, &own.iter().map(|delta| (&*delta.path, delta.new.as_ref())).collect::<Vec<_>>())
}
