//! A worktree has the user's sparse checkout. That alone would hide files which they have, or will have after a landing.

use crate::workspace::disk;
use crate::workspace::git::{self, Git, trees};
use anyhow::Result;
use std::collections::HashSet;
use std::path::PathBuf;

/// Writes the files of `commit` that git has left out of the worktree, if the user has them, they are new or changed,
/// or they are among `also`.
pub fn reveal(user: &Git, own: &Git, commit: &str, also: &[PathBuf]) -> Result<()> {
    if !own.is_sparse() {
        return Ok(());
    }
    let mut wanted: HashSet<_> = tagged(user, b'H')?.into_iter().chain(also.iter().cloned()).collect();
    if let Some(head) = user.commit_of("HEAD")? {
        wanted.extend(trees::deltas(own, &head, commit)?.into_iter().map(|delta| delta.path));
    }
    let mut hidden = tagged(own, b'S')?;
    hidden.retain(|path| wanted.contains(path));
    let args = ["checkout-index", "--force", "--index", "--ignore-skip-worktree-bits", "-z", "--stdin"];
    own.feed(&args, &git::path_list(&hidden))?;
    own.watch_present_files()
}

/// Git tags a tracked file with `S` if it is left out, and with `H` if not.
fn tagged(git: &Git, tag: u8) -> Result<Vec<PathBuf>> {
    let listing = git.bytes(&["ls-files", "-t", "-z"])?;
    Ok(git::fields(&listing).filter_map(|entry| entry.strip_prefix(&[tag, b' '])).map(disk::path_of).collect())
}
