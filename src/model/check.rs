//! What the user's check said.

use super::Caveat;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Public, as `check` in JSON output: keys may be added, and none changed or removed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub command: String,
    pub passed: bool,
    /// Absent if a signal ended the command, or if it could not be started.
    pub exit_code: Option<i32>,
    /// How often it has been run.
    pub attempts: u32,
    /// The end of a failure's output.
    pub output: String,
    /// For a pass: the existing tests, and the settings of tests, that the change has altered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, ts(as = "Option<Vec<PathBuf>>", optional))]
    pub changed_tests: Vec<PathBuf>,
    /// Set if the agent gave up: whether the check also fails on the files that it started from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub start_fails: Option<bool>,
    /// Why a pass may say nothing about the worktree's code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, ts(as = "Option<Vec<Caveat>>", optional))]
    pub caveats: Vec<Caveat>,
    /// Set for a failure if the check passes in the agent's own worktree: the ignored files that it may rest on there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub passes_only_with: Option<Vec<PathBuf>>,
}

impl Check {
    pub fn is_plain_pass(&self) -> bool {
        self.passed && self.caveats.is_empty() && self.changed_tests.is_empty()
    }
}
