//! Swaps staged files for the user's, so that a failure or a kill at any point can be taken back.
//!
//! A file of the user's is never overwritten or deleted. It is renamed into the staging folder and compared with what
//! the merge saw, and its successor is renamed into a place that must be free. Which renames have happened can then
//! be read from the disk.

use crate::model::{Obstacle, OrObstacle};
use crate::os::files;
use crate::workspace::disk;
use crate::workspace::git::spelling;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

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
pub struct Moves {
    /// Deletions first, since they make room.
    steps: Vec<Step>,
    /// Folders that the steps will make, parents first.
    new_folders: Vec<OsString>,
    /// Folders whose names change only in case, on a disk that ignores it: from and to. Ignored files in such a folder
    /// would otherwise keep it as it is.
    #[serde(default)]
    respelled: Vec<(OsString, OsString)>,
}

pub struct Swap {
    pub root: PathBuf,
    /// The staging folder. It is inside the checkout, because a rename cannot leave its disk.
    pub folder: PathBuf,
}

impl Swap {
    fn numbered(&self, kind: &str, number: usize) -> PathBuf {
        self.folder.join(kind).join(number.to_string())
    }

    fn staged(&self, kind: &str, step: &Step) -> PathBuf {
        self.folder.join(kind).join(&step.path)
    }

    /// Fills the staging folder from `source`, which has the files under `OLD` and `NEW`. It moves none of the user's.
    pub fn prepare(&self, mut steps: Vec<Step>, source: &Path) -> Result<Moves> {
        for name in [TAKEN, WAITING] {
            files::create_folder(&self.folder.join(name))?;
        }
        fs::write(self.folder.join(".gitignore"), "*\n")?;
        steps.sort_by_key(|step| step.puts);
        for (number, step) in steps.iter().enumerate() {
            let stage = || {
                for (kind, _) in [(OLD, step.takes), (NEW, step.puts)].into_iter().filter(|(_, is_there)| *is_there) {
                    disk::copy(&source.join(kind).join(&step.path), &self.staged(kind, step))?;
                }
                if step.puts {
                    disk::copy_durably(&self.staged(NEW, step), &self.numbered(WAITING, number))
                } else {
                    Ok(())
                }
            };
            stage().with_context(|| format!("Cannot stage {}", step.path.display()))?;
        }
        disk::sync_folder(&self.folder.join(WAITING))?;
        let is_new = |folder: &PathBuf| !self.root.join(folder).symlink_metadata().is_ok_and(|found| found.is_dir());
        let new_folders = needed_folders(&steps).into_iter().filter(is_new).map(Into::into).collect();
        let respelled = if spelling::ignores_case(&self.root) { respelled_folders(&steps) } else { Vec::new() };
        Ok(Moves { steps, new_folders, respelled })
    }

    fn respell(&self, from: &OsString, to: &OsString) -> Result<()> {
        let renamed = files::absent_is_fine(fs::rename(self.root.join(from), self.root.join(to)));
        renamed.map(drop).with_context(|| format!("Cannot rename {}", self.root.join(from).display()))
    }

    /// The folder `spared` stays even if it is emptied: Pi works in it.
    pub fn carry_out(&self, plan: &Moves, spared: &Path) -> Result<OrObstacle<()>> {
        let mut needed = needed_folders(&plan.steps);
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
        plan.respelled.iter().try_for_each(|(from, to)| self.respell(from, to))?;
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

    /// Returns the paths where something else lies now, which stays.
    pub fn take_back(&self, plan: &Moves) -> Result<Vec<OsString>> {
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
        plan.respelled.iter().try_for_each(|(from, to)| self.respell(to, from))?;
        for folder in plan.new_folders.iter().rev() {
            // It fails on one that was never made, or that the user has put a file in.
            if disk::blocked_parent(&self.root, Path::new(folder))?.is_none() {
                fs::remove_dir(self.root.join(folder)).ok();
            }
        }
        Ok(stuck)
    }
}

fn needed_folders(steps: &[Step]) -> BTreeSet<PathBuf> {
    let written = steps.iter().filter(|step| step.puts);
    written.flat_map(|step| disk::parents(Path::new(&step.path))).map(Path::to_owned).collect()
}

fn respelled_folders(steps: &[Step]) -> Vec<(OsString, OsString)> {
    let needed = needed_folders(steps);
    let by_folded: HashMap<_, _> = needed.iter().map(|folder| (spelling::folded(folder), folder)).collect();
    let deleted = steps.iter().filter(|step| !step.puts);
    let left: BTreeSet<_> = deleted.flat_map(|step| disk::parents(Path::new(&step.path))).collect();
    let with_successor = |folder: &Path| Some((folder.into(), by_folded.get(&spelling::folded(folder))?.into()));
    left.into_iter().filter(|folder| !needed.contains(*folder)).filter_map(with_successor).collect()
}

/// Where tests kill an apply, or edit the user's files.
pub fn checkpoint() {
    #[cfg(all(test, unix))]
    crate::workspace::tests::checkpoint();
}
