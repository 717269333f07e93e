//! What it has taken to make one held change fit.

use super::{Millis, RunId};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Effort {
    pub runs: Vec<RunId>,
    pub cost: f64,
    pub duration: Millis,
}

/// Why a change was given up, where its latest landing does not say it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Hindrance {
    Asked(String),
    AlteredTests(Vec<PathBuf>),
    /// The cause of its run's end, or an error.
    Failed(String),
    /// The user has discarded its changes.
    Withdrawn,
    Stopped,
}

/// A change that has landed, and that a repair has to fit.
#[derive(Clone, Debug, PartialEq)]
pub struct OtherChange {
    pub name: String,
    pub task: String,
    pub patch: String,
    pub is_cut: bool,
}
