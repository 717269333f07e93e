//! Turns at running a check, across all of this user's supervisors. They are locks on files, so a crash frees them.

use crate::home::Home;
use crate::model::{Agent, derived_id, new_id};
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

pub fn slots_folder(home: &Home) -> PathBuf {
    home.root().join("live").join("checks")
}

pub fn project_folder(home: &Home, agent: &Agent) -> PathBuf {
    let project = agent.spec.worktree.as_ref().map_or(&agent.spec.cwd, |plan| &plan.repository);
    slots_folder(home).join(&derived_id(&[&project.to_string_lossy()])[..16])
}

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
        CheckTurn::begin(folder, began_alone, vec![slot, running])
    }

    /// Waits until no other check of the project runs. It takes no slot, and holds up no check that comes later.
    pub fn take_unwanted(folder: &Path, job: &Job) -> Result<CheckTurn> {
        files::create_folder(folder)?;
        job.wait_for(|| {
            let Some(_entry) = try_lock(&folder.join(ENTRY), File::try_lock)? else { return Ok(None) };
            if try_lock(&folder.join(RUNNING), File::try_lock)?.is_none() {
                return Ok(None);
            }
            let running = try_lock(&folder.join(RUNNING), File::try_lock_shared)?;
            running.map(|running| CheckTurn::begin(folder, true, vec![running])).transpose()
        })
    }

    fn begin(folder: &Path, began_alone: bool, locks: Vec<File>) -> Result<CheckTurn> {
        let turn = CheckTurn { id: new_id(), latest: folder.join(LATEST), began_alone, _locks: locks };
        fs::write(&turn.latest, &turn.id)?;
        Ok(turn)
    }

    /// Waits until no other check of the project runs, and lets none begin.
    pub fn take_alone(folder: &Path, job: &Job) -> Result<File> {
        let _entry = job.lock(&folder.join(ENTRY))?;
        job.lock(&folder.join(RUNNING))
    }

    /// Whether no other check of the project has begun since.
    pub fn is_latest(&self) -> bool {
        fs::read_to_string(&self.latest).is_ok_and(|latest| latest == self.id)
    }

    pub fn was_alone(self) -> bool {
        self.began_alone && self.is_latest()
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
