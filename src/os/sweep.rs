//! Ends the processes that an agent started. Each bash call has its own process group and `setsid` leaves even
//! that, so they are found by a marker in their environment, by their `lock_mark`, and by descent from such a process.
//! No process id is ever stored: each is signalled straight after it was seen to be ours.

use crate::model::Leftovers;
use anyhow::Result;
use std::collections::HashSet;
use std::ffi::OsString;
use std::time::{Duration, Instant};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind};

pub const MARKER: &str = "OFFSHOOT_AGENT";
const TERM_GRACE: Duration = Duration::from_secs(1);
const GIVE_UP: Duration = Duration::from_secs(5);

/// A process id with its start time, which a process that reuses the id does not share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity(Pid, u64);

impl Identity {
    pub fn of(pid: u32) -> Option<Identity> {
        let (pid, mut system) = (Pid::from_u32(pid), System::new().ok()?);
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[pid]),
            true,
            ProcessRefreshKind::nothing().without_tasks(),
        );
        system.process(pid).map(|process| Identity(pid, process.start_time()))
    }
}

/// SIGTERM, then SIGKILL, until none is left. `root` counts as ours even if a launcher cleared its environment.
pub async fn sweep(agents: Vec<String>, root: Option<Identity>) -> Option<Leftovers> {
    // One scan at a time bounds the threads and memory when many runs end together.
    static SCAN: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let mut known: HashSet<Identity> = root.into_iter().collect();
    let mut first_signal = None::<Instant>;
    loop {
        let turn = SCAN.lock().await;
        let waited = first_signal.map(|at| at.elapsed());
        let signal = waited.map_or(Some(Signal::Term), |waited| (waited > TERM_GRACE).then_some(Signal::Kill));
        let agents = agents.clone();
        known = match tokio::task::spawn_blocking(move || signal_ours(&agents, known, signal))
            .await
            .map_err(Into::into)
            .flatten()
        {
            Ok(left) if left.is_empty() => return None,
            Ok(left) => left,
            Err(error) => return Some(Leftovers::Unknown { error: error.to_string() }),
        };
        drop(turn);
        if waited.is_some_and(|waited| waited > GIVE_UP) {
            tracing::warn!(count = known.len(), "processes could not be ended");
            return Some(Leftovers::Survived { pids: known.iter().map(|identity| identity.0.as_u32()).collect() });
        }
        first_signal.get_or_insert_with(Instant::now);
        // They are not our children, so there is no exit to wait on.
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

fn signal_ours(agents: &[String], mut known: HashSet<Identity>, signal: Option<Signal>) -> Result<HashSet<Identity>> {
    let mut system = System::new()?;
    let details = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let identity = |process: &sysinfo::Process| Identity(process.pid(), process.start_time());
    let marks: HashSet<OsString> = agents.iter().map(|id| format!("{MARKER}={id}").into()).collect();
    for process in system.processes().values() {
        let is_marked = process.environ().iter().any(|variable| marks.contains(variable));
        if is_marked || crate::os::lock_mark::is_on(process.pid().as_u32(), agents) {
            known.insert(identity(process));
        }
    }
    let is_ours = |process| {
        let line =
            std::iter::successors(Some(process), |process: &&sysinfo::Process| system.process(process.parent()?));
        line.take(256).any(|process| known.contains(&identity(process)))
    };
    let mut ours = HashSet::new();
    for process in system.processes().values() {
        if process.status() != ProcessStatus::Zombie && process.pid().as_u32() != std::process::id() && is_ours(process)
        {
            // Windows has no SIGTERM. Whether a signal worked shows in the next scan.
            if let Some(signal) = signal {
                let sent = process.kill_with(signal).unwrap_or_else(|| process.kill());
                tracing::info!(pid = process.pid().as_u32(), ?signal, sent, "signal");
            }
            ours.insert(identity(process));
        }
    }
    Ok(ours)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn race_a_reused_process_id_is_never_signalled() {
        let sleeper =
            |marker: &str| std::process::Command::new("sleep").arg("600").env(MARKER, marker).spawn().unwrap();
        let id = crate::model::new_id();
        let (mut ours, mut stranger) = (sleeper(&id), sleeper(&format!("{id}0")));
        let Identity(pid, started) = Identity::of(stranger.id()).unwrap();
        assert_eq!(sweep(vec![id], Some(Identity(pid, started - 60))).await, None);
        let (ours_ended, stranger_ended) = (ours.try_wait().unwrap(), stranger.try_wait().unwrap());
        for process in [&mut ours, &mut stranger] {
            process.kill().unwrap();
            process.wait().unwrap();
        }
        assert!(ours_ended.is_some() && stranger_ended.is_none());
    }
}
