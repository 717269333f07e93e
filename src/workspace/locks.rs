//! Turns at a repository, across all supervisors. No hook runs during a turn, so none that hangs can hold one.

use super::git::Git;
use super::journal;
use anyhow::{Context, Result, bail};
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(120);

/// For adding and removing worktrees and branches: git's own locks fail rather than wait.
pub fn for_worktrees(git: &Git) -> Result<File> {
    lock(&git.own_folder("--git-common-dir")?.join("offshoot.lock"))
}

/// While this is held, no apply in the user's checkout is half done.
pub struct FilesTurn {
    pub git_folder: PathBuf,
    _lock: File,
}

pub fn for_files(user: &Git) -> Result<FilesTurn> {
    let git_folder = user.own_folder("--git-dir")?;
    let _lock = lock(&git_folder.join("offshoot-files.lock"))?;
    journal::recover(&user.folder, &git_folder)?;
    Ok(FilesTurn { git_folder, _lock })
}

/// Takes back an apply that was cut short, if the checkout around `folder` has one.
pub fn recover(folder: &Path) -> Result<()> {
    let checkout = folder.ancestors().map(Git::new).find(Git::is_checkout);
    if let Some(user) = checkout.filter(|user| journal::may_be_open(&user.folder)) {
        for_files(&user)?;
    }
    Ok(())
}

fn lock(path: &Path) -> Result<File> {
    let context = || format!("Cannot lock {}", path.display());
    let (file, start) = (File::create(path).with_context(context)?, Instant::now());
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error).with_context(context),
            Err(TryLockError::WouldBlock) if start.elapsed() > PATIENCE => {
                bail!("Another agent's git command has held {} for two minutes. Try again", path.display())
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
        }
    }
}
