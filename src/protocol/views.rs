//! Agents and results as clients see them. Their text is worded for a person in Pi.

use crate::model::{AgentId, Attempt, ChangesState, Check, Millis, RunId, Status, Usage};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct AgentView {
    pub id: AgentId,
    pub short_id: String,
    pub name: String,
    pub status: Status,
    pub run: RunId,
    pub anchors: Vec<String>,
    pub parent: String,
    /// The first one.
    pub task: String,
    /// What it was last resumed with.
    pub message: Option<String>,
    pub template: Option<String>,
    pub provider: String,
    pub model: String,
    pub tools: Option<Vec<String>>,
    pub read_only: bool,
    pub private: bool,
    /// For a fork, how many session entries came from the parent.
    pub inherited: Option<usize>,
    pub cwd: PathBuf,
    pub session_file: PathBuf,
    pub queued_at: Millis,
    pub started_at: Option<Millis>,
    pub ended_at: Option<Millis>,
    /// Of the latest run.
    pub usage: Usage,
    pub cache_share: Option<f64>,
    /// Of all runs.
    pub cost: f64,
    pub cause: Option<String>,
    pub check: Option<Check>,
    /// The line of a failed set-up's or check's output that most likely names the cause.
    pub failure: Option<String>,
    /// Set while it waits for an answer.
    pub question: Option<String>,
    /// What the user can make writable to allow what its latest run was denied.
    pub denied_paths: Vec<String>,
    pub taken_over: bool,
    pub has_worktree: bool,
    /// The name of the agent whose changes it starts from.
    pub from: Option<String>,
    pub attempt: Option<Attempt>,
    pub changes: Option<ChangesView>,
    pub news: Option<News>,
    pub activity: String,
    /// A `worker` that has neither a worktree nor a check, although its kind leads one to expect both.
    pub is_unguarded: bool,
    /// It had failed before this supervisor started, and is about to be reported.
    pub recovering: bool,
    pub output: String,
    pub dialogs: Vec<Dialog>,
    pub offers: Vec<Offer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ChangesView {
    /// Changes that the user has merged with git count as applied.
    pub state: ChangesState,
    pub text: String,
    /// Whether they are among all that passed.
    pub is_ready: bool,
    /// Whether they conflict or fail with anything else, or cannot land for another reason.
    pub is_blocked: bool,
    /// What there is to do with them now.
    pub actions: Vec<crate::model::LandAction>,
    /// Whether any of them are in no commit yet, be they waiting or applied.
    pub can_commit: bool,
    /// The branch that alone has the agent's earlier changes.
    pub follow_up_on: Option<String>,
}

/// For the model's next request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct News {
    /// Stored in the session, to show that it was told.
    pub id: String,
    pub text: String,
    pub anchors: Vec<String>,
}

/// A result that has not been acknowledged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Offer {
    pub run: RunId,
    pub anchors: Vec<String>,
    pub wake: bool,
    pub usage: Usage,
}

/// A delivered result, as the parent's session stores it for display. Released cards must stay readable.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ResultCard {
    pub run: RunId,
    pub name: String,
    /// Where it was asked for, so that every branch that holds the request can get it. Cards of format 1 lack it.
    #[serde(default)]
    #[cfg_attr(test, ts(optional))]
    pub anchors: Option<Vec<String>>,
    pub outcome: Status,
    pub cause: Option<String>,
    pub notes: Vec<String>,
    /// The notes that need the user's attention. Cards of format 1 lack it.
    #[serde(default)]
    #[cfg_attr(test, ts(optional))]
    pub warnings: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub check: Option<Check>,
    /// The line of a failed check's output that most likely names the cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub failure: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub question: Option<String>,
    /// Whether its changes apply, in a line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub changes: Option<String>,
    pub answer: String,
    pub answer_bytes: u64,
    pub duration_ms: Millis,
    pub cost: f64,
    #[serde(default)]
    #[cfg_attr(test, ts(optional = nullable))]
    pub cache_share: Option<f64>,
    pub fork: bool,
    pub template: Option<String>,
    pub model: String,
    pub session_file: PathBuf,
}

/// A dialog that a child's extension opened, in Pi's own shape.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct Dialog {
    pub id: String,
    pub method: String,
    pub title: String,
    pub message: String,
    pub options: Vec<String>,
    pub placeholder: String,
    pub prefill: String,
    pub timeout: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum DialogAnswer {
    Value(String),
    Confirmed(bool),
    Cancelled(bool),
}
