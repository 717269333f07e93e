//! Git can be told to overlook a file. An edit of it is work all the same.

use crate::workspace::Workspace;
use crate::workspace::git::snapshot::{self, Overlooked};
use crate::workspace::git::{self, Git};
use anyhow::Result;

/// Takes those marks out of the worktree's indexes.
pub fn reveal(workspace: &Workspace) -> Result<()> {
    let all = workspace.record.starts.keys().map(|path| workspace.worktree.git_at(path));
    all.filter(Git::is_checkout).try_for_each(|git| reveal_in(&git))
}

fn reveal_in(git: &Git) -> Result<()> {
    let Overlooked { assumed, skipped } = snapshot::overlooked(git)?;
    for (option, paths) in [("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)] {
        if !paths.is_empty() {
            git.feed(&["update-index", option, "-z", "--stdin"], &git::path_list(&paths))?;
        }
    }
    Ok(())
}
