//! Git can be told to overlook a file. An edit of it is work all the same.

use crate::workspace::git::{self, Git};
use crate::workspace::{Workspace, disk};
use anyhow::Result;

/// Takes those marks out of the worktree's indexes.
pub fn reveal(workspace: &Workspace) -> Result<()> {
    let all = workspace.record.starts.keys().map(|path| workspace.worktree.git_at(path));
    all.filter(Git::is_checkout).try_for_each(|git| reveal_in(&git))
}

fn reveal_in(git: &Git) -> Result<()> {
    let (mut assumed, mut skipped) = (Vec::new(), Vec::new());
    for entry in git::fields(&git.bytes(&["ls-files", "-v", "-z", "--sparse"])?) {
        let [tag, b' ', name @ ..] = entry else { continue };
        if tag.is_ascii_lowercase() {
            assumed.push(disk::path_of(name));
        }
        // A sparse checkout marks the files that it leaves out in the same way.
        if tag.eq_ignore_ascii_case(&b's') && git.folder.join(disk::path_of(name)).is_file() {
            skipped.push(disk::path_of(name));
        }
    }
    for (option, paths) in [("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)] {
        if !paths.is_empty() {
            git.feed(&["update-index", option, "-z", "--stdin"], &git::path_list(&paths))?;
        }
    }
    Ok(())
}
