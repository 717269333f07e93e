//! Private, durable files.

use super::platform;
use anyhow::{Context, Result};
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

pub fn create_folder(folder: &Path) -> Result<()> {
    platform::private_folder()
        .recursive(true)
        .create(folder)
        .with_context(|| format!("Cannot create {}", folder.display()))
}

/// Replaces `file` whole or not at all: write, sync, rename.
pub fn write(file: &Path, bytes: &[u8]) -> Result<()> {
    write_from(file, bytes)
}

pub fn write_from(file: &Path, source: impl io::Read) -> Result<()> {
    replace(file, source, sync)
}

/// As `write`, for a file that is made again, or no longer needed, after a loss of power.
pub fn write_unsynced(file: &Path, bytes: &[u8]) -> Result<()> {
    replace(file, bytes, |_| Ok(()))
}

/// Hands a file's bytes to the drive. On macOS `sync_all` would also empty the drive's whole cache, which is slow, and
/// which network shares refuse.
pub fn sync(file: &File) -> io::Result<()> {
    #[cfg(target_os = "macos")]
    return Ok(rustix::fs::fsync(file)?);
    #[cfg(not(target_os = "macos"))]
    file.sync_all()
}

/// As `sync`, and all that was synced before leaves the drive's cache too, where the disk can do that.
#[cfg(unix)]
pub fn sync_fully(file: &File) -> io::Result<()> {
    file.sync_all().or_else(|error| if cfg!(target_os = "macos") { sync(file) } else { Err(error) })
}

fn replace(file: &Path, mut source: impl io::Read, sync: fn(&File) -> io::Result<()>) -> Result<()> {
    let mut replace = || -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(Path::new(".")))?;
        io::copy(&mut source, draft.as_file_mut())?;
        draft.flush()?;
        sync(draft.as_file())?;
        // Not `persist`: on Windows only the standard library's rename replaces a file that is being read.
        let (_, draft) = draft.keep()?;
        platform::despite_readers(|| std::fs::rename(&draft, file)).inspect_err(|_| drop(std::fs::remove_file(&draft)))
    };
    replace().with_context(|| format!("Cannot write {}", file.display()))
}

/// For a file that another program creates, and may not have created yet.
pub fn make_private(file: &Path) -> io::Result<()> {
    absent_is_fine(platform::make_private(file)).map(drop)
}

pub fn absent_is_fine<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// A folder in the system's temporary folder that only this user can enter.
pub fn private_temp_folder() -> Result<tempfile::TempDir> {
    private_folder_in(&std::env::temp_dir()).context("Cannot create a temporary folder; check TMPDIR")
}

pub fn private_folder_in(place: &Path) -> io::Result<tempfile::TempDir> {
    platform::private_temp_folder().prefix("offshoot-").tempdir_in(place)
}
