//! A lock file that conflicts is made anew by the project's own set-up, from the merged manifests.

use super::candidate::{self, Candidate};
use super::change::Change;
use super::join::Allowed;
use crate::change::lock_files::is_lock_file;
use crate::model::{Commits, JoinKind, Staged};
use crate::workspace::check::checker::Checker;
use crate::workspace::git::{Git, checkout};
use anyhow::Result;

/// Revises each change whose lock file can be made anew on top of those before it. Any other keeps its conflict, which
/// the gate then reports.
pub fn remake(user: &Git, changes: &mut [Change], base: &Commits, checker: &mut Checker) -> Result<()> {
    let has_lock_file = |change: &Change| change.may_join.code && change.paths.iter().any(|path| is_lock_file(path));
    let Some(last) = changes.iter().rposition(has_lock_file) else { return Ok(()) };
    let mut files = base.clone();
    for change in changes[..=last].iter_mut().filter(|change| change.hold.is_none()) {
        let allowed = Allowed { lock_files: change.may_join.code, ..change.may_join };
        let Ok(merged) = candidate::joined(user, &files, &change.pairs, allowed)? else { continue };
        if merged.joins.iter().all(|join| join.kind != JoinKind::LockFile) {
            files = merged.files;
        } else if let Some(remade) = with_new_locks(user, change, &files, &merged, checker)? {
            let Candidate { mut pairs, joins, .. } = merged;
            pairs.iter_mut().for_each(|(repository, pair)| pair.tip = remade[repository].clone());
            change.revise(pairs);
            change.joins = joins;
            files = remade;
        }
    }
    Ok(())
}

/// A set-up that leaves one of the lock files as it is would lose what the agent had put there.
fn with_new_locks(
    user: &Git,
    change: &Change,
    base: &Commits,
    merged: &Candidate,
    checker: &mut Checker,
) -> Result<Option<Commits>> {
    let staged = Staged { base: base.clone(), files: merged.files.clone() };
    let Some(rewritten) = checker.after_install(&staged, change.agent())? else { return Ok(None) };
    let written = checkout::differences(user, &merged.files, &rewritten)?;
    let mut stale = merged.joins.iter().filter(|join| join.kind == JoinKind::LockFile);
    Ok(stale.all(|join| written.contains(&join.path)).then_some(rewritten))
}
