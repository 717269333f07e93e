//! An agent's worktree: how it is planned, and what receipts and results say of it. Paths are relative to the
//! repository, unless they say otherwise.

use super::{AgentId, ChangedFile, ChangesSize, Check, CommitId, Obstacle, Pair, SideWork};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// In an agent's folder: the files from its worktrees that no commit holds.
pub const KEPT: &str = "kept";
/// In a report, what follows this is the message that the agent proposes.
pub const MESSAGE_HEADING: &str = "Commit message:";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorktreePlan {
    /// The top of the user's checkout.
    pub repository: PathBuf,
    /// Its path through a link, if the user took one. Some of git's settings go by that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reached_as: Option<PathBuf>,
    pub subfolder: PathBuf,
    pub branch: String,
    /// The folder that the worktree lies in. Without one it lies in the agent's folder, as in formats 1 to 3.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<PathBuf>,
    /// The name of the worktree's folder. Formats 1 and 2 had one name for all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// The parent's HEAD when the agent was spawned.
    pub head: CommitId,
    #[serde(default)]
    pub from: WorktreeFrom,
    /// The agent whose waiting changes it starts with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_top_of: Option<AgentAddress>,
    /// The latest subjects in the repository's log, whose style a commit message should follow.
    #[serde(default)]
    pub recent_subjects: Vec<String>,
}

/// Enough to find an agent of any parent in the store.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct AgentAddress {
    pub parent: String,
    pub id: AgentId,
    pub name: String,
}

/// What a new worktree starts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum WorktreeFrom {
    /// The last commit.
    #[default]
    Head,
    /// The files as they are, with uncommitted and untracked ones.
    Working,
}

/// What a receipt says about a worktree.
#[derive(Clone, Debug, PartialEq)]
pub enum PlanNote {
    Branch { branch: String, from: WorktreeFrom },
    OnTopOf(String),
    UncommittedBehind,
    IgnoredBehind(Vec<PathBuf>),
}

/// What a result says about a worktree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum WorkspaceNote {
    HookFailed {
        output: String,
    },
    SetupFailedOnConflicts {
        command: String,
    },
    /// Something of the user's that the worktree should have, and lacks.
    NotBrought {
        path: PathBuf,
        error: String,
    },
    /// The check could not be run.
    NotChecked {
        error: String,
    },
    TeardownFailed(Check),
    Changed(Box<Summary>),
    /// Another agent's waiting changes touch the same files.
    Overlap {
        agent: String,
        files: Vec<PathBuf>,
        #[serde(default)]
        conflicts: bool,
    },
    KeptForIgnored {
        branch: String,
        files: Vec<PathBuf>,
    },
    KeptForAnswer,
    Removed,
    /// Changes were waiting, and the worktree no longer has them.
    Withdrawn(Pair),
    LeftAsItIs {
        error: String,
    },
}

/// Changes as they were when a run ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// Empty if no branch of the user's shows them.
    pub branch: String,
    #[serde(skip)]
    pub is_worktree_gone: bool,
    /// The first few.
    pub files: Vec<ChangedFile>,
    pub size: ChangesSize,
    pub preview: Preview,
    #[serde(rename = "doubt")]
    pub unproven: Option<Unproven>,
    /// What `git merge` would take to bring them in, if it can.
    pub mergeable: Option<String>,
    pub left_out: Vec<PathBuf>,
    pub stranded: Vec<PathBuf>,
    #[serde(default)]
    pub side_work: Vec<SideWork>,
    /// What the agent wrote and git ignores.
    pub ignored: Vec<PathBuf>,
}

/// Whether changes would apply to the user's files as they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Preview {
    Clean,
    Blocked(Obstacle),
    Unknown { error: String },
}

/// Why changes do not count as having passed their check.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Unproven {
    CheckFailed,
    NotChecked,
}
