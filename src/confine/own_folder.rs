//! A worktree's private folder among the temporary files. Its path is short enough for a socket, and lies in no
//! repository. It goes some time after the worktree does, so a crash leaves nothing to clean up.

use super::Scope;
use crate::model::derived_id;
use crate::os::{files, platform};
use anyhow::{Result, anyhow, ensure};
use std::fs;
use std::path::{Path, PathBuf};

/// Holds the worktree's path.
const OWNER: &str = "worktree";

pub struct OwnFolder(PathBuf);

/// A worktree that is made again at the same path gets another name, and so finds nothing of the last one.
fn name_for(worktree: &Path) -> String {
    let birth = worktree.metadata().and_then(|folder| folder.created()).ok();
    derived_id(&[&worktree.to_string_lossy(), &format!("{birth:?}")])[..12].to_owned()
}

#[cfg(unix)]
fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

#[cfg(not(unix))]
fn user() -> u32 {
    0
}

/// Anyone can make a folder of that name, and would then get the commands and their keys.
fn is_private(folder: &fs::Metadata) -> bool {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(folder) != user() {
        return false;
    }
    folder.is_dir()
}

impl OwnFolder {
    /// Where it may be, best first.
    pub fn places(scope: &Scope) -> impl Iterator<Item = OwnFolder> + use<> {
        let name = Path::new(&format!("offshoot-confined-{}", user())).join(name_for(&scope.worktree));
        platform::socket_places().into_iter().rev().map(move |place| OwnFolder(place.join(&name)))
    }

    /// Makes it if it is not there.
    pub fn of(scope: &Scope) -> Result<OwnFolder> {
        let mut outcome = Err(anyhow!("There is no temporary folder"));
        for own in OwnFolder::places(scope) {
            outcome = own.make(&scope.worktree).map(|()| own);
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    fn make(&self, worktree: &Path) -> Result<()> {
        let all = self.0.parent().unwrap_or(&self.0);
        files::create_folder(all)?;
        ensure!(is_private(&all.symlink_metadata()?), "{} is not a folder of yours. Set TMPDIR.", all.display());
        files::create_folder(&self.temporary())?;
        if !self.0.join(OWNER).exists() {
            fs::write(self.0.join(OWNER), worktree.as_os_str().as_encoded_bytes())?;
        }
        // Inside another confinement, a folder that exists may still be out of reach.
        fs::File::options().append(true).create(true).open(self.lock())?;
        Ok(())
    }

    /// The only part that commands need to write to.
    pub fn temporary(&self) -> PathBuf {
        self.0.join("tmp")
    }

    pub fn lock(&self) -> PathBuf {
        self.0.join("lock")
    }

    /// What the agent has been denied, a line of JSON each.
    pub fn denials(&self) -> PathBuf {
        self.0.join("denials")
    }

    /// A keeper cannot change its policy, so a scope with other paths has another.
    #[cfg(unix)]
    pub fn socket(&self, scope: &Scope) -> PathBuf {
        self.0.join(&derived_id(&[&format!("{scope:?}")])[..8])
    }

    /// Removes the folders of worktrees that are gone. What cannot be removed now is tried again by the next keeper.
    #[cfg(unix)]
    pub fn remove_outlived(&self) {
        let all = self.0.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
        for folder in all {
            let Ok(worktree) = fs::read_to_string(folder.path().join(OWNER)) else { continue };
            let is_gone = Path::new(&worktree).try_exists().is_ok_and(|exists| !exists);
            let is_replaced = folder.file_name() != *name_for(Path::new(&worktree));
            // An empty file is still being written.
            if !worktree.is_empty() && (is_gone || is_replaced) {
                fs::remove_dir_all(folder.path()).ok();
            }
        }
    }
}
