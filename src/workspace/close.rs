//! Stores what a run left in its worktree, and removes a worktree that holds nothing.

use super::git::TOP;
use super::land::candidate;
use super::remove::{self, OtherCommits};
use super::summary::{self, LISTED_FILES};
use super::worktree::output;
use super::{Workspace, capture, disk, outlook};
use crate::change::ledger::{Event, Hold};
use crate::environment;
use crate::model::{ChangeSet, LandingNote, Preview, Stage, Summary, WorkspaceNote};
use crate::os::files;
use anyhow::{Result, bail};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq)]
pub enum RunEnd {
    Finished,
    /// The agent has asked a question, and will go on there.
    Asked,
    CutShort,
}

/// Returns the notes for the run's result.
pub fn close(workspace: &mut Workspace, end: RunEnd) -> Result<Vec<WorkspaceNote>> {
    if !workspace.worktree.exists() {
        return Ok(Vec::new());
    }
    environment::restore_users(&workspace.user().folder, &workspace.worktree.path, &workspace.user().job.env())?;
    let Stage::Ready(since) = workspace.record.stage else {
        // The agent has not been in it.
        return Ok(Vec::from_iter(remove::worktree(workspace, None)?.map(WorkspaceNote::TeardownFailed)));
    };
    // A git command that was stopped with the agent may have left its lock.
    files::absent_is_fine(std::fs::remove_file(workspace.worktree.git().git_folder.join("index.lock")))?;
    if end == RunEnd::Finished {
        workspace.record.resolving = None;
    }
    let earlier = workspace.record.ledger.waiting().and_then(|set| set.pairs.values().next().cloned());
    let mut ignored = capture::update(workspace)?;
    let whole = |path: &PathBuf| workspace.worktree.path.join(path).components().collect::<PathBuf>();
    // A cache that ignores itself, as pytest's does, is listed by its files.
    ignored.retain(|path| !path.ancestors().any(|folder| output::is_cache(&whole(&folder.to_owned()))));
    ignored.retain(|path| disk::is_written_since(&whole(path), since, &[]));
    let ignored: Vec<_> = ignored.iter().take(LISTED_FILES).map(|path| disk::label(Path::new(TOP), path)).collect();
    if let Some(set) = workspace.record.ledger.waiting().cloned() {
        let summary = WorkspaceNote::Changed(Box::new(summarise(workspace, &set, ignored)?));
        return Ok([vec![summary], outlook::overlaps(workspace)?].concat());
    }
    let mut notes = Vec::from_iter(earlier.map(WorkspaceNote::Withdrawn));
    if end == RunEnd::Asked {
        notes.push(WorkspaceNote::KeptForAnswer);
    } else if !ignored.is_empty() {
        notes.push(WorkspaceNote::KeptForIgnored { branch: workspace.record.branch.clone(), files: ignored });
    } else if let Some(visitors) = workspace.worktree.visitors()? {
        notes.push(WorkspaceNote::LeftAsItIs { error: format!("it is in use by {visitors}") });
    } else {
        notes.extend(notes.is_empty().then_some(WorkspaceNote::Removed));
        for note in remove::all(workspace, None, OtherCommits::KeepTheBranch) {
            match note {
                LandingNote::NotRemoved { error } if workspace.worktree.exists() => bail!(error),
                LandingNote::TeardownFailed(failure) => notes.push(WorkspaceNote::TeardownFailed(failure)),
                _ => {}
            }
        }
    }
    Ok(notes)
}

fn summarise(workspace: &mut Workspace, set: &ChangeSet, ignored: Vec<PathBuf>) -> Result<Summary> {
    let preview = candidate::preview(workspace);
    if let Preview::Blocked(obstacle) = &preview
        && obstacle.shows_in_git()
    {
        workspace.record.ledger.apply(Event::Held(Hold::in_files(obstacle.clone(), None)));
        workspace.save()?;
    }
    summary::of(workspace, set, preview, &workspace.stored_standing().unwrap_or_default(), ignored)
}
