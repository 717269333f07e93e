//! Keeps the copies of the user's ignored files, such as `.env`, out of whatever is committed in a worktree.

use super::Worktree;
use super::include::Wanted;
use crate::os::files;
use crate::workspace::disk;
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

/// A shorter file may equal another by chance, and a longer one holds no settings.
const TELLING_BYTES: RangeInclusive<u64> = 8..=1 << 20;
/// Windows limits the length of a command.
const FILES_IN_A_CALL: usize = 100;

/// The single files among `ignored` that the worktree has got.
pub fn copied(worktree: &Worktree, wanted: &Wanted, ignored: &[PathBuf]) -> Vec<PathBuf> {
    let is_copied = |path: &&PathBuf| wanted.has(path, false) && worktree.path.join(path).is_file();
    ignored.iter().filter(is_copied).cloned().collect()
}

/// Has git ignore them in the worktree's own settings, so that this holds whatever becomes of `.gitignore`.
pub fn exclude(worktree: &Worktree, repositories: &[&PathBuf], copied: &[PathBuf]) -> Result<()> {
    for path in copied {
        let holding = repositories.iter().rev().find_map(|top| Some((top, path.strip_prefix(top).ok()?)));
        let (repository, inner) = holding.context("A copy lies in no repository")?;
        let folder = worktree.git_at(repository).git_folder.join("info");
        files::create_folder(&folder)?;
        let file = folder.join("exclude");
        let append = || fs::File::options().create(true).append(true).open(&file)?.write_all(&line_for(inner));
        append().with_context(|| format!("Cannot write {}", file.display()))?;
    }
    Ok(())
}

/// It starts with a line break, since the user's last line may lack one.
fn line_for(path: &Path) -> Vec<u8> {
    let mut line = b"\n/".to_vec();
    for &byte in disk::label(Path::new(""), path).as_os_str().as_encoded_bytes() {
        match byte {
            b'\n' | b'\r' => line.push(b'?'),
            b'*' | b'?' | b'[' | b'\\' | b' ' => line.extend([b'\\', byte]),
            _ => line.push(byte),
        }
    }
    line.push(b'\n');
    line
}

/// The ids that git would give their contents. By these a backup, such as `.env.bak`, is known under any name.
pub fn content_ids(worktree: &Worktree, copied: &[PathBuf]) -> Result<BTreeSet<String>> {
    let is_telling =
        |path: &&PathBuf| worktree.path.join(path).metadata().is_ok_and(|found| TELLING_BYTES.contains(&found.len()));
    let mut ids = BTreeSet::new();
    for some in Vec::from_iter(copied.iter().filter(is_telling)).chunks(FILES_IN_A_CALL) {
        let printed = worktree.git().call(&["hash-object", "--"]).args(some).text()?;
        ids.extend(printed.lines().map(str::to_owned));
    }
    Ok(ids)
}
