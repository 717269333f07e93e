//! The files of a checkout as a commit. It adds objects to the repository, and touches no index, ref or file.

use super::spelling::Spellings;
use super::{Git, trees};
use crate::model::{CommitId, TreeId};
use crate::os::{files, platform};
use crate::workspace::{disk, git};
use anyhow::{Context, Result};
use std::collections::HashSet;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// A file that was written this recently may still be being written.
const BUSY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Status {
    /// A branch with no commit has none.
    pub head: Option<CommitId>,
    /// Absent for a detached HEAD.
    pub branch: Option<String>,
    pub is_dirty: bool,
    pub unmerged: Vec<PathBuf>,
    /// Files, and whole folders.
    pub ignored: Vec<PathBuf>,
    /// What a snapshot cannot hold: repositories that are no submodule, new files that cannot be read, and edited
    /// files that the disk takes for one.
    pub unseen: Vec<PathBuf>,
    /// Where the files differ from the index.
    written: Vec<PathBuf>,
    deleted: Vec<PathBuf>,
    /// As git printed it, with the ids of all that is staged.
    output: Vec<u8>,
}

pub fn status(git: &Git) -> Result<Status> {
    // Each option also overrides a setting that could hide files.
    let output = git.bytes(&[
        "status",
        "--porcelain=v2",
        "-z",
        "--branch",
        "--no-ahead-behind",
        "--no-renames",
        "--untracked-files=all",
        "--ignored=matching",
        "--ignore-submodules=dirty",
    ])?;
    let mut status = Status { output: output.clone(), ..Status::default() };
    let mut has_staged = false;
    for field in git::fields(&output) {
        has_staged |= matches!(field, [b'1' | b'u', _, staged, ..] if *staged != b'.');
        let words = |count| field.splitn(count, |&byte| byte == b' ');
        let last_of = |count| disk::path_of(words(count).last().unwrap_or_default());
        match field {
            [b'#', ..] => match git::line(field).split(' ').collect::<Vec<_>>()[..] {
                [_, "branch.oid", commit] if commit != "(initial)" => status.head = Some(CommitId::new(commit)),
                [_, "branch.head", branch] if branch != "(detached)" => status.branch = Some(branch.into()),
                _ => {}
            },
            [b'!', ..] => status.ignored.push(last_of(2)),
            [b'?', .., b'/'] => status.unseen.push(last_of(2)),
            [b'?', ..] => status.add_untracked(git, last_of(2)),
            [b'u', ..] => {
                status.unmerged.push(last_of(11));
                status.add_tracked(git, last_of(11), words(11).any(|mode| mode == trees::SUBMODULE.as_bytes()))?;
            }
            [b'1', _, _, b'.', ..] => {}
            _ => status.add_tracked(git, last_of(9), words(9).nth(4) == Some(trees::SUBMODULE.as_bytes()))?,
        }
    }
    status.follow_disk(Spellings::of(git)?);
    status.is_dirty = has_staged || !status.written.is_empty() || !status.deleted.is_empty();
    Ok(status)
}

impl Status {
    /// Corrects what git sees on a disk that ignores case.
    fn follow_disk(&mut self, Spellings { renamed, twins }: Spellings) {
        let written: HashSet<_> = self.written.iter().collect();
        // The one file has the content of one twin, so git takes the others for edited.
        let edited = twins.iter().filter(|group| group.iter().all(|twin| written.contains(twin)));
        self.unseen.extend(edited.flatten().cloned());
        let twins: HashSet<_> = twins.iter().flatten().collect();
        self.written.retain(|path| !twins.contains(path) && !renamed.contains_key(path));
        for (old, new) in renamed {
            self.deleted.push(old);
            self.written.push(new);
        }
    }

    fn add_untracked(&mut self, git: &Git, path: PathBuf) {
        let file = git.folder.join(&path);
        if !file.is_symlink() && fs::File::open(file).is_err() {
            self.unseen.push(path);
        } else {
            self.written.push(path);
        }
    }

    fn add_tracked(&mut self, git: &Git, path: PathBuf, is_submodule: bool) -> Result<()> {
        self.is_dirty = true;
        let is_reachable = disk::blocked_parent(&git.folder, &path)?.is_none();
        let found = disk::look(&git.folder.join(&path))?.filter(|_| is_reachable);
        let is_repository = is_reachable && git.at(&path).is_checkout();
        match found {
            Some(found) if !found.is_dir() => self.written.push(path),
            Some(_) if is_submodule && is_repository => self.written.push(path),
            _ => {
                if is_repository {
                    self.unseen.push(path.clone());
                }
                self.deleted.push(path);
            }
        }
        Ok(())
    }

    /// Has the snapshot take `paths` as they are, even if git ignores them or was told to overlook them.
    pub fn add_hidden(&mut self, git: &Git, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let (ignored, marks): (HashSet<_>, _) = (self.ignored.iter().cloned().collect(), overlooked(git)?);
        let marked: HashSet<_> = marks.assumed.iter().chain(&marks.skipped).collect();
        for path in paths {
            // The mark goes with the entry.
            self.deleted.extend(marked.contains(path).then(|| path.clone()));
            if marked.contains(path) || path.ancestors().any(|ancestor| ignored.contains(ancestor)) {
                self.add_tracked(git, path.clone(), false)?;
            }
        }
        Ok(())
    }

    /// It changes whenever `tree` would.
    pub fn stamp(&self, git: &Git) -> u64 {
        let facts = |path: &PathBuf| {
            let found = git.folder.join(path).symlink_metadata().ok();
            // A submodule's commit does not show on its folder.
            let commit = found.as_ref().filter(|found| found.is_dir()).map(|_| git.at(path).commit_of("HEAD").ok());
            (found.map(|found| (found.len(), found.modified().ok(), platform::placed_at(&found))), commit)
        };
        let files: Vec<_> = self.written.iter().map(facts).collect();
        BuildHasherDefault::<DefaultHasher>::default().hash_one((&self.output, &self.written, files))
    }

    /// The files as a tree, unless they are those of HEAD.
    pub fn tree(&self, git: &Git) -> Result<Option<TreeId>> {
        if !self.is_dirty && self.head.is_some() {
            return Ok(None);
        }
        let scratch = files::private_temp_folder()?;
        let git = with_copy_of_index(git, scratch.path())?;
        if !self.deleted.is_empty() {
            git.feed(&["update-index", "--force-remove", "-z", "--stdin"], &git::path_list(&self.deleted))?;
        }
        if add(&git, &self.written).is_err() {
            // Git gives up on a file that changes as it is read, such as a server's log. If it shrinks, git crashes.
            files::absent_is_fine(fs::remove_file(scratch.path().join("index.lock")))?;
            let mut steady = Vec::new();
            for path in &self.written {
                if !add_if_busy(&git, path)? {
                    steady.push(path.clone());
                }
            }
            add(&git, &steady)?;
        }
        tree_of_copy(git).map(Some)
    }

    /// The files as a commit on top of HEAD, or HEAD itself.
    pub fn commit(&self, git: &Git, subject: &str) -> Result<CommitId> {
        match self.tree(git)? {
            Some(tree) => trees::commit(git, &tree, self.head.as_ref().as_slice(), subject),
            None => self.head.clone().context("The repository has no commit"),
        }
    }
}

/// The files whose edits git does not look for, by their mark in the index.
#[derive(Default)]
pub struct Overlooked {
    pub assumed: Vec<PathBuf>,
    pub skipped: Vec<PathBuf>,
}

pub fn overlooked(git: &Git) -> Result<Overlooked> {
    let mut found = Overlooked::default();
    for entry in git::fields(&git.bytes(&["ls-files", "-v", "-z", "--sparse"])?) {
        let [tag, b' ', name @ ..] = entry else { continue };
        // A sparse checkout marks the files that it leaves out in the same way.
        let is_skipped = tag.eq_ignore_ascii_case(&b's');
        if is_skipped && !git.folder.join(disk::path_of(name)).is_file() {
            continue;
        }
        found.skipped.extend(is_skipped.then(|| disk::path_of(name)));
        found.assumed.extend(tag.is_ascii_lowercase().then(|| disk::path_of(name)));
    }
    Ok(found)
}

/// The copy lies in `folder`.
pub fn with_copy_of_index(git: &Git, folder: &Path) -> Result<Git> {
    let (index, copy) = (git.git_folder.join("index"), folder.join("index"));
    if let Some(original) = disk::look(&index)? {
        // By the index's time, git knows which entries are too recent to be trusted.
        let copied = fs::copy(&index, &copy).and_then(|_| disk::keep_time(&original, &copy));
        copied.with_context(|| format!("Cannot copy {}", index.display()))?;
    }
    Ok(git.with_index(copy))
}

/// The tree that a copy of the index holds. The copy is of no use afterwards.
pub fn tree_of_copy(git: Git) -> Result<TreeId> {
    // Git would read once more each file that is no older than the index, and could crash on a busy one.
    let index = git.index.as_ref().context("The index is no copy")?;
    if let Some(index) = files::absent_is_fine(fs::File::options().write(true).open(index))? {
        index.set_modified(SystemTime::now() + Duration::from_hours(24))?;
    }
    trees::write_tree(&git)
}

fn add(git: &Git, paths: &[PathBuf]) -> Result<()> {
    if !paths.is_empty() {
        git.feed(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &git::path_list(paths))?;
    }
    Ok(())
}

/// Adds the bytes that one reading finds. False if the file is at rest.
fn add_if_busy(git: &Git, path: &Path) -> Result<bool> {
    let file = git.folder.join(path);
    // Its writer may be between deleting it and making it again.
    let Some(found) = disk::look(&file)? else { return Ok(true) };
    if !found.is_file() || found.modified()?.elapsed().is_ok_and(|age| age > BUSY) {
        return Ok(false);
    }
    let Some(bytes) = files::absent_is_fine(fs::read(&file))? else { return Ok(true) };
    let id = git.call(&["hash-object", "-w", "--stdin", "--path"]).args([path]).input(&bytes)?.text()?;
    let mode = if disk::is_executable(&found) { trees::EXECUTABLE } else { "100644" };
    trees::set_entries(git, &[(path, Some(&trees::Entry { mode: mode.into(), id }))], 0)?;
    Ok(true)
}
