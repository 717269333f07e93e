//! Why a run did not complete.

use serde::{Deserialize, Serialize};

/// The variants' names are public, as `causeCode`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "code", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Cause {
    StoppedByModel,
    StoppedByUser,
    ParentQuit,
    SupervisorTerminated,
    TimeLimit {
        seconds: f64,
    },
    InactivityLimit {
        seconds: f64,
    },
    CostLimit {
        dollars: f64,
    },
    TurnLimit {
        turns: u32,
    },
    StartupLimit {
        seconds: f64,
    },
    SupervisorDied,
    StorageFailed {
        error: String,
    },
    WorktreeFailed {
        error: String,
    },
    /// The run of the agent that it was to start from failed, or ended with a question.
    FirstDidNotFinish {
        name: String,
    },
    SetupFailed {
        command: String,
        exit_code: Option<i32>,
        output: String,
    },
    CannotStart {
        error: String,
    },
    TaskRefused {
        error: String,
    },
    ModelFailed {
        error: String,
    },
    SchemaMismatch {
        errors: String,
    },
    NoResponse,
    AbortedInChild,
    /// `how` is absent if it only closed its output.
    ChildDied {
        shared: bool,
        how: Option<String>,
    },
    UnreadableOutput {
        error: String,
    },
    NotPi,
    /// Only its text was kept: by format 1, or by the parent's session.
    Unknown {
        text: String,
    },
}

impl Cause {
    pub fn code(&self) -> String {
        serde_json::json!(self)["code"].as_str().unwrap_or_default().to_owned()
    }

    /// Somebody asked for it, so it is no news that is worth a paid turn.
    pub fn is_requested(&self) -> bool {
        matches!(self, Cause::StoppedByModel | Cause::StoppedByUser | Cause::ParentQuit | Cause::SupervisorTerminated)
    }

    /// The run was sound, but passed a limit.
    pub fn is_limit(&self) -> bool {
        matches!(
            self,
            Cause::TimeLimit { .. } | Cause::InactivityLimit { .. } | Cause::CostLimit { .. } | Cause::TurnLimit { .. }
        )
    }
}
