//! The ignored files that an agent wrote are in no commit, so copies of them wait out a check, which may delete them.

use crate::model::Stage;
use crate::workspace::worktree::trash;
use crate::workspace::{Workspace, copies, disk};
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

/// They are copied before every check.
const MOST_BYTES: u64 = 100 * 1024 * 1024;

fn folder(workspace: &Workspace) -> PathBuf {
    workspace.agent.folder.join(copies::FOLDER).join("ignored")
}

/// `ignored` has files and whole folders.
pub fn copy_aside(workspace: &Workspace, ignored: &[PathBuf]) -> Result<()> {
    let (record, top, aside) = (&workspace.record, &workspace.worktree.path, folder(workspace));
    disk::remove_folder(&aside)?;
    let Stage::Ready(since) = record.stage else { return Ok(()) };
    let own =
        |path| trash::written_by_agent(&top.join(path).components().collect::<PathBuf>(), since, &record.check_times);
    let size = |file: &PathBuf| file.metadata().map_or(0, |found| found.len());
    let (mut files, mut bytes): (Vec<_>, _) = (ignored.iter().flat_map(own).collect(), 0);
    files.sort_by_cached_key(size);
    for file in files {
        bytes += size(&file);
        if bytes <= MOST_BYTES {
            let copied = disk::copy(&file, &aside.join(file.strip_prefix(top)?));
            crate::os::files::absent_is_fine(copied).with_context(|| format!("Cannot copy {}", file.display()))?;
        }
    }
    Ok(())
}

/// Puts back those that are gone. The check's end has been noted.
pub fn put_back(workspace: &Workspace) -> Result<()> {
    let (top, aside) = (&workspace.worktree.path, folder(workspace));
    for copy in walkdir::WalkDir::new(&aside).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let path = copy.path().strip_prefix(&aside)?;
        if disk::blocked_parent(top, path)?.is_none() && disk::look(&top.join(path))?.is_none() {
            // A file's time tells who wrote it, and this one is not the check's.
            let later = SystemTime::now() + Duration::from_millis(1);
            disk::copy_with_time(copy.path(), &top.join(path), later)
                .with_context(|| format!("Cannot put {} back", path.display()))?;
        }
    }
    disk::remove_folder(&aside)
}
