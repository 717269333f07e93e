//! Once a session's agents have finished, their changes are checked together before anyone asks. A landing then finds
//! the verdict, and rows show the forecast.

use super::actions::by_checkout;
use super::selection;
use crate::change::due::{Dueness, dueness};
use crate::home::{Home, config::Config};
use crate::launch::commands;
use crate::model::{Agent, AgentId, LandAction, Place};
use crate::os::job::Job;
use crate::supervisor::Supervisor;
use crate::supervisor::jobs::{BackgroundShell, UserShell};
use crate::workspace::land::rehearsal;
use crate::workspace::outlook::Depth;
use anyhow::Result;

/// One change has been checked by its agent, and makes no combination.
const FEWEST_CHANGES: usize = 2;

#[derive(Default)]
pub struct Rehearsals {
    /// Whether a run has ended in a worktree since the last one began, or that one has been cut short.
    is_due: bool,
    running: Option<Running>,
}

struct Running {
    job: Job,
    agents: Vec<AgentId>,
}

fn takes_part(agent: &Agent) -> bool {
    let waits_whole = agent.changes.as_ref().is_some_and(|changes| changes.place == Place::Waiting);
    waits_whole && dueness(agent, LandAction::Apply, false) == Dueness::Due
}

impl Supervisor {
    pub fn note_end_for_rehearsal(&mut self, id: &AgentId) {
        self.landings.rehearsals.is_due |= self.state.agent(id).spec.worktree.is_some();
    }

    /// Begins a rehearsal that is due, and ends one that has become pointless.
    pub fn mind_rehearsal(&mut self) {
        if let Some(Running { job, agents }) = &self.landings.rehearsals.running {
            let is_still_in = |id| self.state.knows(id) && takes_part(self.state.agent(id));
            if !self.is_seen_by_a_pi() || !agents.iter().all(is_still_in) {
                job.cancel();
            }
        } else if self.landings.rehearsals.is_due && self.is_seen_by_a_pi() && self.is_work_done() {
            self.landings.rehearsals.is_due = false;
            self.begin_rehearsal();
        }
    }

    /// Without a Pi nobody would see the forecast, and nothing may be left running.
    fn is_seen_by_a_pi(&self) -> bool {
        !self.state.is_shutting_down() && !self.attached_pis().is_empty()
    }

    fn is_work_done(&self) -> bool {
        let is_occupied = |agent: &Agent| agent.is_active() || self.state.is_landing(&agent.id);
        self.repairs.is_empty() && !self.state.agents().filter(|agent| agent.spec.worktree.is_some()).any(is_occupied)
    }

    fn begin_rehearsal(&mut self) {
        let agents = Vec::from_iter(self.state.agents().filter(|agent| takes_part(agent)).cloned());
        if agents.len() < FEWEST_CHANGES {
            return;
        }
        let job = Job::of_request(&self.parent).with_env(self.env.clone());
        let ids = agents.iter().map(|agent| agent.id.clone()).collect();
        self.landings.rehearsals.running = Some(Running { job: job.clone(), agents: ids });
        let home = self.home.clone();
        let shell = UserShell::new(&job, &home, self.env.clone());
        let work = async move { job.run(move |_| rehearse(home, agents, shell)).await };
        self.in_background(work, |this, rehearsed| {
            let ended = this.landings.rehearsals.running.take();
            match rehearsed {
                Ok(true) => this.refresh_standings(Depth::Conflicts, |_, _| {}),
                Ok(false) => {}
                Err(_) if ended.is_some_and(|ended| ended.job.is_cancelled()) => this.landings.rehearsals.is_due = true,
                Err(error) => this.warn(format!("The waiting changes could not be checked together: {error:#}")),
            }
        });
    }
}

/// Blocks. Returns whether it has left a forecast.
fn rehearse(home: Home, mut agents: Vec<Agent>, shell: UserShell) -> Result<bool> {
    if !Config::read_or_salvage(&home).checks_in_background() {
        return Ok(false);
    }
    let job = shell.job.clone();
    // A faulty file keeps the commands as they were. A landing says so.
    agents.iter_mut().for_each(|agent| drop(commands::refresh_or_keep(&home, &mut agent.spec, &job.env())));
    selection::sort(&mut agents);
    let shell = BackgroundShell { home, shell };
    let has_combination =
        |group: &Vec<Agent>| group.len() >= FEWEST_CHANGES && group.iter().any(|agent| agent.spec.check.is_some());
    let groups = Vec::from_iter(by_checkout(agents).filter(has_combination));
    groups.iter().try_for_each(|group| rehearsal::rehearse(group, &shell, &job))?;
    Ok(!groups.is_empty())
}
