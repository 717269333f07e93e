//! Files as they were on the disk. Git finds and merges changes, but a round trip through its filters can turn a file
//! into a pointer or change its line endings, and it forgets permissions. So the bytes and modes that land, and that
//! come back, are these.

use super::git::Git;
use super::git::trees::{self, Entry};
use super::{Workspace, disk};
use crate::model::{ByRepository, Pair, derived_id};
use crate::os::files;
use anyhow::{Context, Result};
use std::io::Read;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

pub const FOLDER: &str = "copies";
/// Git reads as much to tell text from binary data.
const TEXT_SAMPLE_BYTES: u64 = 8000;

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

    pub fn has_crlf(&self) -> bool {
        let mut files = WalkDir::new(&self.0).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        files.any(|file| is_text_with_crlf(file.path()).unwrap_or(true))
    }
}

/// A file that an agent wrote with CRLF line ends, which a checkout by git would not give it.
#[derive(Clone, Hash)]
pub struct OtherBytes {
    pub repository: PathBuf,
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

impl OtherBytes {
    /// Those that `pairs` bring. Of several copies of a file the last counts, as in a landing.
    pub fn among(copies: &[Copies], user: &Git, pairs: &ByRepository<Pair>) -> Result<Vec<OtherBytes>> {
        let mut found = Vec::new();
        for (repository, pair) in pairs.iter().filter(|_| !copies.is_empty()) {
            let git = user.at(repository);
            let deltas = trees::deltas(&git, &pair.base, &pair.tip)?;
            let mut with_crlf = Vec::new();
            for (path, entry) in deltas.iter().filter_map(|delta| Some((delta.path.as_path(), delta.new.as_ref()?))) {
                if let Some(copy) = copies.iter().rev().find_map(|one| one.find(&disk::label(repository, path), entry))
                    && is_text_with_crlf(&copy)?
                {
                    with_crlf.push((path, entry, copy));
                }
            }
            let scratch = files::private_temp_folder()?;
            trees::check_out(&git, scratch.path(), with_crlf.iter().map(|(path, entry, _)| (*path, *entry)))?;
            for (path, _, copy) in with_crlf {
                let bytes = std::fs::read(copy)?;
                if bytes != std::fs::read(scratch.path().join(path))? {
                    found.push(OtherBytes { repository: repository.clone(), path: path.to_owned(), bytes });
                }
            }
        }
        Ok(found)
    }
}

fn is_text_with_crlf(file: &Path) -> Result<bool> {
    let start = start_of(file, TEXT_SAMPLE_BYTES)?;
    Ok(!start.contains(&0) && start.windows(2).any(|pair| pair == b"\r\n"))
}

pub fn is_lfs_pointer(file: &Path) -> Result<bool> {
    Ok(start_of(file, 64)?.starts_with(b"version https://git-lfs."))
}

fn start_of(file: &Path, bytes: u64) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    std::fs::File::open(file)?.take(bytes).read_to_end(&mut start)?;
    Ok(start)
}
