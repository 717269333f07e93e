//! Finds the other agents whose waiting changes touch the same files.

use super::place::Place;
use super::remove;
use crate::model::{Changes, WorkspaceNote};
use crate::store;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const LISTED_AGENTS: usize = 5;
const LISTED_FILES: usize = 20;

fn touched(changes: &Changes) -> BTreeSet<&PathBuf> {
    changes.files.iter().flat_map(|file| std::iter::once(&file.path).chain(&file.renamed_from)).collect()
}

pub fn overlaps(place: &Place) -> Result<Vec<WorkspaceNote>> {
    let workspace = place.load()?;
    let Some(ours) = workspace.waiting().map(touched) else { return Ok(Vec::new()) };
    // Git knows the worktrees of every session. After an undo, changes wait without one.
    let registered =
        remove::registered(place)?.into_iter().filter_map(|(_, link)| Some(link.ancestors().nth(2)?.into()));
    let siblings = std::fs::read_dir(place.folder.join(".."))?.flatten().map(|entry| entry.path());
    // Reading every item of a batch for each of them would take quadratic time.
    let siblings = siblings.take_while(|_| !place.is_in_batch);
    let mut seen = BTreeSet::from([place.id.clone().into()]);
    let is_new = |folder: &PathBuf| folder.file_name().is_some_and(|id| seen.insert(id.to_owned()));
    let overlap = |folder: PathBuf| {
        let theirs = waiting_in(&folder, place)?;
        let files: Vec<_> = touched(&theirs).intersection(&ours).take(LISTED_FILES).copied().cloned().collect();
        if files.is_empty() {
            return None;
        }
        let other = store::read_record(&folder).ok()??;
        let is_same_checkout = other.spec.worktree?.repository == place.plan.repository;
        is_same_checkout.then_some(WorkspaceNote::Overlap { agent: other.name, files })
    };
    Ok(siblings.chain(registered).filter(is_new).filter_map(overlap).take(LISTED_AGENTS).collect())
}

/// A damaged file is reported by whatever acts on that agent.
fn waiting_in(folder: &Path, place: &Place) -> Option<Changes> {
    store::workspace::read(folder, &place.plan).ok()?.changes.filter(Changes::is_waiting)
}
