//! Which agents a verb about changes is for: some by name, a batch's items, or all of this project's.

use super::agents::{self, Named};
use super::output;
use super::project::Project;
use crate::home::Home;
use crate::model::{Agent, ChangesState, LandAction};
use crate::os::job::Job;
use crate::wording::text;
use crate::workspace::outlook;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Selection {
    /// Names or ids of agents or batches
    #[arg(required_unless_present = "all", value_name = "AGENT")]
    agents: Vec<String>,
    /// All of this project's, oldest first
    #[arg(long, conflicts_with = "agents")]
    all: bool,
}

impl Selection {
    /// Of a batch or the project, only those that `action` has something to do for. It may give none.
    pub fn agents(&self, home: &Home, action: LandAction, force: bool) -> Result<Vec<Agent>> {
        let mut chosen = Vec::<Agent>::new();
        if self.all {
            let (project, mut all) = (Project::here()?, agents::current(home)?);
            for batch in agents::batches(home)?.iter().filter(|batch| project.holds(&batch.definition.cwd)) {
                all.extend(agents::items(home, batch)?);
            }
            all.retain(|agent| agent.changes.is_some() && project.holds(&agent.spec.cwd));
            chosen = those_due(all, action, force);
        }
        for target in &self.agents {
            let mut found = match agents::look_up(home, target)? {
                Named::Agent(agent) => vec![*agent],
                Named::Batch(batch) => those_due(agents::items(home, &batch)?, action, force),
            };
            found.retain(|agent| chosen.iter().all(|other| other.id != agent.id));
            chosen.extend(found);
        }
        Ok(chosen)
    }
}

fn those_due(mut agents: Vec<Agent>, action: LandAction, force: bool) -> Vec<Agent> {
    agents.sort_by_key(|agent| agent.runs[0].queued_at);
    if action == LandAction::Undo {
        // What the user has committed by hand since is theirs now.
        let is_applied =
            |agent: &Agent| agent.changes.as_ref().is_some_and(|changes| changes.state == ChangesState::Applied);
        agents.retain(|agent| {
            is_applied(agent) && !outlook::is_committed_by_hand(agent, &Job::default()).unwrap_or(false)
        });
    } else {
        agents.retain(Agent::has_waiting_changes);
    }
    let is_free = |agent: &Agent| !agent.is_active() && agent.taken_over_at.is_none();
    let (due, skipped): (Vec<_>, Vec<_>) = agents.into_iter().partition(|agent| {
        is_free(agent)
            && (action != LandAction::Apply || force && agent.has_finished_changes() || agent.is_ready_to_land())
    });
    if !skipped.is_empty() {
        let names = text::choices(skipped.iter().map(|agent| &agent.name));
        output::tell(&format!(
            "Left waiting, as still at work, unfinished, failing their check or attempts to choose from: {names}."
        ));
    }
    due
}
