//! A new worktree that is made before the call for its agent has been allowed.

use super::include::Wanted;
use super::open::{self, Opened};
use super::place::{Place, TOP};
use super::submodules::Starts;
use super::{locks, remove, trees};
use crate::model::WorktreeFrom;
use crate::os::files;
use crate::store;
use anyhow::Result;
use std::path::Path;

/// Makes none if that takes more than a checkout. A hook is the user's program, and the ignored files to bring may
/// be large, and may change before the call ends without git seeing it.
pub fn open_in_advance(place: &Place) -> Result<Option<Opened>> {
    let has_hook = place.user.path(&["--git-path", "hooks"])?.join("post-checkout").exists();
    if has_hook || !Wanted::read(&place.user.folder)?.is_empty() {
        return Ok(None);
    }
    open::open(place).map(Some)
}

/// Whether a worktree that was made now would get the same files.
pub fn is_current(place: &Place) -> Result<bool> {
    if !Wanted::read(&place.user.folder)?.is_empty() {
        return Ok(false);
    }
    if place.plan.from == WorktreeFrom::Head {
        return Ok(true);
    }
    let then = place.stored()?.starts;
    let now = {
        let _turn = locks::for_files(&place.user)?;
        Starts::of(&place.user, place.plan.from, &place.plan.head)?.commits
    };
    // The top's tree names the commit of each submodule.
    let Some((old, new)) = then.get(Path::new(TOP)).zip(now.get(Path::new(TOP))) else { return Ok(false) };
    Ok(then.keys().eq(now.keys()) && (old == new || trees::deltas(&place.user, old, new)?.is_empty()))
}

/// Takes back all of it. No agent may have been in it.
pub fn withdraw(place: &Place) -> Result<()> {
    let mut workspace = place.stored()?;
    remove::worktree(place, None)?;
    remove::branch(place, &workspace)?;
    // The making may have been cut short between its first ref and its first note of one.
    workspace.starts.entry(TOP.into()).or_default();
    place.save(&workspace)?;
    remove::forget(place)?;
    Ok(files::absent_is_fine(std::fs::remove_file(place.folder.join(store::workspace::FILE))).map(drop)?)
}
