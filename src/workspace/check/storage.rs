//! What the store has about the checks of one checkout: their verdicts, and a note on each place that exists.

use crate::change::forecast::Rehearsal;
use crate::change::verdict::{Subject, Verdict};
use crate::model::{Commits, Millis, derived_id, parent_key};
use crate::os::files;
use crate::os::job::{Job, try_lock};
use crate::store::retention;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

const PREFIX: &str = "offshoot-checks-";
const VERDICTS: &str = "verdicts";
const ANNOUNCED: &str = "running";
const PLACES: &str = "places";

#[derive(Clone)]
pub struct ChecksFolder(pub PathBuf);

/// A verdict, with what its set-up and check made of the files.
#[derive(Clone, Serialize, Deserialize)]
pub struct Checked {
    pub verdict: Verdict,
    /// The files with the rewrites that belong to the change, if there were any.
    pub rewritten: Option<Commits>,
    /// More of the output than the verdict keeps. Only a check that has just run has it.
    #[serde(skip)]
    pub output: String,
}

pub struct Announcement {
    path: PathBuf,
    _lock: File,
}

impl Drop for Announcement {
    /// A file that stays holds nobody up, and expires with the verdicts.
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

impl ChecksFolder {
    pub fn of(storage: &Path, checkout: &Path) -> ChecksFolder {
        let id = derived_id(&[&storage.to_string_lossy(), &checkout.to_string_lossy()]);
        ChecksFolder(storage.join(format!("{PREFIX}{}", &id[..16])))
    }

    pub fn all(storage: &Path) -> Result<Vec<ChecksFolder>> {
        let is_ours = |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX));
        Ok(entries(storage)?.into_iter().filter(is_ours).map(ChecksFolder).collect())
    }

    pub fn places(&self) -> PathBuf {
        self.0.join(PLACES)
    }

    fn file_for(&self, subject: &Subject) -> PathBuf {
        self.0.join(VERDICTS).join(subject.key())
    }

    /// A file that is damaged only costs a check.
    pub fn find(&self, subject: &Subject) -> Option<Checked> {
        let checked: Checked = serde_json::from_slice(&fs::read(self.file_for(subject)).ok()?).ok()?;
        (checked.verdict.subject() == subject).then_some(checked)
    }

    pub fn keep(&self, checked: &Checked) -> Result<()> {
        files::create_folder(&self.0.join(VERDICTS))?;
        files::write(&self.file_for(checked.verdict.subject()), &serde_json::to_vec(checked)?)
    }

    pub fn forget_verdicts_older_than(&self, days: f64, now: Millis) -> Result<()> {
        self.forget_verdicts(|written_at| retention::is_older(written_at, days, now))
    }

    /// Lets others wait for the verdict that is about to be made. The announcement ends when it is dropped.
    pub fn announce_run(&self, subject: &Subject, job: &Job) -> Result<Announcement> {
        files::create_folder(&self.0.join(VERDICTS))?;
        let path = self.file_for(subject).with_extension(ANNOUNCED);
        let _lock = job.wait_for(|| try_lock(&path, File::try_lock_shared))?;
        Ok(Announcement { path, _lock })
    }

    /// Blocks while a check of this subject runs, in any process.
    pub fn wait_for_run(&self, subject: &Subject, job: &Job) -> Result<()> {
        match files::absent_is_fine(File::open(self.file_for(subject).with_extension(ANNOUNCED)))? {
            Some(file) => {
                job.wait_for(|| Ok((!matches!(file.try_lock(), Err(TryLockError::WouldBlock))).then_some(())))
            }
            None => Ok(()),
        }
    }

    /// It lies among the verdicts, and expires with them.
    fn file_for_rehearsal(&self, parent: &str) -> PathBuf {
        self.0.join(VERDICTS).join(format!("rehearsal-{}", parent_key(parent)))
    }

    /// A file that is damaged only costs a forecast.
    pub fn find_rehearsal(&self, parent: &str) -> Option<Rehearsal> {
        serde_json::from_slice(&fs::read(self.file_for_rehearsal(parent)).ok()?).ok()
    }

    pub fn keep_rehearsal(&self, parent: &str, rehearsal: &Rehearsal) -> Result<()> {
        files::create_folder(&self.0.join(VERDICTS))?;
        files::write(&self.file_for_rehearsal(parent), &serde_json::to_vec(rehearsal)?)
    }

    /// Also removes the folder, once nothing is left in it. `goes` is told when a verdict was written.
    pub fn forget_verdicts(&self, goes: impl Fn(Millis) -> bool) -> Result<()> {
        for file in entries(&self.0.join(VERDICTS))? {
            let written = file.metadata().and_then(|found| found.modified()).unwrap_or(UNIX_EPOCH);
            let written_at = written.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as Millis;
            if goes(written_at) {
                files::absent_is_fine(fs::remove_file(&file))?;
            }
        }
        // Each of these fails while the folder has anything in it.
        for folder in [self.0.join(VERDICTS), self.places(), self.0.clone()] {
            fs::remove_dir(folder).ok();
        }
        Ok(())
    }
}

pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let all =
        files::absent_is_fine(fs::read_dir(folder)).with_context(|| format!("Cannot read {}", folder.display()))?;
    Ok(all.into_iter().flatten().flatten().map(|entry| entry.path()).collect())
}
