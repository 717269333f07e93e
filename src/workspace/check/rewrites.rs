//! What a set-up or a check rewrites in a change's own files, or in the lock file of a manifest that the change edits.
//! That belongs to the change. All else that they write goes with their place.

use crate::change::lock_files;
use crate::model::{ByRepository, Commits, Staged};
use crate::os::files;
use crate::workspace::git::trees::{self, Delta};
use crate::workspace::git::{self, Git};
use crate::workspace::worktree::Worktree;
use anyhow::Result;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The files whose rewrites would count, each with its size and time before any command ran.
pub struct Watch(ByRepository<BTreeMap<PathBuf, Stamp>>);

type Stamp = (u64, Option<SystemTime>);

fn stamp(file: &Path) -> Option<Stamp> {
    let found = file.symlink_metadata().ok().filter(|found| found.is_file())?;
    Some((found.len(), found.modified().ok()))
}

impl Watch {
    pub fn begin(worktree: &Worktree, staged: &Staged) -> Result<Watch> {
        let mut watched = ByRepository::new();
        for (repository, files) in &staged.files {
            let git = worktree.git_at(repository);
            let own = trees::deltas(&git, staged.base.get(repository).unwrap_or(files), files)?;
            let paths =
                own.into_iter().flat_map(|delta| [lock_files::locks_of(&delta.path), vec![delta.path]].concat());
            let stamped = paths.filter_map(|path| Some((stamp(&git.folder.join(&path))?, path)));
            watched.insert(repository.clone(), stamped.map(|(stamp, path)| (path, stamp)).collect());
        }
        Ok(Watch(watched))
    }

    /// The staged files with those rewrites, as commits that the user's git can read. None if there were none.
    pub fn end(self, worktree: &Worktree, staged: &Staged) -> Result<Option<Commits>> {
        let mut rewritten = staged.files.clone();
        for (repository, watched) in self.0 {
            let git = worktree.git_at(&repository);
            let is_written =
                |(path, before): &(PathBuf, Stamp)| stamp(&git.folder.join(path)).is_some_and(|now| now != *before);
            let written = Vec::from_iter(watched.into_iter().filter(is_written).map(|(path, _)| path));
            let files = &staged.files[&repository];
            let base = staged.base.get(&repository).unwrap_or(files);
            // After a command that has moved HEAD, the files are those of some other commit.
            if written.is_empty() || git.commit_of("HEAD")?.as_ref() != Some(base) {
                continue;
            }
            let edits = edits_among(&git, base, files, &written)?;
            if !edits.is_empty() {
                let tree = trees::edit(&git, files, &Vec::from_iter(edits.iter().map(Delta::forwards)))?;
                let commit = trees::commit(&git, &tree, &[files], "As the set-up and the check rewrote it")?;
                worktree.hand_over(&repository, &[&commit], Some(files))?;
                rewritten.insert(repository, commit);
            }
        }
        Ok((rewritten != staged.files).then_some(rewritten))
    }
}

/// A file that git did not have is no rewrite. Nor is one that is back as in the base, as after a `git stash`.
fn edits_among(git: &Git, base: &str, files: &str, written: &[PathBuf]) -> Result<Vec<Delta>> {
    let scratch = files::private_temp_folder()?;
    let git = git.with_index(scratch.path().join("index"));
    git.bytes(&["read-tree", files])?;
    git.feed(&["update-index", "--add", "--replace", "-z", "--stdin"], &git::path_list(written))?;
    let tree = trees::write_tree(&git)?;
    let differs_from_base: HashSet<_> = trees::deltas(&git, base, &tree)?.into_iter().map(|delta| delta.path).collect();
    let mut edits = trees::deltas(&git, files, &tree)?;
    edits.retain(|delta| delta.old.is_some() && delta.new.is_some() && differs_from_base.contains(&delta.path));
    Ok(edits)
}
