//! Swaps staged files for the user's, so that a failure or a kill at any point can be taken back.
//!
//! A file of the user's is never overwritten or deleted. It is renamed into the staging folder and compared with what
//! the merge saw, and its successor is renamed into a place that must be free. Which renames have happened can then
//! be read from the disk. The swap counts once the agent's workspace file names it.

use super::disk;
use crate::model::{Obstacle, new_id};
use crate::os::files;
use crate::wording::text;
use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// In git's folder, where no clone can bring one. It names the staging folder.
const POINTER: &str = "offshoot-landing";
/// The start of the staging folder's name.
const STAGING: &str = ".offshoot-";
/// In the staging folder, for as long as a user's file may be out of its place.
const PLAN: &str = "plan.json";
/// By path: what the user's files are expected to be, and what they become.
pub const OLD: &str = "old";
pub const NEW: &str = "new";
/// By the number of the step: the user's files once they are taken out, and the new ones until they are put in.
const TAKEN: &str = "taken";
const WAITING: &str = "waiting";

#[derive(Serialize, Deserialize)]
pub struct Step {
    pub path: OsString,
    pub takes: bool,
    pub puts: bool,
}

#[derive(Serialize, Deserialize)]
struct Plan {
    /// Deletions first, since they make room.
    steps: Vec<Step>,
    /// Folders that the steps will make, parents first.
    new_folders: Vec<OsString>,
    /// The file that holds the journal's id once the swap is complete.
    proof: PathBuf,
}

pub struct Journal {
    pub id: String,
    /// Inside the checkout, because a rename cannot leave its disk.
    pub folder: PathBuf,
    root: PathBuf,
    pointer: PathBuf,
}

/// A quick look, without git.
pub fn may_be_open(root: &Path) -> bool {
    let is_staging = |entry: fs::DirEntry| entry.file_name().to_string_lossy().starts_with(STAGING);
    fs::read_dir(root).is_ok_and(|entries| entries.flatten().any(is_staging))
}

/// Ends a journal that a killed process left. The caller holds the turn at the user's files.
pub fn recover(root: &Path, git_folder: &Path) -> Result<()> {
    match files::absent_is_fine(fs::read_to_string(git_folder.join(POINTER)))? {
        Some(id) => Journal::at(root, git_folder, id).end(),
        None => Ok(()),
    }
}

impl Journal {
    fn at(root: &Path, git_folder: &Path, id: String) -> Journal {
        let folder = root.join(format!("{STAGING}{id}"));
        Journal { id, folder, root: root.to_owned(), pointer: git_folder.join(POINTER) }
    }

    pub fn begin(root: &Path, git_folder: &Path) -> Result<Journal> {
        let journal = Journal::at(root, git_folder, new_id());
        files::write(&journal.pointer, journal.id.as_bytes())?;
        for name in [TAKEN, WAITING] {
            files::create_folder(&journal.folder.join(name))?;
        }
        fs::write(journal.folder.join(".gitignore"), "*\n")?;
        Ok(journal)
    }

    fn numbered(&self, kind: &str, number: usize) -> PathBuf {
        self.folder.join(kind).join(number.to_string())
    }

    fn staged(&self, kind: &str, step: &Step) -> PathBuf {
        self.folder.join(kind).join(&step.path)
    }

    /// Whatever this returns, `end` must follow. The folder `spared` stays even if it is emptied: Pi works in it.
    pub fn carry_out(&self, mut steps: Vec<Step>, proof: PathBuf, spared: &Path) -> Result<Result<(), Obstacle>> {
        steps.sort_by_key(|step| step.puts);
        let mut needed = BTreeSet::new();
        for (number, step) in steps.iter().enumerate().filter(|(_, step)| step.puts) {
            needed.extend(disk::parents(Path::new(&step.path)).into_iter().map(Path::to_owned));
            copy_durably(&self.staged(NEW, step), &self.numbered(WAITING, number))
                .with_context(|| format!("Cannot stage {}", step.path.display()))?;
        }
        let is_new = |folder: &&PathBuf| !self.root.join(folder).symlink_metadata().is_ok_and(|found| found.is_dir());
        let plan = Plan { steps, new_folders: needed.iter().filter(is_new).map(Into::into).collect(), proof };
        disk::sync_folder(&self.folder.join(WAITING))?;
        files::write(&self.folder.join(PLAN), &serde_json::to_vec(&plan)?)?;
        disk::sync_folder(&self.folder)?;
        needed.extend(spared.ancestors().map(Path::to_owned));

        let label = |step: &Step| vec![disk::label(Path::new(""), Path::new(&step.path))];
        for (number, step) in plan.steps.iter().enumerate() {
            let context = || format!("Cannot write {}", self.root.join(&step.path).display());
            checkpoint();
            if step.takes && !self.take(number, step).with_context(context)? {
                return Ok(Err(Obstacle::Unseen(label(step))));
            }
            checkpoint();
            if !step.puts {
                self.remove_emptied_folders(Path::new(&step.path), &needed);
            } else if !self.put(&self.numbered(WAITING, number), Path::new(&step.path)).with_context(context)? {
                return Ok(Err(Obstacle::InTheWay(label(step))));
            }
        }
        checkpoint();
        // A program that had a file open may have written to it after it was taken.
        for (number, step) in plan.steps.iter().enumerate().filter(|(_, step)| step.takes) {
            if !disk::is_same(&self.numbered(TAKEN, number), &self.staged(OLD, step))? {
                return Ok(Err(Obstacle::Unseen(label(step))));
            }
        }
        Ok(Ok(()))
    }

    /// False if the file is not what the merge saw.
    fn take(&self, number: usize, step: &Step) -> Result<bool> {
        let (file, taken, expected) =
            (self.root.join(&step.path), self.numbered(TAKEN, number), self.staged(OLD, step));
        if disk::blocked_parent(&self.root, Path::new(&step.path))?.is_some() || !disk::is_same(&file, &expected)? {
            return Ok(false);
        }
        Ok(files::absent_is_fine(fs::rename(&file, &taken))?.is_some())
    }

    /// False if something is in the way.
    fn put(&self, file: &Path, path: &Path) -> Result<bool> {
        let target = self.root.join(path);
        if disk::blocked_parent(&self.root, path)?.is_some() {
            return Ok(false);
        }
        fs::create_dir_all(target.parent().unwrap_or(&self.root))?;
        // A folder whose place a file takes has no files left. If it has, this fails, and so does the move.
        for entry in walkdir::WalkDir::new(&target).follow_root_links(false).contents_first(true).into_iter().flatten()
        {
            if entry.file_type().is_dir() {
                fs::remove_dir(entry.path()).ok();
            }
        }
        match disk::move_to_free_place(file, &target) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            moved => Ok(moved.map(|()| true)?),
        }
    }

    fn remove_emptied_folders(&self, path: &Path, needed: &BTreeSet<PathBuf>) {
        for folder in disk::parents(path).into_iter().rev() {
            if needed.contains(folder) || fs::remove_dir(self.root.join(folder)).is_err() {
                break;
            }
        }
    }

    /// Takes back a swap that is not complete, and removes the staging folder.
    pub fn end(self) -> Result<()> {
        checkpoint();
        let (plan_file, mut stuck) = (self.folder.join(PLAN), Vec::new());
        if let Some(json) = files::absent_is_fine(fs::read(&plan_file))? {
            let plan: Plan =
                serde_json::from_slice(&json).with_context(|| format!("{} is damaged", plan_file.display()))?;
            let proof = files::absent_is_fine(fs::read_to_string(&plan.proof))?;
            if !proof.is_some_and(|proof| proof.contains(&self.id)) {
                stuck = self.take_back(&plan).with_context(|| {
                    format!(
                        "An apply could not be taken back yet. The files that it moved are in {}",
                        self.folder.display()
                    )
                })?;
            }
            fs::remove_file(&plan_file)?;
        }
        checkpoint();
        if stuck.is_empty() {
            disk::remove_folder(&self.folder)?;
        }
        fs::remove_file(&self.pointer)?;
        if !stuck.is_empty() {
            bail!(
                "An apply was cut short and has been taken back, except in files that were edited meanwhile: {}. \
                 Compare them with their earlier versions in {}, then delete {}",
                text::choices(stuck.iter().map(|path| path.to_string_lossy())),
                self.folder.join(OLD).display(),
                self.folder.display()
            );
        }
        Ok(())
    }

    /// Returns the paths where something else lies now, which stays.
    fn take_back(&self, plan: &Plan) -> Result<Vec<OsString>> {
        let mut stuck = Vec::new();
        for (number, step) in plan.steps.iter().enumerate().rev() {
            checkpoint();
            let (path, file) = (Path::new(&step.path), self.root.join(&step.path));
            let (waiting, taken) = (self.numbered(WAITING, number), self.numbered(TAKEN, number));
            let was_put = step.puts && disk::look(&waiting)?.is_none();
            if was_put && disk::blocked_parent(&self.root, path)?.is_none() && disk::look(&file)?.is_some() {
                let is_ours = |file: &Path| disk::is_same(file, &self.staged(NEW, step));
                if is_ours(&file)? {
                    fs::rename(&file, &waiting)?;
                }
                if !is_ours(&waiting)? {
                    // It was edited, at the latest between the look and the rename.
                    files::absent_is_fine(disk::move_to_free_place(&waiting, &file))?;
                    stuck.push(step.path.clone());
                    continue;
                }
            }
            checkpoint();
            if disk::look(&taken)?.is_some() {
                // From here on, the file in its place is the user's, even if it has the same bytes as ours.
                if step.puts && disk::look(&waiting)?.is_none() {
                    fs::write(&waiting, "")?;
                }
                if !self.put(&taken, path)? {
                    stuck.push(step.path.clone());
                }
            }
        }
        for folder in plan.new_folders.iter().rev() {
            // It fails on one that was never made, or that the user has put a file in.
            if disk::blocked_parent(&self.root, Path::new(folder))?.is_none() {
                fs::remove_dir(self.root.join(folder)).ok();
            }
        }
        Ok(stuck)
    }
}

fn copy_durably(from: &Path, to: &Path) -> std::io::Result<()> {
    if from.is_symlink() {
        return disk::link(&fs::read_link(from)?, to);
    }
    let (mut source, mut copy) = (fs::File::open(from)?, fs::File::create_new(to)?);
    std::io::copy(&mut source, &mut copy)?;
    let permissions = source.metadata()?.permissions();
    if copy.metadata()?.permissions() != permissions {
        copy.set_permissions(permissions)?;
    }
    copy.sync_all()
}

/// Where tests kill an apply, or edit the user's files.
fn checkpoint() {
    #[cfg(all(test, unix))]
    super::tests::checkpoint();
}
