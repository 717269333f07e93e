//! The changes that a landing has held, on their way to being repaired and landed one at a time.
//!
//! The caller takes the step that `next` gives, passes what came of it to `record`, and stores the value before the
//! following step. A step may be taken twice, as after a crash: it starts no second run.
//!
//! What always holds: at most one repair is under way, it starts only when every earlier change has landed or been
//! given up, and no change is sent back more than `MOST_TRIES` times.

#[cfg(test)]
mod tests;

use crate::model::{AgentAddress, Effort, Hindrance, Millis, RunId};
use crate::protocol::{LandOutcome, LandResult, LandedAgent};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

pub const MOST_TRIES: usize = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Repairs {
    /// The id of the request. The ids of the runs follow from it.
    id: RunId,
    asked_at: Millis,
    changes: Vec<Change>,
    is_stopped: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub agent: AgentAddress,
    /// What came of its latest landing.
    pub outcome: LandedAgent,
    pub effort: Effort,
    /// The tests that were marked as altered before its first repair.
    marked: Option<Vec<PathBuf>>,
    /// Whether a landing of it has been tried since the first.
    was_tried_again: bool,
    stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Stage {
    /// Its turn starts with a look at it, since the user may have acted on it meanwhile.
    Waiting,
    /// It may land as it is, now that those before it have.
    Landing,
    SendingBack(Errand),
    Repairing,
    Over(Option<Hindrance>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Errand {
    /// Merge the user's files into its worktree, and have it make its change fit them.
    Resolve,
    /// It has those files already, and has not finished.
    GoOn,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Wait until the agent is at rest, and report `Seen`. `run` is the repair to report on.
    Look {
        agent: AgentAddress,
        run: Option<RunId>,
    },
    Land {
        agent: AgentAddress,
    },
    SendBack {
        agent: AgentAddress,
        run: RunId,
        errand: Errand,
    },
    /// End its run, and report `Seen`.
    Stop {
        agent: AgentAddress,
        run: RunId,
    },
}

pub enum Event {
    Seen(SeenAgent),
    Landed(Box<LandedAgent>),
    SentBack,
    /// A resolve found nothing to settle.
    NothingToRepair,
    Refused(String),
}

pub struct SeenAgent {
    pub end: SeenEnd,
    /// When its latest run was asked for.
    pub queued_at: Millis,
    pub is_discarded: bool,
    pub marked: Vec<PathBuf>,
    /// What the repair has taken, if one was asked about.
    pub cost: f64,
    pub duration: Millis,
}

/// How the agent's latest run has ended.
#[derive(Clone, Debug)]
pub enum SeenEnd {
    Done,
    /// Its check fails or its process has died, so another run may finish the work.
    Unfinished(String),
    /// A second run would go round the limit.
    AtLimit(String),
    Asked(String),
    Stopped,
}

impl Change {
    /// Once the repairs have ended, a change that has not had its whole turn was stopped.
    pub fn hindrance(&self) -> Option<Hindrance> {
        if let Stage::Over(hindrance) = &self.stage { hindrance.clone() } else { Some(Hindrance::Stopped) }
    }

    pub fn has_landed(&self) -> bool {
        self.outcome.outcome == LandOutcome::Done
    }

    fn send_back(&self, errand: Errand, otherwise: Option<Hindrance>) -> Stage {
        if self.effort.runs.len() < MOST_TRIES { Stage::SendingBack(errand) } else { Stage::Over(otherwise) }
    }

    fn after(&mut self, sight: SeenAgent, asked_at: Millis, has_another_landed: bool) -> Stage {
        self.effort.cost += sight.cost;
        self.effort.duration += sight.duration;
        let before = self.marked.get_or_insert_with(|| sight.marked.clone());
        let altered: Vec<_> = sight.marked.into_iter().filter(|test| !before.contains(test)).collect();
        let is_waiting = self.stage == Stage::Waiting;
        let is_as_asked = is_waiting && sight.queued_at < asked_at;
        match sight.end {
            _ if sight.is_discarded => Stage::Over(Some(Hindrance::Withdrawn)),
            // Another landing would only spend checks on finding the same obstacle.
            _ if is_as_asked && self.outcome.can_resolve && !has_another_landed => Stage::SendingBack(Errand::Resolve),
            // The user has asked for this very work to land, however its run had ended.
            _ if is_as_asked => Stage::Landing,
            SeenEnd::Unfinished(cause) if is_waiting => Stage::Over(Some(Hindrance::Failed(cause))),
            SeenEnd::Done if altered.is_empty() => Stage::Landing,
            SeenEnd::Done => Stage::Over(Some(Hindrance::AlteredTests(altered))),
            SeenEnd::Unfinished(cause) => self.send_back(Errand::GoOn, Some(Hindrance::Failed(cause))),
            SeenEnd::AtLimit(cause) => Stage::Over(Some(Hindrance::Failed(cause))),
            SeenEnd::Asked(question) => Stage::Over(Some(Hindrance::Asked(question))),
            SeenEnd::Stopped => Stage::Over(Some(Hindrance::Stopped)),
        }
    }
}

impl Repairs {
    /// `outcomes` are those of the landing that came first, in its order.
    pub fn after(id: RunId, asked_at: Millis, outcomes: Vec<(AgentAddress, LandedAgent)>) -> Repairs {
        let change = |(agent, outcome): (AgentAddress, LandedAgent)| {
            // One that builds on a held change can land once that has.
            let has_turn = outcome.can_resolve || outcome.reason.as_deref() == Some("needsFirst");
            let stage = if has_turn { Stage::Waiting } else { Stage::Over(None) };
            Change { agent, outcome, effort: Effort::default(), marked: None, was_tried_again: false, stage }
        };
        Repairs { id, asked_at, changes: outcomes.into_iter().map(change).collect(), is_stopped: false }
    }

    pub fn id(&self) -> &RunId {
        &self.id
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    /// Nothing more is started or landed. The step that is under way is still to be recorded.
    pub fn stop(&mut self) {
        self.is_stopped = true;
    }

    /// The runs that it has started, and the one that it is about to.
    pub fn runs(&self) -> Vec<RunId> {
        let coming = self.turn().filter(|&at| matches!(self.changes[at].stage, Stage::SendingBack(_)));
        let started = self.changes.iter().flat_map(|change| change.effort.runs.iter().cloned());
        started.chain(coming.map(|at| self.next_run(at))).collect()
    }

    /// There is none once every change has landed or been given up.
    pub fn next(&self) -> Option<Step> {
        let at = self.turn()?;
        let change = &self.changes[at];
        let agent = change.agent.clone();
        match (&change.stage, change.effort.runs.last().cloned()) {
            (Stage::Repairing, Some(run)) if self.is_stopped => Some(Step::Stop { agent, run }),
            _ if self.is_stopped => None,
            (Stage::Repairing, run) => Some(Step::Look { agent, run }),
            (Stage::Waiting, _) => Some(Step::Look { agent, run: None }),
            (Stage::Landing, _) => Some(Step::Land { agent }),
            (&Stage::SendingBack(errand), _) => Some(Step::SendBack { agent, run: self.next_run(at), errand }),
            (Stage::Over(_), _) => None,
        }
    }

    pub fn record(&mut self, event: Event) {
        let Some(at) = self.turn() else { return };
        let run = self.next_run(at);
        let has_another_landed = self.changes.iter().any(|change| change.was_tried_again && change.has_landed());
        let change = &mut self.changes[at];
        change.stage = match event {
            Event::Seen(sight) => {
                // Whoever stops a repair, or all runs, does not want the next one to start.
                self.is_stopped |= change.stage == Stage::Repairing && matches!(sight.end, SeenEnd::Stopped);
                change.after(sight, self.asked_at, has_another_landed)
            }
            Event::Landed(outcome) => {
                self.is_stopped |= outcome.result == LandResult::Cancelled;
                change.outcome = *outcome;
                change.was_tried_again = true;
                match change.outcome.can_resolve {
                    true => change.send_back(Errand::Resolve, None),
                    false => Stage::Over(None),
                }
            }
            Event::SentBack => {
                change.effort.runs.push(run);
                Stage::Repairing
            }
            Event::NothingToRepair if change.was_tried_again => Stage::Over(None),
            Event::NothingToRepair => Stage::Landing,
            Event::Refused(error) => Stage::Over(Some(Hindrance::Failed(error))),
        };
    }

    fn turn(&self) -> Option<usize> {
        self.changes.iter().position(|change| !matches!(change.stage, Stage::Over(_)))
    }

    fn next_run(&self, at: usize) -> RunId {
        format!("{}-{at}-{}", self.id, self.changes[at].effort.runs.len()).as_str().into()
    }
}
