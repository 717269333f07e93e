//! An agent's worktree, and the changes in it. Paths are relative to the repository, unless they say otherwise.

use super::Millis;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Worktree {
    /// The top of the user's checkout.
    pub repository: PathBuf,
    pub subfolder: PathBuf,
    pub branch: String,
    /// The parent's HEAD when the agent was spawned.
    pub head: String,
    #[serde(default)]
    pub from: WorktreeFrom,
}

/// In an agent's folder: the files from its removed worktrees that no commit holds.
pub const KEPT: &str = "kept";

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

/// A value for the repository, under the empty path, and one for each submodule. Parents sort before children.
pub type ByRepository<T> = BTreeMap<PathBuf, T>;

/// Files, and when each was last written.
pub type Stamps = BTreeMap<PathBuf, SystemTime>;

/// What git work has been done for an agent. It has a file of its own, whose writing is what completes an apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Workspace {
    pub branch: String,
    pub stage: Stage,
    /// The commits after which the agent's own work begins.
    pub starts: ByRepository<String>,
    /// Whether the branch holds uncommitted files of the user's or of a set-up, which rules out `git merge`.
    pub holds_uncommitted: bool,
    /// Files that were seen with a conflict, and are searched for its markers from then on.
    pub conflicts: Vec<PathBuf>,
    pub changes: Option<Changes>,
    /// Files as the set-up or the check left them.
    pub generated: Stamps,
    /// When each check in this worktree began and ended.
    pub check_times: Vec<(Millis, Millis)>,
    pub checked: Option<Checked>,
    /// The user's files before and after the last apply, until that is undone.
    pub applied: Option<ByRepository<Pair>>,
    /// Counts applies, undos and discards, and keeps their refs apart.
    pub round: u32,
    /// Names the last apply or undo that was completed.
    pub landing: String,
}

/// How far the worktree has been made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    /// It may lack files, which nobody has deleted.
    #[default]
    CheckingOut,
    SettingUp,
    /// Since this time, what happens in it is the agent's doing.
    Ready(Millis),
}

/// The last check, and the files that it judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checked {
    pub has_passed: bool,
    pub trees: ByRepository<String>,
}

/// Why an apply needs the user's word.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Doubt {
    CheckFailed,
    NotChecked,
}

/// Two commits, which stand for the difference between them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    pub base: String,
    pub tip: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Changes {
    pub state: ChangesState,
    /// When they were last applied, taken back or discarded.
    pub landed_at: Millis,
    /// Only the repositories that changed.
    pub pairs: ByRepository<Pair>,
    /// The commits from which the worktree can be made again, and those after which its work began.
    pub heads: ByRepository<String>,
    pub starts: ByRepository<String>,
    pub files: Vec<ChangedFile>,
    pub unfinished: Option<Unfinished>,
    /// Links into the user's checkout, copies of its ignored files, and files that were generated or only untracked.
    pub left_out: Vec<PathBuf>,
    /// Work that no commit here can hold, such as a repository that the agent made. It keeps the worktree.
    pub stranded: Vec<PathBuf>,
}

impl Changes {
    pub fn is_waiting(&self) -> bool {
        self.state == ChangesState::Waiting
    }

    pub fn size(&self) -> ChangesSize {
        let lines = || self.files.iter().filter_map(|file| file.lines);
        ChangesSize {
            files: self.files.len(),
            added: lines().map(|(added, _)| added).sum(),
            removed: lines().map(|(_, removed)| removed).sum(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.stranded.is_empty() && self.unfinished.is_none()
    }
}

impl Workspace {
    pub fn waiting(&self) -> Option<&Changes> {
        self.changes.as_ref().filter(|changes| changes.is_waiting())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum ChangesState {
    #[default]
    Waiting,
    Applied,
    Discarded,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangesSize {
    pub files: usize,
    pub added: u64,
    pub removed: u64,
}

/// What lists show of an agent's changes. Its JSON is public.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ChangesBrief {
    pub state: ChangesState,
    #[serde(skip)]
    pub landed_at: Millis,
    /// Format 1 did not store it.
    #[serde(flatten)]
    pub size: Option<ChangesSize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangedFile {
    pub path: PathBuf,
    pub renamed_from: Option<PathBuf>,
    /// Added and removed. A binary file has none.
    pub lines: Option<(u64, u64)>,
}

/// Why changes are neither committed to the branch nor applied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Unfinished {
    /// The git command that was left half-way: `merge`, `rebase`, `cherry-pick`, `revert` or `am`.
    Operation(String),
    Conflicts(Vec<PathBuf>),
}

/// Why nothing was written to the user's files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Obstacle {
    Conflicts(Vec<PathBuf>),
    /// Untracked or ignored files of the user's, where the changes have files of their own.
    InTheWay(Vec<PathBuf>),
    /// Files that are not what git saw: edited meanwhile, or hidden by a filter, a flag or a sparse checkout.
    Unseen(Vec<PathBuf>),
    SubmoduleGone(PathBuf),
    Unfinished(Unfinished),
}

/// Whether changes would apply to the user's files as they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Preview {
    Clean,
    Blocked(Obstacle),
    Unknown { error: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum LandAction {
    Apply,
    Undo,
    Resolve,
    Discard,
}

/// What came of an apply, an undo, a resolve or a discard.
#[derive(Clone, Debug, PartialEq)]
pub enum Landing {
    /// With no files if the user had all of the changes already.
    Applied {
        files: Vec<PathBuf>,
        remains: Option<Remains>,
    },
    Undone {
        files: Vec<PathBuf>,
        /// What was taken back, if an apply would now bring in the agent's later changes in its place.
        superseded: Option<Pair>,
        branch_error: Option<String>,
    },
    Discarded {
        is_recoverable: bool,
        remains: Option<Remains>,
    },
    /// The user's files are in the worktree, and the agent has this to settle.
    Resolving(Obstacle),
    Blocked(Obstacle),
    UndoBlocked(Obstacle),
    Doubtful(Doubt),
    /// A discard would lose these for good.
    Stranded(Vec<PathBuf>),
    NoChanges,
    NoConflict,
    AlreadyApplied,
    NothingToUndo,
}

/// Why a worktree or a branch is still there.
#[derive(Clone, Debug, PartialEq)]
pub enum Remains {
    Stranded(Vec<PathBuf>),
    /// The agent had left it, and it has commits of its own.
    Branch(String),
    Failed {
        error: String,
    },
}

/// What a receipt says about a worktree.
#[derive(Clone, Debug, PartialEq)]
pub enum PlanNote {
    Branch { branch: String, from: WorktreeFrom },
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
    Changed(Box<Summary>),
    /// Another agent's waiting changes touch the same files.
    Overlap {
        agent: String,
        files: Vec<PathBuf>,
    },
    KeptForIgnored {
        branch: String,
        files: Vec<PathBuf>,
    },
    KeptForAnswer,
    Removed,
    LeftAsItIs {
        error: String,
    },
}

/// Changes as they were when a run ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub branch: String,
    /// The first few.
    pub files: Vec<ChangedFile>,
    pub size: ChangesSize,
    pub preview: Preview,
    pub doubt: Option<Doubt>,
    /// What `git merge` would take to bring them in, if it can.
    pub mergeable: Option<String>,
    pub left_out: Vec<PathBuf>,
    pub stranded: Vec<PathBuf>,
    /// What the agent wrote and git ignores.
    pub ignored: Vec<PathBuf>,
}
