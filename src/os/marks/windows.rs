//! The second mark on Windows is a job object, which no descendant can leave. `unix.rs` has the same functions.
//! Closing a job ends nothing: it may hold a service that is to be spared.

use anyhow::{Context, Result};
use std::collections::{BTreeMap, HashSet};
use std::sync::{Mutex, MutexGuard};
use tokio::process::Child;
use win32job::Job;

/// A process keeps the id of its dead parent, which Windows gives out again.
pub const PARENT_IDS_HOLD: bool = false;

/// Each with its marker. An agent has one for its Pi, and one for each set-up or check.
fn jobs() -> MutexGuard<'static, Vec<(String, Job)>> {
    static JOBS: Mutex<Vec<(String, Job)>> = Mutex::new(Vec::new());
    JOBS.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

pub fn variables(_bash_env: Option<&str>) -> Result<BTreeMap<String, String>> {
    Ok(BTreeMap::new())
}

pub fn apply(child: &Child, marker: &str) {
    let Some(handle) = child.raw_handle() else { return };
    match Job::create().and_then(|job| job.assign_process(handle as isize).map(|()| job)) {
        Ok(job) => jobs().push((marker.to_owned(), job)),
        // The environment's mark then has to do.
        Err(error) => tracing::warn!(agent = marker, %error, "no job object"),
    }
}

pub fn bash_prefix(_marker: &str) -> String {
    String::new()
}

pub fn carriers(pids: impl Iterator<Item = u32>, markers: &[String]) -> Result<HashSet<u32>> {
    let mut members = HashSet::new();
    for (_, job) in jobs().iter().filter(|(marker, _)| markers.contains(marker)) {
        members.extend(job.query_process_id_list().context("Cannot list a job object's processes")?);
    }
    Ok(pids.filter(|pid| members.contains(&(*pid as usize))).collect())
}

pub fn forget(markers: &[String]) {
    jobs().retain(|(marker, _)| !markers.contains(marker));
}

pub fn shed() {}
