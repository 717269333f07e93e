//! Finds out whether a change that fails in a clean place passes with what else lies in its worktree. That gives no
//! verdict: it only explains one.

use super::checker::Checker;
use crate::model::{Stage, Staged};
use crate::workspace::git::{TOP, snapshot};
use crate::workspace::worktree::include::{self, Wanted};
use crate::workspace::worktree::{Worktree, output};
use crate::workspace::{Workspace, disk};
use anyhow::Result;
use std::path::{Path, PathBuf};

const LISTED_FILES: usize = 8;

/// The files and whole folders in the worktree that git ignores, other than caches.
fn ignored(workspace: &Workspace) -> Result<Vec<PathBuf>> {
    if !workspace.worktree.exists() {
        return Ok(Vec::new());
    }
    let listed = snapshot::status(&workspace.worktree.git())?.ignored;
    let mut ignored = Vec::from_iter(listed.iter().map(|path| path.components().collect::<PathBuf>()));
    ignored.retain(|path| !output::is_cache(&workspace.worktree.path.join(path)));
    Ok(ignored)
}

/// Those among them in which the agent has written.
pub fn written_and_ignored(workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let Stage::Ready(since) = workspace.record.stage else { return Ok(Vec::new()) };
    let mut written = ignored(workspace)?;
    written.retain(|path| disk::is_written_since(&workspace.worktree.path.join(path), since, &[]));
    Ok(labels(&written))
}

fn labels(paths: &[PathBuf]) -> Vec<PathBuf> {
    paths.iter().take(LISTED_FILES).map(|path| disk::label(Path::new(TOP), path)).collect()
}

/// Runs the check, with no set-up, on a copy of the worktree. If it passes there, this returns the likely causes.
pub fn passes_only_with(workspace: &Workspace, checker: &mut Checker) -> Result<Option<Vec<PathBuf>>> {
    let Some(set) = workspace.record.ledger.waiting() else { return Ok(None) };
    let ignored = ignored(workspace)?;
    let written = written_and_ignored(workspace)?;
    let has_set_up = workspace.agent.spec.setup.is_some();
    if written.is_empty() && (!has_set_up || ignored.is_empty() && set.set_up_writes.is_empty()) {
        return Ok(None);
    }
    let staged = Staged { base: set.before(), files: set.after() };
    let has_passed = checker.visit(&staged, &workspace.agent, |place| {
        for path in &ignored {
            disk::remove_anything(&place.worktree.path.join(path))?;
        }
        let from_worktree = Worktree { user: workspace.worktree.git(), ..place.worktree.clone() };
        include::copy(&from_worktree, &Wanted::read(&workspace.worktree.path, &["*".into()])?, &ignored);
        Ok(place.check()?.check.passed)
    })?;
    Ok(has_passed.then(|| if written.is_empty() { labels(&ignored) } else { written }))
}
