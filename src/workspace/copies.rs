//! Files as they were on the disk. Git finds and merges changes, but a round trip through its filters can turn a file
//! into a pointer or change its line endings, and it forgets permissions. So the bytes and modes that land, and that
//! come back, are these.

use super::git::trees::Entry;
use super::{Workspace, disk};
use crate::model::derived_id;
use crate::os::files;
use anyhow::{Context, Result};
use std::io::Read;
use std::path::{Path, PathBuf};

pub const FOLDER: &str = "copies";

pub struct Copies(PathBuf);

impl Copies {
    /// The agent's versions.
    pub fn of_work(workspace: &Workspace) -> Copies {
        Copies(workspace.agent.folder.join(FOLDER).join("work"))
    }

    /// The user's versions, which an apply has replaced.
    pub fn of_replaced(workspace: &Workspace) -> Copies {
        Copies(workspace.agent.folder.join(FOLDER).join("replaced"))
    }

    fn folder_for(&self, entry: &Entry) -> PathBuf {
        self.0.join(derived_id(&[&entry.mode, &entry.id]))
    }

    fn file_for(&self, path: &Path, entry: &Entry) -> PathBuf {
        self.folder_for(entry).join(derived_id(&[&path.to_string_lossy()]))
    }

    /// The file that git knows as `entry`: the one at `path`, or else any, since a merge follows renames.
    pub fn find(&self, path: &Path, entry: &Entry) -> Option<PathBuf> {
        let renamed = || Some(self.folder_for(entry).read_dir().ok()?.next()?.ok()?.path());
        Some(self.file_for(path, entry)).filter(|file| file.is_file()).or_else(renamed)
    }

    pub fn add(&self, path: &Path, entry: &Entry, source: &Path) -> Result<()> {
        let (Some(found), copy) = (disk::look(source)?, self.file_for(path, entry)) else { return Ok(()) };
        let has_same_mode = disk::look(&copy)?.is_some_and(|known| known.permissions() == found.permissions());
        if !found.is_file() || has_same_mode && disk::is_same(source, &copy)? {
            return Ok(());
        }
        // Where LFS does not smudge, any git command can turn a file into its pointer.
        if copy.exists() && is_lfs_pointer(source)? {
            return Ok(());
        }
        files::create_folder(&self.folder_for(entry))?;
        let draft = self.0.join("draft");
        let write = || {
            files::absent_is_fine(std::fs::remove_file(&draft))?;
            disk::copy_durably(source, &draft)?;
            std::fs::rename(&draft, &copy)
        };
        write().with_context(|| format!("Cannot keep a copy of {}", source.display()))
    }

    /// Puts the copy, if there is one, in place of what git has just checked out at `target`.
    pub fn restore(&self, path: &Path, entry: &Entry, target: &Path) -> Result<()> {
        if let Some(copy) = self.find(path, entry).filter(|_| target.is_file()) {
            std::fs::remove_file(target)?;
            disk::copy(&copy, target).with_context(|| format!("Cannot write {}", target.display()))?;
        }
        Ok(())
    }
}

pub fn is_lfs_pointer(file: &Path) -> Result<bool> {
    let mut start = Vec::new();
    std::fs::File::open(file)?.take(64).read_to_end(&mut start)?;
    Ok(start.starts_with(b"version https://git-lfs."))
}
