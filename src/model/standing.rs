//! How an agent's changes stand now. Only `change/standing.rs` works that out, and all that shows or selects changes
//! reads it from here.

use super::{ChangesSize, ChangesState, Check, CommitId, LandAction, Millis, Obstacle, Target};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The default stands for changes that could not be read. They count as waiting, so that nothing takes them for none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    pub place: Place,
    pub confidence: Confidence,
    /// What keeps waiting changes from landing.
    pub blocker: Option<Obstacle>,
    /// What a landing of all that waits would come to, if that has been tried out.
    pub forecast: Option<Forecast>,
    /// The branch that alone has the agent's earlier changes. Waiting ones build on those, so they belong there too.
    pub belongs_on: Option<String>,
    /// That branch, if nothing keeps the changes from it.
    pub follow_up_on: Option<String>,
    /// Absent while the changes cannot be read.
    pub size: Option<ChangesSize>,
    /// The files that the user has left out, and that have not landed.
    pub left_out: Vec<PathBuf>,
    /// When the changes were last applied, taken back or discarded.
    pub moved_at: Millis,
    /// The index of the run that made them.
    pub run: usize,
}

/// What the check has said of a waiting change together with the others and with the user's files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Forecast {
    /// It is one of this many that pass.
    PassTogether(usize),
    /// `with` names the other agent, where one alone is enough to make it fail.
    Fails { with: Option<String> },
}

/// Where changes are.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Place {
    #[default]
    Waiting,
    /// Some of their files have landed, and the others wait.
    PartlyLanded,
    /// They had landed, and the user has removed them since, as with `git reset`. So they wait again.
    TakenOut,
    /// In the user's files, uncommitted.
    Files,
    Commit(CommitId),
    Branch {
        name: String,
        commit: CommitId,
    },
    /// They were applied, and the user has committed them since.
    CommittedByUser,
    /// The user has brought them in with git, without an apply.
    Merged,
    Discarded,
}

/// How far changes are proved.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Confidence {
    /// The project has no check.
    #[default]
    NoCheck,
    Unchecked,
    /// They landed after a pass, but that was not for the files which hold them now.
    Outdated,
    Failed(Check),
    /// They failed with other changes or with the user's files, and not by themselves.
    FailedTogether(Check),
    /// The check passed, and has caveats or altered tests.
    Doubtful(Check),
    Passed(Check),
}

impl Confidence {
    pub fn of(check: Check) -> Confidence {
        if !check.passed {
            Confidence::Failed(check)
        } else if check.is_plain_pass() {
            Confidence::Passed(check)
        } else {
            Confidence::Doubtful(check)
        }
    }
}

impl Standing {
    pub fn state(&self) -> ChangesState {
        match self.place {
            Place::Waiting | Place::PartlyLanded | Place::TakenOut => ChangesState::Waiting,
            Place::Discarded => ChangesState::Discarded,
            _ => ChangesState::Applied,
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.state() == ChangesState::Waiting
    }

    pub fn target(&self) -> Target {
        match &self.place {
            Place::Commit(_) => Target::Commit,
            Place::Branch { name, .. } => Target::Branch(name.clone()),
            _ => Target::Files,
        }
    }

    pub fn commit(&self) -> Option<&CommitId> {
        match &self.place {
            Place::Commit(commit) | Place::Branch { commit, .. } => Some(commit),
            _ => None,
        }
    }

    /// The verdict that holds for the changes as they stand.
    pub fn check(&self) -> Option<&Check> {
        match &self.confidence {
            Confidence::NoCheck | Confidence::Unchecked | Confidence::Outdated => None,
            Confidence::Failed(check)
            | Confidence::FailedTogether(check)
            | Confidence::Doubtful(check)
            | Confidence::Passed(check) => Some(check),
        }
    }

    /// Whether the action has something to do for changes that stand like this.
    pub fn invites(&self, action: LandAction) -> bool {
        match action {
            // After the user's own merge, either one removes the worktree.
            LandAction::Apply | LandAction::Discard => self.is_waiting() || self.place == Place::Merged,
            LandAction::Check => self.is_waiting(),
            LandAction::Resolve => self.is_waiting() && self.blocker.as_ref().is_some_and(Obstacle::can_be_resolved),
            LandAction::Undo => {
                matches!(self.place, Place::PartlyLanded | Place::Files | Place::Commit(_) | Place::Branch { .. })
            }
        }
    }
}
