//! New files that a command of the user's wrote, and git does not ignore. They are no changes of the agent's until
//! it writes to them, or adds them to git.

use super::disk;
use super::place::Place;
use super::snapshot;
use crate::model::{Stamps, Workspace};
use anyhow::Result;
use std::path::Path;
use std::time::SystemTime;

fn stamp(file: &Path) -> Option<SystemTime> {
    file.symlink_metadata().ok()?.modified().ok().filter(|time| *time >= SystemTime::UNIX_EPOCH)
}

pub fn untracked(place: &Place, workspace: &Workspace) -> Result<Stamps> {
    let mut files = Stamps::new();
    for path in workspace.starts.keys().filter(|path| place.agent.at(path).is_checkout()) {
        let git = place.agent.at(path);
        for file in snapshot::status(&git)?.untracked {
            files.extend(stamp(&git.folder.join(&file)).map(|time| (disk::label(path, &file), time)));
        }
    }
    Ok(files)
}

/// `before` has the untracked files from before the command ran.
pub fn record(place: &Place, workspace: &mut Workspace, before: &Stamps) -> Result<()> {
    let (mut generated, earlier) = (Stamps::new(), std::mem::take(&mut workspace.generated));
    for (path, time) in untracked(place, workspace)? {
        match (before.get(&path), earlier.get(&path)) {
            (Some(_), None) => None,
            (Some(old), Some(known)) if *old == time => generated.insert(path, *known),
            _ => generated.insert(path, time),
        };
    }
    workspace.generated = generated;
    Ok(())
}

/// For an untracked file, by its path from the top of the worktree.
pub fn has(place: &Place, workspace: &Workspace, path: &Path) -> bool {
    workspace.generated.get(path).is_some_and(|known| stamp(&place.agent.folder.join(path)) == Some(*known))
}
