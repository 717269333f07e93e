//! Decides on a worktree, and changes nothing.

use super::git::Git;
use super::include::Wanted;
use super::{disk, snapshot};
use crate::model::{PlanNote, Worktree, WorktreeFrom};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

/// `label` tells the agent's branch from others. The notes are for the receipt.
pub fn plan(cwd: &Path, label: &str, from: WorktreeFrom, has_setup: bool) -> Result<(Worktree, Vec<PlanNote>)> {
    let here = Git::new(cwd);
    let repository = here
        .path(&["--show-toplevel"])
        .context("A worktree needs a git repository. Run `git init` and commit, or do without a worktree")?;
    let git = Git::new(&repository);
    let status = snapshot::status(&git)?;
    let head = status
        .head
        .context("A worktree needs a commit, and this repository has none. Commit, or do without a worktree")?;
    let mut branch = format!("offshoot/{}", label.replace('/', "-"));
    if git.commit_of("refs/heads/offshoot")?.is_some() {
        branch = without_folder(&branch);
    }

    let mut notes = vec![PlanNote::Branch { branch: branch.clone(), from }];
    if status.is_dirty && from == WorktreeFrom::Head {
        notes.push(PlanNote::UncommittedBehind);
    }
    let behind = left_behind(&repository, &status.ignored)?;
    if !behind.is_empty() && !has_setup {
        notes.push(PlanNote::IgnoredBehind(behind));
    }
    let subfolder = here.text(&["rev-parse", "--show-prefix"])?.into();
    Ok((Worktree { repository, subfolder, branch, head, from }, notes))
}

/// A branch named `offshoot` blocks every name that starts with `offshoot/`.
pub fn without_folder(branch: &str) -> String {
    branch.replace('/', "-")
}

/// The ignored folders and `.env` files that the worktree will lack, those nearest the top first.
fn left_behind(repository: &Path, ignored: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let wanted = Wanted::read(repository)?;
    let is_missed = |path: &PathBuf| {
        let is_folder = repository.join(path).is_dir();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        (is_folder && name != "__pycache__" || name.starts_with(".env")) && !wanted.has(path, is_folder)
    };
    let mut behind: Vec<_> = ignored.iter().map(|path| disk::label(Path::new(""), path)).filter(is_missed).collect();
    behind.sort_by_key(|path| path.iter().count());
    Ok(behind)
}
