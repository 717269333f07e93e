//! Resolves a selection such as `--all`, a batch or the Control Tower's `A`. A client only says which agents are in
//! its scope.

use super::present;
use crate::change::due::{Dueness, dueness_for};
use crate::home::Home;
use crate::model::{Agent, LandAction, Target};
use crate::os::job::Job;
use crate::wording::text;
use crate::workspace::outlook::Depth;
use anyhow::Result;

#[derive(Default)]
pub struct Selected {
    /// Oldest first.
    pub due: Vec<Agent>,
    /// A sentence on those that were passed over, though the action would apply to them.
    pub skipped: Option<String>,
}

/// Blocks.
pub fn among(
    home: &Home,
    scope: Vec<Agent>,
    action: LandAction,
    force: bool,
    target: &Target,
    job: &Job,
) -> Result<Selected> {
    let dueness = |agent: &Agent| dueness_for(target, agent, action, force);
    // A landing reads each change anew, so only a reason to pass one over has to be looked into here.
    let is_taken_as_stored = |agent: &Agent| action != LandAction::Undo && dueness(agent) == Dueness::Due;
    let (mut agents, mut doubtful): (Vec<_>, Vec<_>) = scope.into_iter().partition(is_taken_as_stored);
    present::refresh(home, &mut doubtful, Depth::Standing, job)?;
    agents.extend(doubtful);
    sort(&mut agents);
    let skipped = agents.iter().filter(|agent| dueness(agent) == Dueness::Skipped);
    let names = Vec::from_iter(skipped.map(|agent| &agent.name));
    let reasons = "still at work, unfinished, failing their check, taken out by you, meant for another branch, or attempts to choose from";
    let skipped = (!names.is_empty()).then(|| format!("Left waiting, as {reasons}: {}.", text::choices(names)));
    agents.retain(|agent| dueness(agent) == Dueness::Due);
    Ok(Selected { due: agents, skipped })
}

/// Into the order in which a selection lands.
pub fn sort(agents: &mut [Agent]) {
    agents.sort_by_key(|agent| agent.runs[0].queued_at);
}
