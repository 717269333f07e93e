//! What the user's check said of a run's work.

use serde::{Deserialize, Serialize};

/// Public, as `check` in JSON output: keys may be added, and none changed or removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
}
