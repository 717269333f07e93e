//! What requests are answered with. A `text` is worded for whoever asked.

use super::{AgentView, ResultCard};
use crate::model::{AgentId, Check, Join, RunId};
use serde::{Deserialize, Serialize};

/// Work was accepted.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Receipt {
    pub text: String,
    /// The same for a person who looks on.
    pub summary: String,
    /// What both say besides that the work was accepted.
    #[cfg_attr(test, ts(skip))]
    pub notes: Vec<String>,
    /// `text` without those.
    #[cfg_attr(test, ts(skip))]
    pub headline: String,
    pub agent: AgentView,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Results {
    pub text: String,
    /// The results in `text`. The client holds the claim on those that were undelivered.
    pub results: Vec<ResultCard>,
}

/// An ended run, for Pi's other extensions.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct RunReport {
    pub ending: RunEnding,
    pub answer: String,
    pub error: Option<String>,
    pub duration_ms: crate::model::Millis,
}

/// All but `Question` are public, as the `status` of an event.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum RunEnding {
    Completed,
    Question,
    Error,
    Stopped,
    Aborted,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Text {
    pub text: String,
}

/// What a person is shown before a commit.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct CommitDraft {
    /// The one that the first agent proposes.
    pub message: String,
    /// The user's branch. Absent for a detached HEAD.
    pub branch: Option<String>,
    /// The other branches that these changes were made for.
    pub made_for: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Landed {
    pub text: String,
    /// The worst of the agents'.
    pub outcome: LandOutcome,
    pub agents: Vec<LandedAgent>,
    /// Which agents a selection has passed over. For any reader but a shell, `text` says so too.
    #[cfg_attr(test, ts(skip))]
    pub skipped: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Repaired {
    pub landed: Landed,
    /// The repairs. Their results can be claimed from now on.
    pub runs: Vec<RunId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct LandedAgent {
    pub id: AgentId,
    pub name: String,
    pub outcome: LandOutcome,
    /// These two are public codes.
    pub result: LandResult,
    pub reason: Option<String>,
    /// Whether its agent could settle what holds it.
    pub can_resolve: bool,
    /// How many runs this landing has spent on repairing it.
    pub repairs: usize,
    pub joins: Vec<Join>,
    pub files: Vec<std::path::PathBuf>,
    pub commit: Option<String>,
    pub check: Option<Check>,
    pub message: String,
}

/// An agent that a landing is for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct LandTarget {
    /// Its id, or for one of the supervisor's own also its name, or `all`.
    pub agent: String,
    #[cfg_attr(test, ts(optional))]
    pub parent: Option<String>,
    /// Set for an agent that is only in the scope of a selection. Its standing then decides whether it is taken.
    #[cfg_attr(test, ts(optional))]
    pub if_due: Option<bool>,
}

impl LandTarget {
    pub fn of(agent: &crate::model::Agent) -> LandTarget {
        LandTarget { agent: agent.id.to_string(), parent: Some(agent.parent.clone()), if_due: None }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum LandOutcome {
    /// The action succeeded, or had nothing to do.
    #[default]
    Done,
    /// Refused, until the user confirms it.
    NeedsForce,
    Refused,
}

/// What an action has come to for one agent. The names are public.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum LandResult {
    Applied,
    Undone,
    Discarded,
    Checked,
    Resolving,
    Unchanged,
    Held,
    Cancelled,
    Failed,
}
