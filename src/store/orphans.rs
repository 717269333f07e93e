//! Runs whose supervisor has gone.

use super::ledger;
use super::open_lock::OpenLock;
use crate::home::Home;
use crate::ipc::address::supervisor_lives;
use crate::model::{Agent, Cause, End, Status};

/// For display: a run that is stored as running while no supervisor lives has failed, unless its parent was told
/// otherwise. A take-over has ended with its Pi.
pub fn mark_orphans(home: &Home, agents: &mut [Agent]) {
    for agent in agents.iter_mut().filter(|agent| agent.taken_over_at.is_some() && !OpenLock::is_taken(agent)) {
        agent.taken_over_at = None;
    }
    let is_orphan = |agent: &&mut Agent| agent.is_active() && !supervisor_lives(home, &agent.parent);
    let mut orphans: Vec<_> = agents.iter_mut().filter(is_orphan).collect();
    ledger::catch_up(orphans.iter_mut().map(|agent| &mut **agent));
    for run in orphans.into_iter().map(Agent::run_mut).filter(|run| run.status() == Status::Running) {
        run.end = Some(End::new(run.started_at.unwrap_or(run.queued_at), Some(Cause::SupervisorDied)));
    }
}
