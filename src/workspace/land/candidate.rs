//! What the checkout would hold with change sets merged in. Nothing here writes anything of the user's.

use super::join::{self, Allowed};
use super::staging::{self, Direction};
use crate::change::lock_files;
use crate::model::{ByRepository, Commits, Join, Obstacle, OrObstacle, Pair, Preview};
use crate::os::files;
use crate::workspace::copies::Copies;
use crate::workspace::git::checkout::Snapshot;
use crate::workspace::git::trees::{self, Delta};
use crate::workspace::git::{Git, merge, spelling};
use crate::workspace::{Workspace, disk, journal, piece};
use anyhow::{Result, ensure};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// One change set, merged onto some files.
#[derive(Clone, Default)]
pub struct Candidate {
    /// All of the files, with it.
    pub files: Commits,
    /// For the repositories that it changes: the files before and after, and their difference.
    pub pairs: ByRepository<Pair>,
    pub deltas: ByRepository<Vec<Delta>>,
    pub joins: Vec<Join>,
}

impl Candidate {
    pub fn changed_files(&self) -> Vec<PathBuf> {
        self.deltas
            .iter()
            .flat_map(|(path, deltas)| deltas.iter().map(|delta| disk::label(path, &delta.path)))
            .collect()
    }

    /// Whether it changes this file of the repository, or a manifest that the file is the lock of.
    pub fn answers_for(&self, repository: &Path, file: &Path) -> bool {
        let follows =
            |delta: &Delta| delta.path == file || lock_files::locks_of(&delta.path).iter().any(|lock| lock == file);
        self.deltas.get(repository).is_some_and(|deltas| deltas.iter().any(follows))
    }
}

/// A merge that also keeps both of two insertions at one place, where that is allowed and safe.
pub fn joined(
    user: &Git,
    onto: &Commits,
    pairs: &ByRepository<Pair>,
    allowed: Allowed,
) -> Result<OrObstacle<Candidate>> {
    merge_and_join(user, onto, pairs, Direction::Apply, allowed)
}

pub fn merge(
    user: &Git,
    onto: &Commits,
    pairs: &ByRepository<Pair>,
    direction: Direction,
) -> Result<OrObstacle<Candidate>> {
    merge_and_join(user, onto, pairs, direction, Allowed::default())
}

fn merge_and_join(
    user: &Git,
    onto: &Commits,
    pairs: &ByRepository<Pair>,
    direction: Direction,
    allowed: Allowed,
) -> Result<OrObstacle<Candidate>> {
    let mut candidate = Candidate { files: onto.clone(), ..Candidate::default() };
    let mut conflicts = Vec::new();
    for (path, pair) in pairs {
        let git = user.at(path);
        let Some(before) = onto.get(path) else {
            return Ok(Err(Obstacle::SubmoduleGone(path.clone())));
        };
        let mut merged = match direction {
            Direction::Apply => merge::merge(&git, pair, before)?,
            Direction::Undo => merge::without_drivers(&git, pair, before)?,
        };
        match direction {
            Direction::Apply => candidate.joins.extend(join::settle(&git, path, pair, before, &mut merged, allowed)?),
            Direction::Undo => join::settle_removals(&git, pair, before, &mut merged)?,
        }
        if !merged.conflicts.is_empty() {
            conflicts.extend(merged.conflicts.iter().map(|file| disk::label(path, &merge::original_name(file))));
            continue;
        }
        let after = trees::commit(&git, &merged.tree, &[before], "The user's files, with changes landed")?;
        let deltas = trees::deltas(&git, before, &after)?;
        ensure!(!deltas.iter().any(Delta::is_submodule), "Landing this would move a submodule. Use git to merge it");
        let twins = spelling::new_twins(&git, &after, &deltas)?;
        if !twins.is_empty() {
            return Ok(Err(Obstacle::InTheWay(twins.iter().map(|file| disk::label(path, file)).collect())));
        }
        // Git merges a new file into an empty one of the same name, and with some merge drivers into any.
        if !merged.combined.is_empty() {
            let own = trees::deltas(&git, &pair.base, &pair.tip)?;
            let added: HashSet<_> = own.iter().filter(|delta| delta.old.is_none()).map(|delta| &delta.path).collect();
            let is_overwritten = |delta: &&Delta| delta.old.is_some() && added.contains(&delta.path);
            conflicts.extend(deltas.iter().filter(is_overwritten).map(|delta| disk::label(path, &delta.path)));
        }
        candidate.files.insert(path.clone(), after.clone());
        candidate.pairs.insert(path.clone(), Pair { base: before.clone(), tip: after });
        candidate.deltas.insert(path.clone(), deltas);
    }
    conflicts.dedup();
    Ok(if conflicts.is_empty() { Ok(candidate) } else { Err(Obstacle::Conflicts(conflicts)) })
}

pub fn users_files(user: &Git) -> Result<Snapshot> {
    journal::while_whole(user, || Snapshot::of_files(user, &ByRepository::new()))
}

/// The joins with which the agent's changes have landed, or else those that they would need in the user's files now.
pub fn joins_of(workspace: &Workspace) -> Result<Vec<Join>> {
    let ledger = &workspace.record.ledger;
    if ledger.waiting().is_none() || workspace.agent.is_active() {
        return Ok(ledger.current_parts().flat_map(|(_, part)| part.joins.clone()).collect());
    }
    let user = &workspace.user().with_throwaway_objects()?;
    let merged =
        joined(user, &users_files(user)?.commits, &piece::waiting(user, ledger)?, Allowed::expected(workspace))?;
    Ok(merged.map(|candidate| candidate.joins).unwrap_or_default())
}

/// Whether what waits of the agent's changes would apply to the user's files as they are. It runs no check.
pub fn preview(workspace: &Workspace) -> Preview {
    preview_with(workspace, Allowed::expected(workspace))
}

pub fn preview_with(workspace: &Workspace, allowed: Allowed) -> Preview {
    let ledger = &workspace.record.ledger;
    if let Some(unfinished) = ledger.current_set().and_then(|set| set.unfinished.as_ref()) {
        return Preview::Blocked(Obstacle::Unfinished(unfinished.clone()));
    }
    let copies = Copies::of_work(workspace);
    let rehearse = || {
        let user = &workspace.user().with_throwaway_objects()?;
        let files = Snapshot::of_files(user, &ByRepository::new())?.commits;
        match joined(user, &files, &piece::waiting(user, ledger)?, allowed)? {
            Ok(Candidate { deltas, .. }) => {
                let find_copy = |path: &_, entry: &_| copies.find(path, entry);
                staging::stage(user, files::private_temp_folder()?.path(), &deltas, Direction::Apply, &find_copy)
            }
            Err(obstacle) => Ok(Err(obstacle)),
        }
    };
    match journal::while_whole(workspace.user(), rehearse) {
        Ok(Ok(_)) => Preview::Clean,
        Ok(Err(obstacle)) => Preview::Blocked(obstacle),
        Err(error) => Preview::Unknown { error: format!("{error:#}") },
    }
}
