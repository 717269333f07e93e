//! Prepares the files of an apply beside the user's, and checks that each one to be replaced is what git saw.

use crate::model::{ByRepository, Obstacle, OrObstacle};
use crate::workspace::copies::is_lfs_pointer;
use crate::workspace::disk;
use crate::workspace::git::trees::{self, Delta, EXECUTABLE, Entry};
use crate::workspace::git::{self, Git, spelling};
use crate::workspace::journal::swap::{NEW, OLD, Step};
use anyhow::{Context, Result};
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

/// Line endings are compared in memory.
const LARGEST_TEXT: u64 = 256 * 1024 * 1024;

/// What lies where `deltas` add files, and is not deleted by them.
fn in_the_way(root: &Path, deltas: &[Delta]) -> Result<Vec<PathBuf>> {
    let deleted: HashSet<_> = deltas.iter().filter(|delta| delta.new.is_none()).map(|delta| &*delta.path).collect();
    // Where the disk ignores case, a file that is renamed to another spelling seems to be there already.
    let respelled = deleted.iter().map(|path| spelling::folded(path));
    let respelled: HashSet<_> = if spelling::ignores_case(root) { respelled.collect() } else { HashSet::new() };
    let goes = |path: &Path| deleted.contains(path) || respelled.contains(&spelling::folded(path));
    let mut found = Vec::new();
    for Delta { path, .. } in deltas.iter().filter(|delta| delta.old.is_none()) {
        if let Some(parent) = disk::blocked_parent(root, path)? {
            if !goes(parent) {
                found.push(parent.to_owned());
            }
        } else if disk::look(&root.join(path))?.is_some() {
            for entry in walkdir::WalkDir::new(root.join(path)).follow_root_links(false) {
                let entry = entry?;
                let inner = entry.path().strip_prefix(root)?;
                if !entry.file_type().is_dir() && !goes(inner) {
                    found.push(inner.to_owned());
                    break;
                }
            }
        }
    }
    found.dedup();
    Ok(found)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Apply,
    Undo,
}

/// Finds the copy of a file as it was on a disk, by its path in the checkout.
pub type FindCopy<'a> = &'a dyn Fn(&Path, &Entry) -> Option<PathBuf>;

/// Fills `folder` with each file as it is now, under `OLD`, and as it shall be, under `NEW`.
pub fn stage(
    user: &Git,
    folder: &Path,
    deltas: &ByRepository<Vec<Delta>>,
    direction: Direction,
    find_copy: FindCopy,
) -> Result<OrObstacle<Vec<Step>>> {
    let mut blocking = Vec::new();
    for (repository, deltas) in deltas {
        let found = in_the_way(&user.at(repository).folder, deltas)?;
        blocking.extend(found.iter().map(|file| disk::label(repository, file)));
    }
    if !blocking.is_empty() {
        return Ok(Err(Obstacle::InTheWay(blocking)));
    }
    let mut steps = Vec::new();
    let mut unseen = Vec::new();
    for (repository, deltas) in deltas {
        let git = user.at(repository);
        let old = folder.join(OLD).join(repository);
        let new = folder.join(NEW).join(repository);
        let copy_of = |path: &Path, entry: Option<&Entry>| find_copy(&disk::label(repository, path), entry?);
        let is_plain =
            |delta: &&Delta| git.folder.join(&delta.path).symlink_metadata().is_ok_and(|found| found.is_file());
        let leaving = deltas.iter().filter(is_plain).filter(|delta| delta.new.is_none());
        let moved: HashMap<_, _> = leaving.filter_map(|delta| Some((&delta.old.as_ref()?.id, delta))).collect();
        trees::check_out(&git, &old, deltas.iter().filter_map(|delta| Some((&*delta.path, delta.old.as_ref()?))))?;
        let lacking = deltas.iter().filter(|delta| copy_of(&delta.path, delta.new.as_ref()).is_none());
        trees::check_out(&git, &new, lacking.filter_map(|delta| Some((&*delta.path, delta.new.as_ref()?))))?;
        let left_off = left_off_disk(&git, deltas)?;
        for delta in deltas {
            let path = &delta.path;
            let versions = Versions { user: git.folder.join(path), old: old.join(path), new: new.join(path) };
            // Content that only moves, or only changes its mode, keeps the user's own bytes.
            let same =
                delta.new.as_ref().filter(|new| new.mode != trees::LINK && direction == Direction::Apply).and_then(
                    |new| {
                        let in_place = Some(delta)
                            .filter(|delta| is_plain(delta) && delta.old.as_ref().is_some_and(|old| old.id == new.id));
                        in_place.or(moved
                            .get(&new.id)
                            .copied()
                            .filter(|from| from.old.as_ref() == Some(new) && delta.old.is_none()))
                    },
                );
            let copy = copy_of(path, delta.new.as_ref());
            if let Some(source) = same.map(|from| git.folder.join(&from.path)).or(copy.clone()) {
                crate::os::files::absent_is_fine(fs::remove_file(&versions.new))?;
                disk::copy(&source, &versions.new).with_context(|| format!("Cannot stage {}", path.display()))?;
            }
            let mut takes = delta.old.is_some();
            if takes && disk::look(&versions.user)?.is_none() && delta.new.is_some() && left_off.contains(path) {
                takes = false;
            }
            let is_exact = direction == Direction::Undo && copy.is_some();
            let known = copy_of(path, delta.old.as_ref());
            if takes
                && (disk::blocked_parent(&git.folder, path)?.is_some()
                    || !versions.adapt(&git, delta, known, is_exact)?)
            {
                unseen.push(disk::label(repository, path));
            }
            steps.push(Step { path: repository.join(path).into(), takes, puts: delta.new.is_some() });
        }
    }
    Ok(if unseen.is_empty() { Ok(steps) } else { Err(Obstacle::Unseen(unseen)) })
}

/// The files that a sparse checkout leaves off the disk, if any that `deltas` change is missing there.
fn left_off_disk(git: &Git, deltas: &[Delta]) -> Result<HashSet<PathBuf>> {
    let mut changed = deltas.iter().filter(|delta| delta.old.is_some() && delta.new.is_some());
    if changed.all(|delta| git.folder.join(&delta.path).symlink_metadata().is_ok()) {
        return Ok(HashSet::new());
    }
    let listing = git.bytes(&["ls-files", "-t", "-z"])?;
    Ok(git::fields(&listing).filter_map(|entry| entry.strip_prefix(b"S ")).map(disk::path_of).collect())
}

/// One file in the user's checkout, and its two staged versions.
struct Versions {
    user: PathBuf,
    old: PathBuf,
    new: PathBuf,
}

impl Versions {
    /// Makes the old version the user's file, and gives the new one its line endings and permissions, unless that
    /// `is_exact`. False if the user's file has content that neither git nor the `known` copy has.
    fn adapt(&self, git: &Git, delta: &Delta, known: Option<PathBuf>, is_exact: bool) -> Result<bool> {
        let Some(found) = disk::look(&self.user)? else { return Ok(false) };
        let Some(old) = &delta.old else { return Ok(false) };
        if !found.is_file() || self.old.is_symlink() {
            return disk::is_same(&self.user, &self.old);
        }
        let adapted = delta.new.as_ref().filter(|_| !is_exact && !self.new.is_symlink());
        if let Some(new) = adapted {
            let mut permissions = if new.mode == old.mode {
                found.permissions()
            } else {
                disk::with_executable(&found, new.mode == EXECUTABLE)
            };
            permissions = disk::narrowed(permissions, &self.new.metadata()?, &self.old.metadata()?);
            // A disk without modes gives every file the same.
            if self.new.metadata()?.permissions() != permissions {
                fs::set_permissions(&self.new, permissions)?;
            }
        }
        if is_exact {
            // What the user has made private since the apply stays so.
            let earlier = self.new.metadata()?.permissions();
            let written = known.as_ref().unwrap_or(&self.old);
            let permissions = disk::narrowed(earlier.clone(), &found, &written.metadata()?);
            if permissions != earlier {
                fs::set_permissions(&self.new, permissions)?;
            }
        }
        let as_checked_out = self.old.with_extension(crate::model::new_id());
        let read = |file: &Path| fs::read(file).with_context(|| format!("Cannot read {}", file.display()));
        fs::rename(&self.old, &as_checked_out)?;
        disk::copy(&self.user, &self.old).with_context(|| format!("Cannot read {}", self.user.display()))?;
        if disk::is_same(&self.old, &as_checked_out)? {
            return Ok(true);
        }
        if found.len().max(as_checked_out.metadata()?.len()) <= LARGEST_TEXT {
            let actual = read(&self.old)?;
            let expected = read(&as_checked_out)?;
            if is_text(&actual) && with_ending(&actual, b"\n") == with_ending(&expected, b"\n") {
                if adapted.is_some() {
                    self.keep_line_endings(&actual, &expected, &read(&self.new)?)?;
                }
                return Ok(true);
            }
        }
        if known.map_or(Ok(false), |known| disk::is_same(&self.old, &known))? {
            return Ok(true);
        }
        // A file that its filter has not run on has the stored bytes. Of all filters, LFS is known to lose nothing.
        let how =
            if is_lfs_pointer(&as_checked_out)? && !is_lfs_pointer(&self.old)? { "--path" } else { "--no-filters" };
        let call = git.call(&["hash-object", "--stdin", how]).args((how == "--path").then_some(&delta.path));
        Ok(call.input_from(fs::File::open(&self.old)?)?.text()? == old.id)
    }

    fn keep_line_endings(&self, actual: &[u8], expected: &[u8], new: &[u8]) -> Result<()> {
        // Unless the change itself is one of line endings.
        if is_text(new) && is_mostly_crlf(new) == is_mostly_crlf(expected) {
            // It may be read-only.
            let permissions = self.new.metadata()?.permissions();
            fs::remove_file(&self.new)?;
            fs::write(&self.new, with_ending(new, if is_mostly_crlf(actual) { b"\r\n" } else { b"\n" }))?;
            if self.new.metadata()?.permissions() != permissions {
                fs::set_permissions(&self.new, permissions)?;
            }
        }
        Ok(())
    }
}

fn is_text(bytes: &[u8]) -> bool {
    !bytes.contains(&0)
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

fn is_mostly_crlf(text: &[u8]) -> bool {
    let ended = lines(text).filter(|line| line.ends_with(b"\n")).count();
    2 * lines(text).filter(|line| line.ends_with(b"\r\n")).count() > ended
}

fn with_ending(text: &[u8], ending: &[u8]) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len());
    for line in lines(text) {
        match line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")) {
            Some(content) => result.extend([content, ending].concat()),
            None => result.extend(line),
        }
    }
    result
}
