//! Runs one of the user's commands, and keeps what it prints.

use crate::os::clock::within;
use crate::os::job::Job;
use crate::os::process::Process;
use crate::store::logs::Recording;
use crate::wording::check;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use tokio::process::Command;

const NEVER: Duration = Duration::from_hours(24 * 365);

pub struct Ended {
    pub exit_code: Option<i32>,
    pub output: String,
}

/// Returns when the command ends, passes its `limit`, or the job is cancelled.
pub async fn run(command: Command, marker: &str, job: &Job, limit: Option<Duration>, recording: Recording) -> Ended {
    // A server that a set-up leaves running may go on printing after the recording has ended.
    let shared = Arc::new(Mutex::new(Some(recording)));
    let for_output = shared.clone();
    let record = Arc::new(move |output: &[u8]| {
        if let Some(recording) = for_output.lock().unwrap_or_else(PoisonError::into_inner).as_mut() {
            recording.add(output);
        }
    });
    let exit_code = match Process::spawn_watched(command, marker, record.clone()) {
        Ok(process) => {
            let mut is_overdue = false;
            tokio::select! {
                ended = within(limit.unwrap_or(NEVER), process.exit()) => is_overdue = ended.is_none(),
                // What survives this is found again, and reported, by the sweep at the run's end.
                () = job.cancelled() => drop(process.end().await),
            }
            if is_overdue {
                process.end().await;
            }
            process.drain().await;
            if let Some(limit) = limit.filter(|_| is_overdue) {
                record(check::overdue(limit).as_bytes());
            }
            // A command may answer the signal with the code of success.
            process.exit_code().filter(|_| !is_overdue)
        }
        Err(error) => {
            record(format!("{error:#}").as_bytes());
            None
        }
    };
    let recording = shared.lock().unwrap_or_else(PoisonError::into_inner).take();
    Ended { exit_code, output: recording.unwrap_or_default().finish(exit_code) }
}
