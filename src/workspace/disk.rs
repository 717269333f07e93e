//! Looks at files and moves them, without ever following a link.

use crate::model::Millis;
use crate::os::{files, platform};
use anyhow::{Context, Result};
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

#[cfg(unix)]
pub fn path_of(bytes: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(windows)]
pub fn path_of(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// A path as it is stored and shown: valid Unicode, with forward slashes.
pub fn label(repository: &Path, path: &Path) -> PathBuf {
    let names: Vec<_> = repository.iter().chain(path).map(|name| name.to_string_lossy()).collect();
    names.join("/").into()
}

/// What is at `path` itself, if anything.
pub fn look(path: &Path) -> Result<Option<Metadata>> {
    match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some).with_context(|| format!("Cannot look at {}", path.display())),
    }
}

/// The folders on the way to a relative path, from the top.
pub fn parents(path: &Path) -> Vec<&Path> {
    let mut parents: Vec<_> = path.ancestors().skip(1).filter(|parent| *parent != Path::new("")).collect();
    parents.reverse();
    parents
}

/// The first thing on the way from `root` to `path` that is a file or a link, where a folder should be.
pub fn blocked_parent<'a>(root: &Path, path: &'a Path) -> Result<Option<&'a Path>> {
    for parent in parents(path) {
        match look(&root.join(parent))? {
            Some(found) if found.is_dir() => {}
            Some(_) => return Ok(Some(parent)),
            None => break,
        }
    }
    Ok(None)
}

pub fn has_entries(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some())
}

/// Whether both are files with the same bytes, or links with the same target.
pub fn is_same(one: &Path, other: &Path) -> Result<bool> {
    let (Some(first), Some(second)) = (look(one)?, look(other)?) else { return Ok(false) };
    let compare = || -> io::Result<bool> {
        if first.is_symlink() && second.is_symlink() {
            return Ok(fs::read_link(one)?.into_os_string() == fs::read_link(other)?.into_os_string());
        }
        if !first.is_file() || !second.is_file() || first.len() != second.len() {
            return Ok(false);
        }
        let (mut left, mut right) = (BufReader::new(File::open(one)?), BufReader::new(File::open(other)?));
        loop {
            let (these, those) = (left.fill_buf()?, right.fill_buf()?);
            let length = these.len().min(those.len());
            if length == 0 || these[..length] != those[..length] {
                return Ok(these.is_empty() && those.is_empty());
            }
            left.consume(length);
            right.consume(length);
        }
    };
    compare().with_context(|| format!("Cannot read {}", one.display()))
}

/// A rename that fails rather than replace what is there.
pub fn move_to_free_place(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = tempfile::TempPath::try_from_path(from)?;
    source.disable_cleanup(true);
    source.persist_noclobber(to).map_err(|failure| failure.error)
}

#[cfg(unix)]
pub fn link(target: &Path, at: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, at)
}

#[cfg(windows)]
pub fn link(target: &Path, at: &Path) -> io::Result<()> {
    if at.with_file_name("").join(target).is_dir() {
        std::os::windows::fs::symlink_dir(target, at)
    } else {
        std::os::windows::fs::symlink_file(target, at)
    }
}

#[cfg(unix)]
pub fn is_executable(file: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(file) & 0o100 != 0
}

#[cfg(windows)]
pub fn is_executable(_: &Metadata) -> bool {
    false
}

/// The permissions of `file`, executable for those who may read it, or for nobody.
#[cfg(unix)]
pub fn with_executable(file: &Metadata, is_executable: bool) -> fs::Permissions {
    let mode = std::os::unix::fs::MetadataExt::mode(file);
    let mode = if is_executable { mode | (mode & 0o444) >> 2 } else { mode & !0o111 };
    std::os::unix::fs::PermissionsExt::from_mode(mode)
}

#[cfg(windows)]
pub fn with_executable(file: &Metadata, _: bool) -> fs::Permissions {
    file.permissions()
}

/// Works on folders and read-only files too.
#[cfg(unix)]
pub fn keep_time(source: &Metadata, copy: &Path) -> io::Result<()> {
    File::open(copy)?.set_modified(source.modified()?)
}

#[cfg(windows)]
pub fn keep_time(source: &Metadata, copy: &Path) -> io::Result<()> {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
    const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
    let mut options = File::options();
    options.access_mode(FILE_WRITE_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    options.open(copy)?.set_modified(source.modified()?)
}

/// Makes the names in a folder, and every file that was synced before, outlast a loss of power.
#[cfg(unix)]
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    files::sync_fully(&File::open(folder)?)
}

#[cfg(windows)]
pub fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Removes a file, a link or a folder of Offshoot's own, if it is there.
pub fn remove_anything(path: &Path) -> Result<()> {
    match look(path)? {
        Some(found) if !found.is_dir() => Ok(fs::remove_file(path)?),
        _ => remove_folder(path),
    }
}

/// Removes a folder of Offshoot's own, with what is in it.
pub fn remove_folder(folder: &Path) -> Result<()> {
    if look(folder)?.is_none() || fs::remove_dir_all(folder).is_ok() {
        return Ok(());
    }
    // Some tools, such as Go, make the folders that they fill read-only.
    let entries = walkdir::WalkDir::new(folder).follow_root_links(false).into_iter().flatten();
    for entry in entries.filter(|entry| entry.file_type().is_dir()) {
        folder.metadata().and_then(|top| fs::set_permissions(entry.path(), top.permissions())).ok();
    }
    files::absent_is_fine(fs::remove_dir_all(folder))
        .map(drop)
        .with_context(|| format!("Cannot remove {}", folder.display()))
}

/// Copies a file with its permissions, or a link, to a free place.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    if from.is_symlink() { link(&fs::read_link(from)?, to) } else { copy_file(from, to).map(drop) }
}

/// The same, for a copy that must outlast a loss of power.
pub fn copy_durably(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_symlink() { copy(from, to) } else { files::sync(&copy_file(from, to)?) }
}

fn copy_file(from: &Path, to: &Path) -> io::Result<File> {
    let (mut source, mut copy) = (File::open(from)?, File::create_new(to)?);
    let permissions = source.metadata()?.permissions();
    // A disk without modes gives every file the same, and may refuse others.
    if copy.metadata()?.permissions() != permissions {
        copy.set_permissions(permissions)?;
    }
    io::copy(&mut source, &mut copy)?;
    Ok(copy)
}

/// `wanted`, less what `chosen` has taken away from the `usual` permissions of a new file.
#[cfg(unix)]
pub fn narrowed(wanted: fs::Permissions, chosen: &Metadata, usual: &Metadata) -> fs::Permissions {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    let taken = usual.mode() & !chosen.mode() & 0o666;
    fs::Permissions::from_mode(wanted.mode() & !(taken | (taken & 0o444) >> 2))
}

#[cfg(windows)]
pub fn narrowed(wanted: fs::Permissions, _chosen: &Metadata, _usual: &Metadata) -> fs::Permissions {
    wanted
}

/// The clock that stamps files lags by up to this many milliseconds.
pub const CLOCK_TICK: Millis = 4;

/// Whether anything at or below `path` may have been written after `since`, and at none of the times `except`.
pub fn is_written_since(path: &Path, since: Millis, except: &[(Millis, Millis)]) -> bool {
    let mut entries = walkdir::WalkDir::new(path).follow_root_links(false).into_iter();
    entries.any(|entry| entry.map_or(true, |entry| is_newer(entry.path(), since, except)))
}

/// The same for one entry.
pub fn is_newer(path: &Path, since: Millis, except: &[(Millis, Millis)]) -> bool {
    // `tar`, `cp -p` and `mv` put a file in place with an old time of modification.
    let written = || {
        let found = path.symlink_metadata().ok()?;
        found.modified().ok()?.max(platform::placed_at(&found)?).duration_since(std::time::UNIX_EPOCH).ok()
    };
    let Some(at) = written().map(|time| time.as_millis() as Millis) else { return true };
    at > since && !except.iter().any(|&(start, end)| (start.saturating_sub(CLOCK_TICK)..=end).contains(&at))
}
