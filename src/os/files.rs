//! Private, durable files.

use super::platform;
use anyhow::{Context, Result};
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

pub fn write_from(file: &Path, mut source: impl io::Read) -> Result<()> {
    let mut replace = || -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(Path::new(".")))?;
        io::copy(&mut source, draft.as_file_mut())?;
        draft.flush()?;
        draft.as_file().sync_all()?;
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
