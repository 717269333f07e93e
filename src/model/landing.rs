//! What is asked of a landing, and what comes of it.

use super::{
    ChangesState, Check, Join, LandedCommit, Millis, Obstacle, OtherChange, Pair, Proof, Refusal, SideWork, Target,
};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum LandAction {
    Apply,
    Undo,
    Resolve,
    Discard,
    Check,
}

/// How an apply is to go.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ApplyOptions {
    pub target: Target,
    /// In place of the commit message that the agent proposed.
    pub message: Option<String>,
    /// Git's pathspecs, from the top of the repository. With any, only the files that they match land.
    pub paths: Vec<String>,
}

/// What the user last did with an agent's changes, which its parent's model has not seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UserLanding {
    pub at: Millis,
    /// Changes that wait were taken back.
    pub state: ChangesState,
    pub target: Target,
    pub left_out: Vec<PathBuf>,
}

/// What came of an action, for one agent.
#[derive(Clone, Debug, PartialEq)]
pub enum Landing {
    /// With no files if the user had all of the changes already.
    Applied {
        files: Vec<PathBuf>,
        commit: Option<LandedCommit>,
        proof: Proof,
        notes: Vec<LandingNote>,
    },
    Undone {
        files: Vec<PathBuf>,
        /// The files that a forced undo has left as they were.
        kept: Vec<PathBuf>,
        commit: Option<LandedCommit>,
        /// What was taken back, if an apply would now bring in the agent's later changes in its place.
        superseded: Option<Pair>,
        branch_error: Option<String>,
    },
    Discarded {
        is_recoverable: bool,
        notes: Vec<LandingNote>,
    },
    Checked(Check),
    /// The user's files are in the worktree, and the agent has this to settle.
    Resolving {
        obstacle: Obstacle,
        conflicts: Vec<PathBuf>,
        others: Vec<OtherChange>,
    },
    Held(Obstacle),
    UndoBlocked(Obstacle),
    /// The commit has others on top of it, or has been pushed.
    NeedsRevert(LandedCommit),
    /// A discard would lose these for good.
    Stranded(Vec<PathBuf>),
    NoChanges,
    NoConflict,
    AlreadyApplied,
    NothingToUndo,
    Cancelled,
    Refused(Refusal),
    /// An error that no caller tells from another.
    Failed(String),
}

/// What a landing has to add.
#[derive(Clone, Debug, PartialEq)]
pub enum LandingNote {
    /// The worktree stays for this work, which no commit holds.
    Stranded(Vec<PathBuf>),
    /// The worktree stays, for what was written in it during the landing.
    EditedMeanwhile,
    /// The worktree stays, since a person runs these programs in it.
    InUse(String),
    /// The command that pushes the branch which the landing has committed to.
    Push(String),
    /// The branch stays, since it has commits that were not among the changes.
    BranchStays(String),
    NotRemoved {
        error: String,
    },
    TeardownFailed(Check),
    SideWork(Vec<SideWork>),
    Joined(Vec<Join>),
    /// The files that the user has left out.
    LeftOut(Vec<PathBuf>),
    /// The files that the user's paths did not name. A later apply takes them.
    StillWaiting(Vec<PathBuf>),
    /// The check saw a commit, and not these uncommitted files of the user's.
    NotCovered(Vec<PathBuf>),
    /// The user's installed packages are out of date until they run this.
    NeedsInstall(String),
    /// The user has this git command open.
    DuringOperation(String),
    /// Absent names stand for a detached HEAD.
    OtherBranch {
        started_on: Option<String>,
        now_on: Option<String>,
    },
    PostCommitFailed {
        output: String,
    },
}
