//! Lands changes in the user's files, and takes them back: merged in memory, then written whole or not at all.

use super::journal::Journal;
use super::locks::{self, FilesTurn};
use super::place::{Place, TOP};
use super::trees::{self, Delta};
use super::{capture, checked, disk, merge, open, remove, snapshot, staging, strays};
use crate::model::{ByRepository, Changes, ChangesState, Landing, Obstacle, Pair, Preview, Remains, Workspace};
use crate::os::{files, wall_clock};
use anyhow::{Result, ensure};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Apply,
    Undo,
}

/// What is to be written.
#[derive(Default)]
struct Merge {
    /// The user's files before and after.
    pairs: ByRepository<Pair>,
    deltas: ByRepository<Vec<Delta>>,
}

pub fn preview(place: &Place, changes: &Changes) -> Preview {
    if let Some(unfinished) = &changes.unfinished {
        return Preview::Blocked(Obstacle::Unfinished(unfinished.clone()));
    }
    let rehearse = |_turn| match merge_all(place, &changes.pairs, Direction::Apply)? {
        Ok(merge) => staging::stage(&place.user, files::private_temp_folder()?.path(), &merge.deltas),
        Err(obstacle) => Ok(Err(obstacle)),
    };
    match locks::for_files(&place.user).and_then(rehearse) {
        Ok(Ok(_)) => Preview::Clean,
        Ok(Err(obstacle)) => Preview::Blocked(obstacle),
        Err(error) => Preview::Unknown { error: format!("{error:#}") },
    }
}

/// Applies the waiting changes, or else those that were discarded. `force` is for those that have not passed their check.
pub fn apply(place: &Place, force: bool) -> Result<Landing> {
    let mut workspace = place.load()?;
    let was_waiting = workspace.waiting().is_some();
    let sieve = capture::before_removal(place, &mut workspace)?;
    let Some(changes) = workspace.changes.clone() else {
        // Changes that were waiting, and are gone, have been merged with git.
        if was_waiting {
            return Ok(Landing::Applied { files: Vec::new(), remains: remove::all(place, &workspace, sieve) });
        }
        return Ok(Landing::NoChanges);
    };
    if changes.state == ChangesState::Applied {
        return Ok(Landing::AlreadyApplied);
    }
    if let Some(unfinished) = changes.unfinished {
        return Ok(Landing::Blocked(Obstacle::Unfinished(unfinished)));
    }
    if changes.pairs.is_empty() {
        return Ok(Landing::NoChanges);
    }
    let turn = locks::for_files(&place.user)?;
    let merge = match merge_all(place, &changes.pairs, Direction::Apply)? {
        Ok(merge) => merge,
        Err(obstacle) => return Ok(Landing::Blocked(obstacle)),
    };
    if !force && let Some(doubt) = checked::doubt(place, &workspace, &changes)? {
        return Ok(Landing::Doubtful(doubt));
    }
    workspace.applied = Some(merge.pairs.clone());
    workspace.changes = Some(Changes { state: ChangesState::Applied, landed_at: wall_clock(), ..changes.clone() });
    if changes.is_waiting() {
        // If the worktree stays, only what follows is new.
        workspace.starts.extend(changes.heads.clone());
    }
    if let Err(obstacle) = write(place, &turn, &merge, &mut workspace)? {
        return Ok(Landing::Blocked(obstacle));
    }
    drop(turn);
    let remains = match changes.state {
        ChangesState::Waiting if !changes.stranded.is_empty() => Some(Remains::Stranded(changes.stranded)),
        ChangesState::Waiting => remove::all_applied(place, &workspace, &changes, sieve),
        _ => None,
    };
    Ok(Landing::Applied { files: merge.files(), remains })
}

/// Takes the last apply back, and keeps what the user has done since.
pub fn undo(place: &Place) -> Result<Landing> {
    let mut workspace = place.load()?;
    let Some(applied) = workspace.applied.take() else { return Ok(Landing::NothingToUndo) };
    let is_latest = workspace.changes.as_ref().is_some_and(|changes| changes.state == ChangesState::Applied);
    let superseded = applied.get(Path::new(TOP)).filter(|_| !is_latest).cloned();
    let backwards = applied.into_iter().map(|(path, pair)| (path, Pair { base: pair.tip, tip: pair.base })).collect();
    let turn = locks::for_files(&place.user)?;
    let merge = match merge_all(place, &backwards, Direction::Undo)? {
        Ok(merge) => merge,
        Err(obstacle) => return Ok(Landing::UndoBlocked(obstacle)),
    };
    let mut head = None;
    if let Some(changes) = workspace.changes.as_mut().filter(|_| is_latest) {
        changes.landed_at = wall_clock();
        changes.state = ChangesState::Discarded;
        // They wait again, unless the agent has a worktree that no longer counts them as its changes.
        if !place.has_worktree() {
            changes.state = ChangesState::Waiting;
            workspace.starts = changes.starts.clone();
            head = changes.heads.get(Path::new(TOP)).cloned();
        }
    }
    if let Err(obstacle) = write(place, &turn, &merge, &mut workspace)? {
        return Ok(Landing::UndoBlocked(obstacle));
    }
    drop(turn);
    let restore = |head: String| {
        let _turn = locks::for_worktrees(&place.user)?;
        open::set_branch(place, &mut workspace, &head)
    };
    let error = head.map(restore).and_then(Result::err);
    Ok(Landing::Undone { files: merge.files(), superseded, branch_error: error.map(|error| format!("{error:#}")) })
}

fn merge_all(place: &Place, pairs: &ByRepository<Pair>, direction: Direction) -> Result<Result<Merge, Obstacle>> {
    let (mut all, mut conflicts, mut in_the_way) = (Merge::default(), Vec::new(), Vec::new());
    for (path, pair) in pairs {
        let git = place.user.at(path);
        if !git.is_checkout() || disk::blocked_parent(&place.user.folder, path)?.is_some() {
            return Ok(Err(Obstacle::SubmoduleGone(path.clone())));
        }
        let (mut status, own) = (snapshot::status(&git)?, trees::deltas(&git, &pair.base, &pair.tip)?);
        if direction == Direction::Undo {
            // An apply may have written files that git ignores.
            status.add_ignored(&git, own.iter().filter(|delta| delta.old.is_some()).map(|delta| &delta.path))?;
        }
        let before = status.commit(&git, "The user's files")?;
        let merged = merge::merge(&git, pair, &before)?;
        if !merged.conflicts.is_empty() {
            conflicts.extend(merged.conflicts.iter().map(|file| disk::label(path, &strays::original_name(file))));
            continue;
        }
        let after = trees::commit(&git, &merged.tree, &[&before], "The user's files, with changes landed")?;
        let deltas = trees::deltas(&git, &before, &after)?;
        ensure!(!deltas.iter().any(Delta::is_submodule), "Landing this would move a submodule. Use git to merge it");
        // Git merges a new file into an empty one of the same name, and with some merge drivers into any.
        let added: HashSet<_> = own.iter().filter(|delta| delta.old.is_none()).map(|delta| &delta.path).collect();
        let is_overwritten = |delta: &&Delta| delta.old.is_some() && added.contains(&delta.path);
        conflicts.extend(deltas.iter().filter(is_overwritten).map(|delta| disk::label(path, &delta.path)));
        in_the_way.extend(staging::in_the_way(&git.folder, &deltas)?.iter().map(|file| disk::label(path, file)));
        all.pairs.insert(path.clone(), Pair { base: before, tip: after });
        all.deltas.insert(path.clone(), deltas);
    }
    conflicts.dedup();
    Ok(match (conflicts.is_empty(), in_the_way.is_empty()) {
        (false, _) => Err(Obstacle::Conflicts(conflicts)),
        (true, false) => Err(Obstacle::InTheWay(in_the_way)),
        (true, true) => Ok(all),
    })
}

/// Writes the files and then `workspace`, or neither.
fn write(place: &Place, turn: &FilesTurn, merge: &Merge, workspace: &mut Workspace) -> Result<Result<(), Obstacle>> {
    for (path, pair) in &merge.pairs {
        place.pin(workspace, path, &[("before", &pair.base), ("after", &pair.tip)])?;
    }
    let journal = Journal::begin(&place.user.folder, &turn.git_folder)?;
    workspace.landing = journal.id.clone();
    workspace.round += 1;
    let attempt = || {
        let steps = match staging::stage(&place.user, &journal.folder, &merge.deltas)? {
            Ok(steps) => steps,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let proof = place.folder.join(crate::store::workspace::FILE);
        let written = journal.carry_out(steps, proof, &place.plan.subfolder)?;
        if written.is_ok() {
            place.save(workspace)?;
        }
        Ok(written)
    };
    let outcome = attempt();
    // The same as after a kill: it takes everything back, unless the workspace was saved.
    journal.end()?;
    outcome
}

impl Merge {
    fn files(&self) -> Vec<PathBuf> {
        let labels =
            self.deltas.iter().flat_map(|(path, deltas)| deltas.iter().map(|delta| disk::label(path, &delta.path)));
        labels.collect()
    }
}
