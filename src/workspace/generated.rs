//! Files that a command of the user's wrote or deleted, and git does not ignore. They are no changes of the agent's
//! until it writes to them, or adds them to git.

use super::place::Place;
use super::snapshot::{self, Status};
use super::{disk, trees};
use crate::model::{Stamps, Workspace};
use anyhow::Result;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A deleted file has the earliest time. A folder, such as a submodule, has none.
fn stamp(file: &Path) -> Option<SystemTime> {
    match disk::look(file).ok()? {
        None => Some(SystemTime::UNIX_EPOCH),
        Some(found) => found.modified().ok().filter(|time| !found.is_dir() && *time > SystemTime::UNIX_EPOCH),
    }
}

/// The files that differ from git's index, other than those that the agent has changed in a commit.
pub fn candidates(place: &Place, workspace: &Workspace) -> Result<Stamps> {
    let mut files = Stamps::new();
    for (path, start) in workspace.starts.iter().filter(|(path, _)| place.agent.at(path).is_checkout()) {
        let git = place.agent.at(path);
        let status = snapshot::status(&git)?;
        let committed = trees::deltas(&git, start, status.head.as_deref().unwrap_or(start))?;
        let committed: HashSet<_> = committed.iter().map(|delta| &delta.path).collect();
        for file in status.unstaged().filter(|file| !committed.contains(file)) {
            files.extend(stamp(&git.folder.join(file)).map(|time| (disk::label(path, file), time)));
        }
    }
    Ok(files)
}

/// `before` has the candidates from before the command ran. What the agent had written by then stays its own.
pub fn record(place: &Place, workspace: &mut Workspace, before: &Stamps) -> Result<()> {
    let mut generated = candidates(place, workspace)?;
    generated.retain(|path, _| before.get(path).is_none_or(|old| workspace.generated.get(path) == Some(old)));
    workspace.generated = generated;
    Ok(())
}

/// Takes the generated files out of the status of the repository at `path`, and returns them.
pub fn leave_out(place: &Place, workspace: &Workspace, path: &Path, status: &mut Status) -> Vec<PathBuf> {
    let is_generated = |file: &&PathBuf| {
        let known = workspace.generated.get(&disk::label(path, file));
        known.is_some_and(|known| stamp(&place.agent.folder.join(path).join(file)) == Some(*known))
    };
    let generated: Vec<_> = status.unstaged().filter(is_generated).cloned().collect();
    status.overlook(&generated);
    generated
}
