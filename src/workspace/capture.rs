//! Turns what is in a worktree, or on its branch, into stored changes whose commits are pinned.

use super::place::{Place, TOP};
use super::survey::{self, Survey};
use super::trash::Sieve;
use super::{submodules, trees};
use crate::model::{Changes, Stage, Workspace};
use crate::os::wall_clock;
use anyhow::Result;
use std::path::{Path, PathBuf};

pub fn subject(place: &Place) -> String {
    format!("Work of agent {}", place.name)
}

/// Brings the stored changes up to date with the worktree, or else with the branch: the user may have edited
/// either since the run. Returns what git ignores in the worktree.
pub fn update(place: &Place, workspace: &mut Workspace) -> Result<Vec<PathBuf>> {
    let before = workspace.clone();
    let mut ignored = Vec::new();
    if !place.has_worktree() {
        if let Some(changes) = from_branch(place, workspace)? {
            set_changes(workspace, changes);
        }
    } else if let Stage::Ready(_) = workspace.stage {
        let mut survey = survey::survey(place, workspace, &subject(place))?;
        ignored = std::mem::take(&mut survey.ignored);
        store(place, workspace, survey)?;
    }
    if *workspace != before {
        place.save(workspace)?;
    }
    Ok(ignored)
}

/// An update after which the worktree may be removed.
pub fn before_removal(place: &Place, workspace: &mut Workspace) -> Result<Option<Sieve>> {
    let began = wall_clock();
    let ignored = update(place, workspace)?;
    Ok(Sieve::of(workspace, ignored, began))
}

pub fn store(place: &Place, workspace: &mut Workspace, survey: Survey) -> Result<()> {
    commit(place, workspace, &survey)?;
    set_changes(workspace, survey.changes);
    Ok(())
}

fn set_changes(workspace: &mut Workspace, changes: Changes) {
    if !changes.is_empty() {
        workspace.changes = Some(Changes { starts: workspace.starts.clone(), ..changes });
    } else if workspace.waiting().is_some() {
        // Only those that wait: changes that were applied or discarded stay recoverable.
        workspace.changes = None;
    }
}

/// The changes on the branch, if it has any that are not stored.
pub fn from_branch(place: &Place, workspace: &Workspace) -> Result<Option<Changes>> {
    let Some(tip) = place.branch_tip(workspace)? else { return Ok(None) };
    let top = Path::new(TOP);
    let known = workspace.changes.iter().filter_map(|changes| changes.heads.get(top)).chain(workspace.starts.get(top));
    for commit in known {
        if trees::is_ancestor(&place.user, &tip, commit)? {
            return Ok(None);
        }
    }
    let changes = survey::of_branch(place, workspace, &tip)?;
    if let Some(pair) = changes.pairs.get(top) {
        place.pin(workspace, top, &[("base", &pair.base), ("tip", &pair.tip)])?;
    }
    Ok(Some(changes))
}

/// Commits what is in the worktree, as part of where the agent starts.
pub fn absorb(place: &Place, workspace: &mut Workspace, subject: &str) -> Result<()> {
    let survey = survey::survey(place, workspace, subject)?;
    commit(place, workspace, &survey)?;
    workspace.holds_uncommitted |= !survey.changes.is_empty();
    for (path, head) in survey.changes.heads {
        place.pin(workspace, &path, &[("start", &head)])?;
        workspace.starts.insert(path, head);
    }
    Ok(())
}

/// Pins what a survey found and, if it is finished, commits it where the agent stands.
fn commit(place: &Place, workspace: &mut Workspace, survey: &Survey) -> Result<()> {
    let Survey { changes, movable, unmerged, .. } = survey;
    for (path, head) in &changes.heads {
        let is_known = |known: &Changes| known.heads.get(path) == Some(head) && known.pairs == changes.pairs;
        if workspace.starts.get(path) == Some(head) || workspace.waiting().is_some_and(is_known) {
            continue;
        }
        let mut commits = vec![("head", head.as_str())];
        if let Some(pair) = changes.pairs.get(path) {
            commits.extend([("base", pair.base.as_str()), ("tip", &pair.tip)]);
        }
        submodules::pin_from_worktree(place, workspace, path, &commits)?;
    }
    if changes.unfinished.is_some() {
        workspace.conflicts.extend(unmerged.iter().cloned());
        workspace.conflicts.sort();
        workspace.conflicts.dedup();
        return Ok(());
    }
    workspace.conflicts.clear();
    for (path, old) in movable {
        let git = place.agent.at(path);
        git.bytes(&["update-ref", "-m", &subject(place), "HEAD", &changes.heads[path], old])?;
        git.bytes(&["reset", "--quiet"])?;
    }
    Ok(())
}
