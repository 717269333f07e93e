//! A lock file that conflicts is made anew by the project's own set-up, from the merged manifests.

use super::candidate::{self, Candidate};
use super::change::Change;
use super::join::Allowed;
use crate::change::lock_files::is_lock_file;
use crate::model::{ByRepository, Commits, Join, JoinKind, Pair, Staged};
use crate::workspace::check::checker::Checker;
use crate::workspace::git::{Git, checkout};
use anyhow::Result;

/// The changes whose lock files were made anew. Each such file also has the entries of the changes before it.
#[derive(Default)]
pub struct Remade {
    originals: Vec<Original>,
    /// The changes that went into those files.
    foundations: Vec<usize>,
}

struct Original {
    index: usize,
    pairs: ByRepository<Pair>,
    joins: Vec<Join>,
    is_revised: bool,
}

impl Remade {
    pub fn rests_on(&self, change: usize) -> bool {
        self.foundations.contains(&change)
    }

    /// Whether a change that went into them no longer lands.
    pub fn is_stale(&self, changes: &[Change]) -> bool {
        self.foundations.iter().any(|&index| changes[index].hold.is_some())
    }

    pub fn take_back(self, changes: &mut [Change]) {
        for Original { index, pairs, joins, is_revised } in self.originals {
            let change = &mut changes[index];
            change.pairs = pairs;
            change.joins = joins;
            change.is_revised = is_revised;
        }
    }
}

/// Revises each change whose lock file can be made anew on top of those before it. Any other keeps its conflict, which
/// the gate then reports.
pub fn remake(user: &Git, changes: &mut [Change], base: &Commits, checker: &mut Checker) -> Result<Remade> {
    let mut remade = Remade::default();
    let has_lock_file = |change: &Change| change.may_join.code && change.paths.iter().any(|path| is_lock_file(path));
    let Some(last) = changes.iter().rposition(has_lock_file) else { return Ok(remade) };
    let mut files = base.clone();
    let mut in_files = Vec::new();
    for (index, change) in changes[..=last].iter_mut().enumerate().filter(|(_, change)| change.hold.is_none()) {
        let allowed = Allowed { lock_files: change.may_join.code, ..change.may_join };
        let Ok(merged) = candidate::joined(user, &files, &change.pairs, allowed)? else { continue };
        if merged.joins.iter().all(|join| join.kind != JoinKind::LockFile) {
            files = merged.files;
        } else {
            let Some(with_locks) = with_new_locks(user, change, &files, &merged, checker)? else { continue };
            let Candidate { mut pairs, joins, .. } = merged;
            pairs.iter_mut().for_each(|(repository, pair)| pair.tip = with_locks[repository].clone());
            let joins = std::mem::replace(&mut change.joins, joins);
            remade.originals.push(Original {
                index,
                pairs: change.pairs.clone(),
                joins,
                is_revised: change.is_revised,
            });
            remade.foundations.clone_from(&in_files);
            change.revise(pairs);
            files = with_locks;
        }
        in_files.push(index);
    }
    Ok(remade)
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
