//! The user's files as a target: candidates are written whole or not at all.

use super::candidate::Candidate;
use super::staging::{self, Direction};
use crate::model::{ByRepository, CommitId, OrObstacle, Pair};
use crate::os::files;
use crate::workspace::copies::Copies;
use crate::workspace::git::TOP;
use crate::workspace::git::trees::{self, Entry};
use crate::workspace::journal::branch_move::BranchMove;
use crate::workspace::journal::swap::OLD;
use crate::workspace::journal::{self, Writing};
use crate::workspace::{Workspace, disk};
use anyhow::{Context, Result};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Each candidate builds on the one before. Its workspace has the record that is to be stored with it.
pub fn write(
    landings: &mut [(Workspace, Candidate)],
    direction: Direction,
    branch: Option<BranchMove>,
) -> Result<OrObstacle<()>> {
    let (first, _) = landings.first().context("A landing has an agent")?;
    let user = first.user().clone();
    let spared = first.plan.subfolder.clone();
    let mut whole = ByRepository::<Pair>::new();
    let mut authors = HashMap::<PathBuf, Vec<&Workspace>>::new();
    let mut pins = ByRepository::<Vec<(&Workspace, &CommitId)>>::new();
    for (workspace, candidate) in landings.iter() {
        for (path, pair) in &candidate.pairs {
            whole.entry(path.clone()).or_insert_with(|| pair.clone()).tip = pair.tip.clone();
            pins.entry(path.clone()).or_default().push((workspace, &pair.tip));
        }
        // Git must be able to look for the part for as long as the ledger has it.
        for (_, part) in workspace.record.ledger.parts().filter(|_| direction == Direction::Apply) {
            let committed = part.commit.iter().map(|commit| (Path::new(TOP), &commit.pair));
            for (path, pair) in part.brought.iter().map(|(path, pair)| (path.as_path(), pair)).chain(committed) {
                pins.entry(path.to_owned()).or_default().extend([(workspace, &pair.base), (workspace, &pair.tip)]);
            }
        }
        candidate.changed_files().into_iter().for_each(|file| authors.entry(file).or_default().push(workspace));
    }
    let difference =
        |(path, pair): (PathBuf, Pair)| Ok((path.clone(), trees::deltas(&user.at(&path), &pair.base, &pair.tip)?));
    let deltas: ByRepository<_> = match &*landings {
        [(_, only)] => only.deltas.clone(),
        _ => whole.into_iter().map(difference).collect::<Result<_>>()?,
    };
    let find_copy = |path: &Path, entry: &Entry| {
        let workspace = authors.get(path)?.last()?;
        let replaced = Copies::of_replaced(workspace).find(path, entry).filter(|_| direction == Direction::Undo);
        replaced.or_else(|| Copies::of_work(workspace).find(path, entry))
    };
    let staged = files::private_temp_folder()?;
    let steps = match staging::stage(&user, staged.path(), &deltas, direction, &find_copy)? {
        Ok(steps) => steps,
        Err(obstacle) => return Ok(Err(obstacle)),
    };
    for (repository, deltas) in deltas.iter().filter(|_| direction == Direction::Apply) {
        for (delta, old) in deltas.iter().filter_map(|delta| Some((delta, delta.old.as_ref()?))) {
            let label = disk::label(repository, &delta.path);
            let file = staged.path().join(OLD).join(repository).join(&delta.path);
            for workspace in authors.get(&label).into_iter().flatten() {
                Copies::of_replaced(workspace).add(&label, old, &file)?;
            }
        }
    }
    for (path, commits) in pins.into_iter().filter(|(path, _)| user.at(path).is_checkout()) {
        Workspace::pin_all(&user.at(&path), commits)?;
    }
    let records =
        landings.iter_mut().map(|(workspace, _)| (workspace.agent.folder.as_path(), &mut workspace.record)).collect();
    journal::write(&user, Writing { steps, staged: staged.path(), records, branch, spared: &spared })
}
