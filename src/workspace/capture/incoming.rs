//! Writes the merge that a resolve has planned into the worktree. Every capture completes that first, so a file that a
//! full disk or a kill has cut short is never taken for the agent's work.

use crate::model::{KEPT, Pair};
use crate::os::files;
use crate::workspace::copies::Copies;
use crate::workspace::git::{Git, snapshot, trees};
use crate::workspace::worktree::sparse;
use crate::workspace::{Workspace, disk};
use anyhow::{Context, Result};
use std::path::Path;

pub fn complete(workspace: &mut Workspace) -> Result<()> {
    for (path, pair) in workspace.record.incoming.clone() {
        let git = workspace.worktree.git_at(&path);
        write(workspace, &git, &path, &pair)
            .context("Cannot write the merge to the worktree. Free some space, and try again")?;
        // The user's attributes may make git read a file differently, which must not look like the agent's edit.
        let as_read = snapshot::status(&git)?.commit(&git, "The merge, as git reads it")?;
        workspace.keep(&path, &[&as_read])?;
        workspace.record.resolving.get_or_insert_default().insert(path.clone(), as_read);
        workspace.record.incoming.remove(&path);
        workspace.save()?;
    }
    Ok(())
}

fn write(workspace: &Workspace, git: &Git, repository: &Path, pair: &Pair) -> Result<()> {
    let start = &workspace.record.starts[repository];
    files::absent_is_fine(std::fs::remove_file(git.git_folder.join("index.lock")))?;
    git.load_index(&pair.base)?;
    keep_edits(workspace, git, repository)?;
    git.bytes(&["read-tree", "--reset", "-u", &pair.tip])?;
    let conflicts = workspace.record.conflicts.iter().filter_map(|file| file.strip_prefix(repository).ok());
    sparse::reveal(&workspace.user().at(repository), git, &pair.tip, &Vec::from_iter(conflicts.map(Path::to_owned)))?;
    for delta in trees::deltas(git, start, &pair.tip)? {
        let label = disk::label(repository, &delta.path);
        let file = git.folder.join(&delta.path);
        delta.new.iter().try_for_each(|entry| Copies::of_work(workspace).restore(&label, entry, &file))?;
    }
    git.bytes(&["reset", "--quiet", "--soft", start]).map(drop)
}

/// After a first try that failed, a file that differs may be half written, or edited by hand since. Either is kept.
fn keep_edits(workspace: &Workspace, git: &Git, repository: &Path) -> Result<()> {
    let kept = workspace.agent.folder.join(KEPT).join("resolve").join(repository);
    for path in crate::workspace::git::fields(&git.bytes(&["ls-files", "-z", "--modified"])?).map(disk::path_of) {
        if git.folder.join(&path).symlink_metadata().is_ok_and(|found| found.is_file()) {
            files::absent_is_fine(std::fs::remove_file(kept.join(&path)))?;
            disk::copy(&git.folder.join(&path), &kept.join(&path))?;
        }
    }
    Ok(())
}
