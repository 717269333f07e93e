//! Ends the processes that an agent started. Each bash call has its own process group and `setsid` leaves even
//! that, so they are found by a marker in their environment, by a second mark, and by descent from such a process.
//! No process id is ever stored: each is signalled straight after it was seen to be ours.

pub use super::census::Identity;
use super::census::{Census, identity};
use super::marks;
pub use super::settings::{MARKER, Settings, configure};
use crate::model::{LeftRunning, SweepFailure};
use anyhow::Result;
use std::collections::HashSet;
use std::time::{Duration, Instant};
use sysinfo::Signal;

const TERM_GRACE: Duration = Duration::from_secs(1);
const GIVE_UP: Duration = Duration::from_secs(5);

async fn with_census<T: Send + 'static>(
    agents: &[String],
    known: HashSet<Identity>,
    look: impl FnOnce(Census) -> T + Send + 'static,
) -> Result<T> {
    // One scan at a time bounds the threads and memory when many runs end together.
    static SCAN: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let (_turn, agents) = (SCAN.lock().await, agents.to_vec());
    tokio::task::spawn_blocking(move || Census::take(&agents, &known).map(look)).await?
}

/// What a sweep would now end and spare, besides the child Pi `root`. If that cannot be told, the sweep says so.
pub async fn survey(agent: &str, root: Option<Identity>) -> LeftRunning {
    let look = move |census: Census| census.left_running(root);
    with_census(&[agent.to_owned()], root.into_iter().collect(), look).await.unwrap_or_default()
}

/// SIGTERM, then SIGKILL, until none is left. `root` counts as ours even if a launcher cleared its environment.
pub async fn sweep(agents: Vec<String>, root: Option<Identity>) -> Option<SweepFailure> {
    let sweep_failure = end(&agents, root, None).await;
    if sweep_failure.is_none() {
        marks::forget(&agents);
    }
    sweep_failure
}

/// The same, but the child Pi `root` is left to run.
pub async fn sweep_around(agent: &str, root: Option<Identity>) -> Option<SweepFailure> {
    end(&[agent.to_owned()], root, root).await
}

async fn end(agents: &[String], root: Option<Identity>, kept: Option<Identity>) -> Option<SweepFailure> {
    let mut known: HashSet<Identity> = root.into_iter().collect();
    let mut first_signal = None::<Instant>;
    loop {
        let waited = first_signal.map(|at| at.elapsed());
        let signal = waited.map_or(Some(Signal::Term), |waited| (waited > TERM_GRACE).then_some(Signal::Kill));
        known = match with_census(agents, known, move |census| (send(&census, signal, kept), census.error)).await {
            Ok((left, error)) if left.is_empty() => return error.map(|error| SweepFailure::Unknown { error }),
            Ok((left, _)) => left,
            Err(error) => return Some(SweepFailure::Unknown { error: error.to_string() }),
        };
        if waited.is_some_and(|waited| waited > GIVE_UP) {
            tracing::warn!(count = known.len(), "processes could not be ended");
            return Some(SweepFailure::Survived { pids: known.iter().map(|identity| identity.0.as_u32()).collect() });
        }
        first_signal.get_or_insert_with(Instant::now);
        // They are not our children, so there is no exit to wait on. Most end at once.
        tokio::time::sleep(Duration::from_millis(if waited.is_none() { 3 } else { 25 })).await;
    }
}

/// Returns those that are still to go. Whether a signal worked shows in the next scan.
fn send(census: &Census, signal: Option<Signal>, kept: Option<Identity>) -> HashSet<Identity> {
    let mut left = HashSet::new();
    for process in census.to_end().filter(|process| kept.is_none() || !census.is_part_of(kept, process)) {
        if let Some(signal) = signal {
            // A wrapper such as npm would pass a SIGTERM on to the service. Windows has none.
            let signal = if census.has_service_below(process) { Signal::Kill } else { signal };
            let sent = process.kill_with(signal).unwrap_or_else(|| process.kill());
            tracing::info!(pid = process.pid().as_u32(), ?signal, sent, "signal");
        }
        left.insert(identity(process));
    }
    left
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
