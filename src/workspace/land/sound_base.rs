//! Earlier files on which changes can be judged while the user's own fail the check.

use super::candidate;
use super::change::Change;
use super::staging::Direction;
use crate::change::ledger::Paths;
use crate::model::{Commits, Target};
use crate::workspace::git::checkout::Snapshot;
use crate::workspace::git::{TOP, trees};
use crate::workspace::sight::{Sight, Trace};
use crate::workspace::{neighbours, piece};
use anyhow::Result;
use std::path::Path;

/// What to try in place of `base`, the most recent first: the last commit, and the files that the newest and the oldest
/// change started from. Each has the changes that have landed since, or two that break each other could land one by one.
pub fn candidates(changes: &[&Change], base: &Snapshot, target: &Target, sight: &Sight) -> Result<Vec<Commits>> {
    let user = sight.user();
    // A commit must not be judged with uncommitted files that it would lack.
    let may_serve = |change: &&&Change| *target == Target::Files || !change.workspace.record.holds_uncommitted;
    let mut by_age = Vec::from_iter(changes.iter().filter(may_serve).filter(|change| change.first.is_none()));
    by_age.sort_by_key(|change| change.workspace.record.started_at);
    let mut anchors = Vec::new();
    for change in by_age.last().into_iter().chain(by_age.first()) {
        anchors.push(piece::own_files(user, &change.set, &Paths::new())?.base);
    }
    if let Some(head) = base.head.as_ref().filter(|_| *target == Target::Files) {
        let mut since_head = 0;
        for anchor in &anchors {
            since_head += usize::from(trees::is_ancestor(user, head, &anchor[Path::new(TOP)])?);
        }
        anchors.insert(since_head, Snapshot::of_commit(user, head)?.commits);
    }
    let Some(any) = changes.first() else { return Ok(anchors) };
    let mut workspaces = neighbours::all(&any.workspace)?;
    workspaces.push(any.workspace.clone());
    let mut landed = Vec::new();
    for (_, part) in workspaces.iter().flat_map(|workspace| workspace.record.ledger.parts()) {
        if sight.trace(&base.commits, &part.brought)? == Trace::Found {
            landed.push(part);
        }
    }
    landed.sort_by_key(|part| (part.at, part.position));
    for anchor in &mut anchors {
        for part in &landed {
            if sight.trace(anchor, &part.brought)? != Trace::Found
                && let Ok(merged) = candidate::merge(user, anchor, &part.brought, Direction::Apply)?
            {
                *anchor = merged.files;
            }
        }
    }
    Ok(anchors)
}
