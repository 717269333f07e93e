//! Brings along the ignored files that `.worktreeinclude` and `init` name, as copies that lead nowhere back.

use super::Worktree;
use crate::environment;
use crate::model::WorkspaceNote;
use crate::os::files;
use crate::workspace::disk;
use crate::workspace::git::{Git, snapshot};
use anyhow::{Context, Result, bail};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

const FILE: &str = ".worktreeinclude";
const REPORTED_FAILURES: usize = 5;

pub struct Wanted(Gitignore);

impl Wanted {
    /// `also` are further lines.
    pub fn read(repository: &Path, also: &[String]) -> Result<Wanted> {
        let file = repository.join(FILE);
        let bytes =
            files::absent_is_fine(fs::read(&file)).with_context(|| format!("Cannot read {}", file.display()))?;
        let mut builder = GitignoreBuilder::new(".");
        let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            builder
                .add_line(None, line)
                .with_context(|| format!("Correct line {} of {}", index + 1, file.display()))?;
        }
        for line in also {
            builder.add_line(None, line).context("Correct the files to copy, with `offshoot init`")?;
        }
        Ok(Wanted(builder.build()?))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, path: &Path, is_folder: bool) -> bool {
        self.0.matched_path_or_any_parents(path, is_folder).is_ignore()
    }
}

/// The user's ignored files and whole folders in these repositories, if any are wanted.
pub fn ignored<'a>(user: &Git, wanted: &Wanted, paths: impl Iterator<Item = &'a PathBuf>) -> Result<Vec<PathBuf>> {
    let mut ignored = Vec::new();
    for path in paths.filter(|_| !wanted.is_empty()) {
        ignored.extend(snapshot::status(&user.at(path))?.ignored.iter().map(|inner| path.join(inner)));
    }
    Ok(ignored)
}

struct Copier<'a> {
    source: &'a Path,
    target: &'a Path,
    /// Until it has failed once: a disk either can or cannot.
    tries_reflink: bool,
    /// The folder of the last file, which is known to be a real one.
    made: PathBuf,
}

/// `ignored` has files and whole folders. Returns a note on each of the first few that could not be copied.
pub fn copy(worktree: &Worktree, wanted: &Wanted, ignored: &[PathBuf]) -> Vec<WorkspaceNote> {
    let (source, target) = (&worktree.user.folder, &worktree.path);
    let mut copier = Copier { source, target, tries_reflink: true, made: PathBuf::new() };
    // The store may lie in an ignored folder, and a copy of another worktree would still be tied to its branch.
    let storage = worktree.owner_folder.ancestors().take(3).filter_map(|folder| dunce::canonicalize(folder).ok());
    let storage: Vec<_> = storage.collect();
    let is_foreign = |entry: &DirEntry| {
        entry.file_type().is_dir()
            && (storage.iter().any(|folder| folder == entry.path()) || entry.path().join(".git").is_file())
    };
    let (mut failures, mut folders) = (Vec::new(), Vec::new());
    // An active virtualenv comes along even if git does not ignore it.
    let virtualenvs = environment::virtualenvs_among(source, &worktree.copy);
    let others = ignored.iter().filter(|path| !virtualenvs.iter().any(|folder| path.starts_with(folder)));
    let mut with_paths = BTreeSet::from_iter(virtualenvs.iter().cloned());
    for top in virtualenvs.iter().chain(others) {
        let start: PathBuf = source.join(top).components().collect();
        for entry in WalkDir::new(start).follow_root_links(false).into_iter().filter_entry(|entry| !is_foreign(entry)) {
            let found = entry.as_ref().map_or_else(walkdir::Error::path, |entry| Some(entry.path()));
            let path = found.and_then(|path| path.strip_prefix(source).ok()).unwrap_or(top).to_owned();
            let is_folder = entry.as_ref().map_or(true, |entry| entry.file_type().is_dir() || is_linked_folder(entry));
            if !wanted.has(&path, is_folder) {
                continue;
            }
            with_paths.extend(environment::holds_paths(&path, is_folder).map(Path::to_owned));
            match entry.map_err(Into::into).and_then(|_| copier.copy(&path)) {
                Ok(Some(folder)) => folders.push((path, folder)),
                Ok(None) => {}
                Err(error) => failures.push((path, error)),
            }
        }
    }
    for path in with_paths {
        failures.extend(adopt(worktree, &path).err().map(|error| (path, error)));
    }
    // Filling a folder has changed its time.
    for (path, folder) in folders {
        if let Err(error) = disk::keep_time(&folder, &target.join(&path)) {
            failures.push((path, error.into()));
        }
    }
    let note = |(path, error): (PathBuf, anyhow::Error)| WorkspaceNote::NotBrought {
        path: disk::label(Path::new(""), &path),
        error: format!("{error:#}"),
    };
    failures.into_iter().take(REPORTED_FAILURES).map(note).collect()
}

/// Makes a copy lead to the worktree. What lies behind a link may not be the worktree's to change.
pub fn adopt(worktree: &Worktree, path: &Path) -> Result<()> {
    let is_real = disk::blocked_parent(&worktree.path, path)?.is_none()
        && disk::look(&worktree.path.join(path))?.is_some_and(|found| !found.is_symlink());
    if is_real { environment::adopt(&worktree.user.folder, &worktree.path, path) } else { Ok(()) }
}

fn is_linked_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_symlink() && entry.path().is_dir()
}

impl Copier<'_> {
    /// Returns what it found, if that is a folder.
    fn copy(&mut self, path: &Path) -> Result<Option<Metadata>> {
        let (from, to) = (self.source.join(path), self.target.join(path));
        let parent = path.parent().unwrap_or(Path::new(""));
        if parent != self.made {
            if let Some(blocked) = disk::blocked_parent(self.target, path)? {
                bail!("{} is not a folder in the worktree", blocked.display());
            }
            fs::create_dir_all(self.target.join(parent))?;
            self.made = parent.to_owned();
        }
        // What git has checked out wins.
        if disk::look(&to)?.is_some() {
            return Ok(None);
        }
        let found = from.symlink_metadata()?;
        if found.is_dir() {
            fs::create_dir(&to)?;
            self.made = path.to_owned();
            return Ok(Some(found));
        }
        if found.is_symlink() {
            self.copy_link(path)?;
        } else if found.is_file() {
            self.copy_file(&from, &to, &found)?;
        }
        Ok(None)
    }

    fn copy_file(&mut self, from: &Path, to: &Path, found: &Metadata) -> Result<()> {
        self.tries_reflink = self.tries_reflink && reflink_copy::reflink(from, to).is_ok();
        if !self.tries_reflink {
            fs::copy(from, to)?;
        }
        // A build tool would take copied output for newer than it is.
        Ok(disk::keep_time(found, to)?)
    }

    fn copy_link(&mut self, path: &Path) -> Result<()> {
        let (from, to) = (self.source.join(path), self.target.join(path));
        let (written, Ok(end)) = (fs::read_link(&from)?, dunce::canonicalize(&from)) else {
            // It leads nowhere here, and must not come to lead to the user's files later.
            return Ok(());
        };
        if let Ok(inside) = end.strip_prefix(self.source) {
            let stays_inside = written.is_relative() && !climbs_out(path, &written);
            let direct =
                || disk::parents(path).iter().map(|_| Path::new("..")).chain([Path::new("."), inside]).collect();
            return Ok(disk::link(&if stays_inside { written } else { direct() }, &to)?);
        }
        let found = end.metadata()?;
        if !found.is_file() {
            bail!("it is a link to {}, outside the repository", end.display());
        }
        // A program, such as a virtual environment's Python, finds its libraries by where it really lies.
        if disk::is_executable(&found) { Ok(disk::link(&end, &to)?) } else { self.copy_file(&end, &to, &found) }
    }
}

/// Whether a relative link at `path` goes above the top of the repository on its way.
fn climbs_out(path: &Path, target: &Path) -> bool {
    target.iter().filter(|name| *name == "..").count() > disk::parents(path).len()
}
