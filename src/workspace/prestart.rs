//! A new worktree that is made before the call for its agent has been allowed.

use super::git::checkout::{self, Snapshot};
use super::open::{self, Opened};
use super::{Workspace, journal, remove};
use crate::model::WorktreeFrom;
use crate::os::files;
use crate::store;
use anyhow::Result;

/// Makes none if that takes more than a checkout. A hook is the user's program, the ignored files to bring may be
/// large, and both they and another agent's changes may change before the call ends.
pub fn open(workspace: &mut Workspace) -> Result<Option<Opened>> {
    let user = workspace.user();
    let is_plain = workspace.plan.on_top_of.is_none() && workspace.worktree.wanted()?.is_empty();
    if !is_plain || user.settings()?.has_hook("post-checkout") {
        return Ok(None);
    }
    open::open(workspace).map(Some)
}

/// Whether a worktree that was made now would get the same files.
pub fn is_current(workspace: &Workspace) -> Result<bool> {
    let (user, then) = (workspace.user(), &workspace.record.starts);
    if !workspace.worktree.wanted()?.is_empty() {
        return Ok(false);
    }
    if workspace.plan.from == WorktreeFrom::Head {
        return Ok(true);
    }
    let now = journal::while_whole(user, || Snapshot::of(user, WorktreeFrom::Working, "HEAD"))?.commits;
    Ok(then.keys().eq(now.keys()) && checkout::differences(user, then, &now)?.is_empty())
}

/// Takes back all of it. No agent may have been in it.
pub fn withdraw(workspace: &Workspace) -> Result<()> {
    remove::unused(workspace)?;
    remove::forget(workspace)?;
    Ok(files::absent_is_fine(std::fs::remove_file(workspace.agent.folder.join(store::workspace::FILE))).map(drop)?)
}
