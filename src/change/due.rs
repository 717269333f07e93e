//! Which changes an action takes when the user has named none, as with `--all` or a batch.

use crate::model::{Agent, Confidence, LandAction, Place, Status, Target};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dueness {
    Due,
    /// The action would apply, but only if the agent is named. The user is told so.
    Skipped,
    Unconcerned,
}

/// As `dueness_for`, where an apply goes to the user's files.
pub fn dueness(agent: &Agent, action: LandAction, force: bool) -> Dueness {
    dueness_for(&Target::Files, agent, action, force)
}

/// With `force`, an apply also takes changes that have failed their check.
pub fn dueness_for(target: &Target, agent: &Agent, action: LandAction, force: bool) -> Dueness {
    let Some(standing) = agent.changes.as_ref().filter(|standing| standing.invites(action)) else {
        return Dueness::Unconcerned;
    };
    let is_at_rest = !agent.is_active() && agent.taken_over_at.is_none();
    let has_finished = agent.run().status() == Status::Completed && agent.run().question().is_none();
    // Among attempts the user has to choose, and what they have taken out they may not want back.
    let needs_a_choice = agent.attempt.is_some() || standing.place == Place::TakenOut;
    let has_failed = matches!(standing.confidence, Confidence::Failed(_));
    let belongs_there = standing.belongs_on.clone().is_none_or(|branch| *target == Target::Branch(branch));
    let may_land = has_finished && belongs_there && !needs_a_choice && (force || !has_failed);
    if is_at_rest && (action != LandAction::Apply || may_land) { Dueness::Due } else { Dueness::Skipped }
}

/// Whether `run --apply` lands the agent's changes. It takes attempts too, but nothing that the user has taken back.
pub fn lands_by_itself(agent: &Agent) -> bool {
    let Some((standing, end)) = agent.changes.as_ref().zip(agent.run().end.as_ref()) else { return false };
    let has_finished = end.outcome == Status::Completed && agent.run().question().is_none();
    let has_failed = matches!(standing.confidence, Confidence::Failed(_));
    standing.place == Place::Waiting && standing.moved_at <= end.at && has_finished && !has_failed
}
