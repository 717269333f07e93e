//! Turns at running a check, across all of this user's supervisors. They are locks on files, so a crash frees them.

use crate::model::new_id;
use crate::os::files;
use crate::os::job::{Job, try_lock};
use anyhow::Result;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

/// Held while a turn is being waited for, so that a check which needs to be alone is not overtaken for ever.
const ENTRY: &str = "entry.lock";
/// Every check holds this one: shared, or all by itself.
const RUNNING: &str = "running.lock";
/// Names the check that began last.
const LATEST: &str = "latest";

pub struct CheckTurn {
    id: String,
    latest: PathBuf,
    began_alone: bool,
    _locks: Vec<File>,
}

impl CheckTurn {
    /// Waits until fewer than `limit` checks hold one of the `slots`. Those of one project share a `folder`.
    pub fn take(slots: &Path, folder: &Path, limit: usize, job: &Job) -> Result<CheckTurn> {
        files::create_folder(folder)?;
        let _entry = job.lock(&folder.join(ENTRY))?;
        let free = |slot| try_lock(&slots.join(format!("slot-{slot}.lock")), File::try_lock).transpose();
        let slot = job.wait_for(|| (0..limit).find_map(free).transpose())?;
        let mut began_alone = true;
        let running = job.wait_for(|| {
            began_alone = try_lock(&folder.join(RUNNING), File::try_lock)?.is_some();
            try_lock(&folder.join(RUNNING), File::try_lock_shared)
        })?;
        let turn = CheckTurn { id: new_id(), latest: folder.join(LATEST), began_alone, _locks: vec![slot, running] };
        fs::write(&turn.latest, &turn.id)?;
        Ok(turn)
    }

    /// Waits until no other check of the project runs, and lets none begin.
    pub fn take_alone(folder: &Path, job: &Job) -> Result<File> {
        let _entry = job.lock(&folder.join(ENTRY))?;
        job.lock(&folder.join(RUNNING))
    }

    pub fn was_alone(self) -> bool {
        self.began_alone && fs::read_to_string(&self.latest).is_ok_and(|latest| latest == self.id)
    }
}

#[test]
fn a_check_knows_whether_another_ran_beside_it_and_waits_at_the_limit() {
    let (folder, job) = (tempfile::tempdir().unwrap(), Job::default());
    let take = |job: &Job| CheckTurn::take(folder.path(), folder.path(), 2, job);
    let (first, second, stopped) = (take(&job).unwrap(), take(&job).unwrap(), Job::default());
    stopped.cancel();
    assert!(take(&stopped).is_err() && CheckTurn::take_alone(folder.path(), &stopped).is_err());
    assert!(!second.was_alone() && !first.was_alone());

    let alone = CheckTurn::take_alone(folder.path(), &job).unwrap();
    assert!(take(&stopped).is_err());
    drop(alone);
    assert!(take(&job).unwrap().was_alone());
}
