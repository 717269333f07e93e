//! Makes what a set-up or a hook has written part of the agent's start, so that it is none of its changes.

use crate::model::Pair;
use crate::workspace::git::{snapshot, trees};
use crate::workspace::{Workspace, disk};
use anyhow::Result;
use std::collections::HashSet;
use std::path::Path;

/// For the `chosen` files, other than those that the agent has changed. It does not save.
pub fn into_start(workspace: &mut Workspace, chosen: impl Fn(&Path) -> bool) -> Result<()> {
    let waiting = workspace.record.ledger.waiting().cloned().unwrap_or_default();
    let own: HashSet<_> = waiting.paths().collect();
    for (path, start) in workspace.record.starts.clone() {
        let git = workspace.worktree.git_at(&path);
        if !git.is_checkout() {
            continue;
        }
        let (status, known) = (snapshot::status(&git)?, waiting.heads.get(&path).unwrap_or(&start));
        let mut deltas = trees::deltas(&git, known, &status.commit(&git, "After the set-up")?)?;
        let is_taken = |file: &Path| chosen(file) && !own.contains(&file.to_owned());
        deltas.retain(|delta| !delta.is_submodule() && is_taken(&disk::label(&path, &delta.path)));
        let (Some(head), false) = (status.head, deltas.is_empty()) else { continue };
        // Waiting changes come to lie on top of the new start, uncommitted.
        let base = waiting.pairs.get(&path).map_or(known, |pair| &pair.base);
        let entries: Vec<_> = deltas.iter().map(trees::Delta::forwards).collect();
        let start = trees::commit(&git, &trees::edit(&git, base, &entries)?, &[&head], "Set-up of the worktree")?;
        workspace.keep(&path, &[&start])?;
        trees::set_entries(&git, &entries, start.len())?;
        git.bytes(&["update-ref", "HEAD", &start])?;
        workspace.record.holds_uncommitted = true;
        let written = Pair { base: base.clone(), tip: start.clone() };
        workspace.record.set_up_writes.entry(path.clone()).or_default().push(written);
        workspace.record.starts.insert(path, start);
    }
    Ok(())
}
