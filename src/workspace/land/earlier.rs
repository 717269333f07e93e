//! Puts an agent's earlier work before its later work, so that both land as one.

use crate::model::{ByRepository, CommitId, Pair, Target};
use crate::workspace::git::{Git, TOP, merge, trees};
use crate::workspace::sight::{Sight, top_pair};
use crate::workspace::{Workspace, disk};
use anyhow::Result;
use std::path::{Path, PathBuf};

/// The error has the files in which the earlier and the later work conflict.
pub type Combined = Result<ByRepository<Pair>, Vec<PathBuf>>;

pub fn put_before(user: &Git, mut earlier: Pair, mut later: ByRepository<Pair>) -> Result<Combined> {
    if let Some(pair) = top_pair(&later) {
        let merged = merge::merge(user, pair, &earlier.tip)?;
        if !merged.conflicts.is_empty() {
            return Ok(Err(merged.conflicts.iter().map(|file| disk::label(Path::new(TOP), file)).collect()));
        }
        earlier.tip = trees::commit(user, &merged.tree, &[&earlier.base], "Earlier and later changes")?;
    }
    later.insert(TOP.into(), earlier);
    Ok(Ok(later))
}

/// After `--branch`, an agent goes on from that commit. Its later work then needs the earlier, unless `base` has that.
pub fn with_branch_commits(
    workspace: &Workspace,
    mut pairs: ByRepository<Pair>,
    base: &CommitId,
    sight: &Sight,
) -> Result<Combined> {
    let user = workspace.user();
    let ledger = &workspace.record.ledger;
    let Some(start) = top_pair(&pairs).map(|pair| pair.base.clone()) else { return Ok(Ok(pairs)) };
    for (_, part) in ledger.parts().rev().filter(|(index, _)| !ledger.is_of_current_set(*index)) {
        if let (Target::Branch(_), Some(commit)) = (&part.target, &part.commit)
            && trees::is_ancestor(user, &commit.pair.tip, &start)?
            && !sight.is_in_commit(base, part)?
        {
            pairs = match put_before(user, commit.pair.clone(), pairs)? {
                Ok(combined) => combined,
                conflicts => return Ok(conflicts),
            };
        }
    }
    Ok(Ok(pairs))
}
