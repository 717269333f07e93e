//! How much of a disk some folders take.

use std::fs::Metadata;
use std::path::Path;
use walkdir::WalkDir;

/// What deleting them would free. What cannot be read counts as nothing.
pub fn of(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> u64 {
    let entries = paths.into_iter().flat_map(|path| WalkDir::new(path).follow_root_links(false)).flatten();
    entries.filter_map(|entry| entry.path().symlink_metadata().ok()).map(|found| freed_by(&found)).sum()
}

/// A file with another link, such as a package from pnpm's store, stays on the disk.
#[cfg(unix)]
fn freed_by(file: &Metadata) -> u64 {
    use std::os::unix::fs::MetadataExt;
    if file.is_file() && file.nlink() > 1 { 0 } else { file.blocks() * 512 }
}

#[cfg(not(unix))]
fn freed_by(file: &Metadata) -> u64 {
    file.len()
}

pub fn words(bytes: u64) -> String {
    indicatif::DecimalBytes(bytes).to_string()
}
