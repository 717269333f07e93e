//! The limits that time and money put on a run.

use super::Parent;
use super::occupation::Occupation;
use super::process::{Phase, Process};
use crate::model::{Agent, AgentId, Cause, Millis, RunLimits};

/// The clock that runs out first: when, and the cause that it then gives.
fn next_alarm(agent: &Agent, process: &Process) -> Option<(Millis, Cause)> {
    let RunLimits { startup_seconds, wall_clock_seconds, inactivity_seconds, .. } = agent.runs[process.run].limits;
    let alarm = |since: Millis, seconds: f64, cause| {
        (seconds > 0.0).then(|| (since.saturating_add((seconds * 1000.0) as Millis), cause))
    };
    let time_limit = |since| alarm(since, wall_clock_seconds, Cause::TimeLimit { seconds: wall_clock_seconds });
    let is_asking = !process.dialogs.is_empty();
    match process.phase {
        Phase::Preparing { since } => time_limit(since),
        Phase::Ending { since, .. } => time_limit(since?),
        // A launcher may wait for an allocation for as long as it likes.
        Phase::SettingUp { .. } | Phase::Booting { .. } if is_asking || !agent.spec.launcher.is_empty() => None,
        Phase::SettingUp { since } => time_limit(since),
        Phase::Booting { since } => alarm(since, startup_seconds, Cause::StartupLimit { seconds: startup_seconds }),
        Phase::Working { since, silent_since } => {
            let silence = silent_since.filter(|_| !is_asking).and_then(|since| {
                alarm(since, inactivity_seconds, Cause::InactivityLimit { seconds: inactivity_seconds })
            });
            time_limit(since).into_iter().chain(silence).min_by_key(|(at, _)| *at)
        }
    }
}

impl Parent {
    /// The steady time at which `Input::Tick` is next due.
    pub fn deadline(&self) -> Option<Millis> {
        let alarms = self.occupied.processes().filter_map(|(id, process)| Some(next_alarm(self.agent(id), process)?.0));
        let expiries =
            self.occupied.processes().flat_map(|(_, process)| &process.dialogs).filter_map(|open| open.until);
        let panes = self.occupied.0.values().filter_map(|one| match one {
            Occupation::AwaitingPane { until, .. } => Some(*until),
            _ => None,
        });
        alarms.chain(expiries).chain(panes).chain(self.clients.deadline()).min()
    }

    pub(super) fn tick(&mut self) {
        self.stop_expecting();
        self.expire_dialogs();
        let now = self.now.steady;
        self.occupied.0.retain(|_, one| !matches!(one, Occupation::AwaitingPane { until, .. } if *until <= now));
        let due = |(id, process): (&AgentId, &Process)| {
            let (at, cause) = next_alarm(self.agent(id), process)?;
            (at <= now).then(|| (id.clone(), cause))
        };
        for (id, cause) in self.occupied.processes().filter_map(due).collect::<Vec<_>>() {
            self.stop(&id, cause);
        }
    }

    pub(super) fn check_cost(&mut self, id: &AgentId) {
        let run = self.agent(id).run();
        let (spent, dollars) = (run.usage.cost.total, run.limits.cost_usd);
        if dollars > 0.0 && spent > dollars && self.occupied.process(id).is_some_and(|process| !process.is_ending()) {
            self.stop(id, Cause::CostLimit { dollars });
        }
    }
}
