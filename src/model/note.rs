//! What a result tells besides its answer.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Note {
    UserStarted {
        task: String,
    },
    UserSteered {
        message: String,
    },
    UserResumed {
        message: String,
    },
    UserTookOver {
        said: String,
    },
    /// The user asked this in a fork, and has kept the answer.
    SideQuestion {
        question: String,
    },
    /// A message came too late for this run, and has started the next.
    FollowedUp,
    MessageKept,
    DialogDeclined {
        title: String,
    },
    ExtensionFailed {
        error: String,
    },
    OutputLimit,
    /// The last response had no text, so what is shown is at most an earlier remark.
    NoFinalAnswer,
    /// Another agent changed the same files at the same time.
    Overlap {
        agent: String,
        files: Vec<PathBuf>,
    },
    AnswerUnsaved {
        error: String,
    },
    StderrUnsaved {
        error: String,
    },
    #[serde(rename = "leftBehind")]
    LeftRunning(LeftRunning),
    #[serde(rename = "leftovers")]
    SweepFailure(SweepFailure),
    /// What confinement kept the agent, its set-up or its check from doing.
    Denied(Vec<super::Denial>),
    Workspace(super::WorkspaceNote),
    /// Only its text was kept: by format 1, or by the parent's session.
    Text(String),
}

/// The names of the programs that an agent's commands left running.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LeftRunning {
    pub ended: Vec<String>,
    pub spared: Vec<String>,
}

/// Why processes of an agent may still be running.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SweepFailure {
    Unknown { error: String },
    Survived { pids: Vec<u32> },
}
