//! Stores what a run left in its worktree, and removes a worktree that holds nothing.

use super::place::{Place, TOP};
use super::{apply, capture, checked, disk, overlap, remove, strays};
use crate::model::{Changes, Preview, Stage, Summary, Workspace, WorkspaceNote};
use crate::os::files;
use anyhow::Result;
use std::path::{Path, PathBuf};

const LISTED_FILES: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    IfChanged,
    /// The agent has asked a question, and will go on there.
    Always,
}

/// Returns the notes for the run's result.
pub fn close_and_compare(place: &Place, keep: Keep) -> Result<Vec<WorkspaceNote>> {
    let Some(note) = close(place, keep)? else { return Ok(Vec::new()) };
    Ok([vec![note], overlap::overlaps(place)?].concat())
}

/// Returns what became of the worktree, if there was one.
pub fn close(place: &Place, keep: Keep) -> Result<Option<WorkspaceNote>> {
    if !place.has_worktree() {
        return Ok(None);
    }
    let mut workspace = place.load()?;
    let Stage::Ready(since) = workspace.stage else {
        // The agent has not been in it.
        remove::worktree(place, None)?;
        if workspace.waiting().is_none() {
            remove::branch(place, &workspace)?;
        }
        return Ok(None);
    };
    if place.agent.folder.join(".git").is_file() {
        // A git command that was stopped with the agent may have left its lock.
        files::absent_is_fine(std::fs::remove_file(place.agent.path(&["--git-path", "index.lock"])?))?;
    }
    let mut ignored = capture::update(place, &mut workspace)?;
    ignored.retain(|path| {
        strays::is_written_since(
            &place.agent.folder.join(path).components().collect::<PathBuf>(),
            since,
            &workspace.check_times,
        )
    });
    let ignored: Vec<_> = ignored.iter().take(LISTED_FILES).map(|path| disk::label(Path::new(TOP), path)).collect();
    if let Some(changes) = workspace.waiting() {
        return Ok(Some(WorkspaceNote::Changed(Box::new(summarise(place, &workspace, changes, ignored)?))));
    }
    if keep == Keep::Always {
        return Ok(Some(WorkspaceNote::KeptForAnswer));
    }
    if !ignored.is_empty() {
        return Ok(Some(WorkspaceNote::KeptForIgnored { branch: workspace.branch, files: ignored }));
    }
    remove::worktree(place, None)?;
    remove::branch(place, &workspace)?;
    Ok(Some(WorkspaceNote::Removed))
}

fn summarise(place: &Place, workspace: &Workspace, changes: &Changes, ignored: Vec<PathBuf>) -> Result<Summary> {
    let preview = apply::preview(place, changes);
    let head = changes.heads.get(Path::new(TOP)).cloned();
    // `git merge` overwrites ignored files without asking, so it is never advised where an apply would refuse.
    let mergeable = if preview != Preview::Clean || workspace.holds_uncommitted || changes.files.is_empty() {
        None
    } else if place.branch_tip(workspace)? == head {
        Some(workspace.branch.clone())
    } else {
        head
    };
    let first = |paths: &[PathBuf]| paths.iter().take(LISTED_FILES).cloned().collect();
    Ok(Summary {
        branch: workspace.branch.clone(),
        files: changes.files.iter().take(LISTED_FILES).cloned().collect(),
        size: changes.size(),
        doubt: if preview == Preview::Clean { checked::doubt(place, workspace, changes)? } else { None },
        preview,
        mergeable,
        left_out: first(&changes.left_out),
        stranded: first(&changes.stranded),
        ignored,
    })
}
