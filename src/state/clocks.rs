//! The limits that time and money put on a run.

use super::{Parent, Process, Verdict};
use crate::model::{Agent, Millis, Status};
use crate::protocol::RESUME_ADVICE;

#[derive(Clone, Copy)]
enum Clock {
    Startup,
    Wall,
    Inactivity,
}

impl Clock {
    fn verdict(self, seconds: f64) -> Verdict {
        let (outcome, what, key) = match self {
            Clock::Startup => (Status::Failed, "Pi did not start within", "startupSeconds"),
            Clock::Wall => (Status::Interrupted, "The run passed its time limit of", "wallClockSeconds"),
            Clock::Inactivity => (Status::Interrupted, "The model was silent for", "inactivitySeconds"),
        };
        let cause = format!("{what} {seconds} s (limits.{key}). {RESUME_ADVICE}");
        Verdict { outcome, cause: Some(cause), wake: true }
    }
}

/// The clock that runs out first: when, which, and its length.
fn next_alarm(agent: &Agent, process: &Process) -> Option<(Millis, Clock, f64)> {
    let limits = agent.runs[process.run].limits;
    let unasked = process.questions.is_empty();
    // A launcher may wait for an allocation for as long as it likes.
    let starting = process.ready_at.is_none() && agent.spec.launcher.is_empty() && unasked;
    let listening = process.ready_at.is_some() && !process.waiting && unasked;
    [
        (
            process.booting_since.filter(|_| starting).map(|at| at.max(process.heard_at)),
            Clock::Startup,
            limits.startup_seconds,
        ),
        (process.ready_at, Clock::Wall, limits.wall_clock_seconds),
        (listening.then_some(process.heard_at), Clock::Inactivity, limits.inactivity_seconds),
    ]
    .into_iter()
    .filter(|&(_, _, seconds)| seconds > 0.0 && !process.ending)
    .filter_map(|(since, clock, seconds)| Some((since?.saturating_add((seconds * 1000.0) as Millis), clock, seconds)))
    .min_by_key(|&(at, _, _)| at)
}

impl Parent {
    /// When `Input::Tick` is next due.
    pub fn deadline(&self) -> Option<Millis> {
        let alarms = self.processes.iter().filter_map(|(id, process)| Some(next_alarm(self.agent(id), process)?.0));
        let expiries = self.processes.values().flat_map(|process| &process.questions).filter_map(|(_, until)| *until);
        alarms.chain(expiries).chain(self.clients.deadline()).min()
    }

    pub(super) fn tick(&mut self) {
        self.stop_expecting();
        let mut due = Vec::new();
        for (id, process) in &mut self.processes {
            let asked = process.questions.len();
            process.questions.retain(|(_, until)| until.is_none_or(|until| until > self.now));
            if process.questions.len() < asked {
                process.heard_at = self.now;
                self.changed.insert(id.clone());
            }
            if let Some((_, clock, seconds)) = next_alarm(&self.agents[id], process).filter(|alarm| alarm.0 <= self.now)
            {
                due.push((id.clone(), clock.verdict(seconds)));
            }
        }
        for (id, verdict) in due {
            self.stop(&id, verdict);
        }
    }

    pub(super) fn check_cost(&mut self, id: &str) {
        let run = self.agent(id).run();
        let (spent, limit) = (run.usage.cost.total, run.limits.cost_usd);
        if limit > 0.0 && spent > limit && !self.processes[id].ending {
            let cause = format!("The run passed its cost limit of ${limit} (limits.costUsd). {RESUME_ADVICE}");
            self.stop(id, Verdict { outcome: Status::Interrupted, cause: Some(cause), wake: true });
        }
    }
}
