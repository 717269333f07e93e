//! Runs whose supervisor has gone.

use crate::home::Home;
use crate::ipc::{address::supervisor_listens, client::supervisor_died};
use crate::model::{Agent, End, Status};

/// For display: a run that is stored as running while no supervisor listens has failed.
pub fn mark_orphans(home: &Home, agents: &mut [Agent]) {
    for agent in agents.iter_mut().filter(|agent| agent.run().status() == Status::Running) {
        if !supervisor_listens(home, &agent.parent) {
            let run = agent.run_mut();
            run.end = Some(End {
                at: run.started_at.unwrap_or(run.queued_at),
                outcome: Status::Failed,
                cause: Some(supervisor_died()),
                wake: false,
                preview: String::new(),
                answer_bytes: 0,
                acknowledged: false,
            });
        }
    }
}
