//! Files as they were on the disk. Git finds and merges changes, but a round trip through its filters can turn a file
//! into a pointer or change its line endings, and it forgets permissions. So the bytes and modes that land, and that
//! come back, are these.

use super::git::trees::Entry;
use super::{Workspace, disk};
use crate::model::derived_id;
use crate::os::files;
use anyhow::{Context, Result};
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

    fn file_for(&self, path: &Path, entry: &Entry) -> PathBuf {
        self.0.join(derived_id(&[&path.to_string_lossy(), &entry.mode, &entry.id]))
    }

    /// The file at `path` that git knows as `entry`.
    pub fn find(&self, path: &Path, entry: &Entry) -> Option<PathBuf> {
        Some(self.file_for(path, entry)).filter(|file| file.is_file())
    }

    pub fn add(&self, path: &Path, entry: &Entry, source: &Path) -> Result<()> {
        let (Some(found), copy) = (disk::look(source)?, self.file_for(path, entry)) else { return Ok(()) };
        let has_same_mode = disk::look(&copy)?.is_some_and(|known| known.permissions() == found.permissions());
        if !found.is_file() || has_same_mode && disk::is_same(source, &copy)? {
            return Ok(());
        }
        files::create_folder(&self.0)?;
        let draft = copy.with_extension("new");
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
