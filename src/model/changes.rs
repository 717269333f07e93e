//! An agent's change sets, and what has become of them. Paths are relative to the repository.

use super::{Check, CommitId, Millis, TreeId};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// A value for the repository, under the empty path, and one for each submodule. Parents sort before children.
pub type ByRepository<T> = BTreeMap<PathBuf, T>;

/// A whole checkout at one moment: a commit for the repository, and one for each submodule.
pub type Commits = ByRepository<CommitId>;

/// Two commits, which stand for the difference between them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    pub base: CommitId,
    pub tip: CommitId,
}

impl Pair {
    pub fn backwards(&self) -> Pair {
        Pair { base: self.tip.clone(), tip: self.base.clone() }
    }
}

/// An agent's work at one moment. It never changes, and refs keep its commits until the agent expires.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ChangeSet {
    /// The index of the agent's latest run when it was captured.
    pub run: usize,
    /// Only the repositories that changed.
    pub pairs: ByRepository<Pair>,
    /// The tree of each pair's tip.
    pub trees: ByRepository<TreeId>,
    /// The commits from which the worktree can be made again, and those after which its work began.
    pub heads: Commits,
    pub starts: Commits,
    pub files: Vec<ChangedFile>,
    pub unfinished: Option<Unfinished>,
    /// Links into the user's checkout, copies of its ignored files, and files that were only untracked.
    pub left_out: Vec<PathBuf>,
    /// Work that no commit here can hold, such as a repository that the agent made. It keeps the worktree.
    pub stranded: Vec<PathBuf>,
    pub side_work: Vec<SideWork>,
}

impl ChangeSet {
    pub fn size(&self) -> ChangesSize {
        let lines = || self.files.iter().filter_map(|file| file.lines);
        ChangesSize {
            files: self.files.len(),
            added: lines().map(|(added, _)| added).sum(),
            removed: lines().map(|(_, removed)| removed).sum(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.stranded.is_empty() && self.side_work.is_empty() && self.unfinished.is_none()
    }

    /// For one that has no files.
    pub fn nothing_lands(&self) -> Obstacle {
        let stranded = Obstacle::NothingLands { stranded: self.stranded.clone(), side_work: self.side_work.clone() };
        self.unfinished.clone().map_or(stranded, Obstacle::Unfinished)
    }

    /// With the old names of renamed files.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().flat_map(|file| std::iter::once(&file.path).chain(&file.renamed_from))
    }

    /// The files without the agent's work.
    pub fn before(&self) -> Commits {
        self.with(|pair| &pair.base)
    }

    /// The files with it.
    pub fn after(&self) -> Commits {
        self.with(|pair| &pair.tip)
    }

    fn with(&self, side: fn(&Pair) -> &CommitId) -> Commits {
        let changed = self.pairs.iter().map(|(path, pair)| (path.clone(), side(pair).clone()));
        self.heads.clone().into_iter().chain(changed).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangedFile {
    pub path: PathBuf,
    pub renamed_from: Option<PathBuf>,
    /// Added and removed. A binary file has none.
    pub lines: Option<(u64, u64)>,
}

/// A stash entry, or a branch with commits that the worktree's files lack.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SideWork {
    /// Absent for a stash entry.
    pub branch: Option<String>,
    pub commit: CommitId,
}

/// Why changes are neither committed to the branch nor applied.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Unfinished {
    /// The git command that was left half-way: `merge`, `rebase`, `cherry-pick`, `revert` or `am`.
    Operation(String),
    Conflicts(Vec<PathBuf>),
}

/// What git work has been done for an agent. It has a file of its own, which a landing replaces together with the
/// user's files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct WorkspaceRecord {
    pub format: u32,
    /// The branch that shows its work in the user's repository.
    pub branch: String,
    pub stage: Stage,
    /// The commits after which the agent's own work begins.
    pub starts: Commits,
    /// When those were taken, and the branch that the user was on.
    pub started_at: Millis,
    pub started_on: Option<String>,
    /// Whether the branch holds uncommitted files of the user's or of a set-up, which rules out `git merge`.
    pub holds_uncommitted: bool,
    /// The trees of the other agent's change set that it is built on.
    pub built_on: Option<ByRepository<TreeId>>,
    /// Files that were seen with a conflict, and are searched for its markers from then on.
    pub conflicts: Vec<PathBuf>,
    /// The files as a `resolve` wrote them, until a run has finished. Not every conflict has markers.
    pub resolving: Option<Commits>,
    /// Oldest first.
    pub history: Vec<ChangeSet>,
    pub current: Option<Current>,
    /// Whether the worktree may hold work that no change set has.
    pub is_uncaptured: bool,
    /// Set while a check runs in the worktree, so that what it writes is taken out again, also after a crash.
    pub before_check: Option<ByRepository<BeforeCheck>>,
    /// What was last taken out in that way.
    pub check_wrote: Vec<PathBuf>,
    /// When each check in this worktree began and ended.
    pub check_times: Vec<(Millis, Millis)>,
    /// What the check said of the agent's own files, oldest first.
    pub verdicts: Vec<TreeVerdict>,
    /// The last apply, until it is undone.
    pub applied: Option<Applied>,
    /// Counts applies, undos and discards, and keeps the files of their worktrees apart.
    pub round: u32,
    /// Names the last apply or undo that was completed.
    pub landing: String,
}

impl WorkspaceRecord {
    pub fn current_set(&self) -> Option<&ChangeSet> {
        self.history.get(self.current.as_ref()?.set)
    }

    pub fn state(&self) -> Option<ChangesState> {
        self.current.as_ref().map(|current| current.state)
    }

    pub fn waiting(&self) -> Option<&ChangeSet> {
        self.current_set().filter(|_| self.state() == Some(ChangesState::Waiting))
    }

    pub fn set_state(&mut self, state: ChangesState, at: Millis) {
        if let Some(current) = &mut self.current {
            *current = Current { set: current.set, state, landed_at: at, held: None };
        }
    }

    /// The latest one on these very files.
    pub fn verdict_on(&self, set: &ChangeSet) -> Option<&Check> {
        self.verdicts.iter().rev().find(|verdict| verdict.trees == set.trees).map(|verdict| &verdict.check)
    }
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

/// The change set that diffs and landings are about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Current {
    /// Its index in the history.
    pub set: usize,
    pub state: ChangesState,
    /// When it was last applied, taken back or discarded.
    pub landed_at: Millis,
    /// Why the last apply left it waiting.
    pub held: Option<Obstacle>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BeforeCheck {
    pub branch: Option<String>,
    pub head: CommitId,
    pub files: CommitId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TreeVerdict {
    pub trees: ByRepository<TreeId>,
    pub check: Check,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Applied {
    /// The index of the change set, where that is known.
    pub set: Option<usize>,
    /// The user's files before and after. A landing on a new branch has none.
    pub files: ByRepository<Pair>,
    /// The files of the change set that the user did not take.
    #[serde(default)]
    pub left_out: Vec<PathBuf>,
    pub commit: Option<LandedCommit>,
    pub proof: Proof,
    /// When it landed, and its place among the changes that landed together.
    pub at: Millis,
    pub position: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LandedCommit {
    /// A whole ref, or `HEAD` where that was detached.
    pub branch: String,
    /// The commit is the tip, and its parent the base.
    pub pair: Pair,
    /// Whether the branch was made for it.
    pub made_branch: bool,
}

/// Where an apply writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum Target {
    /// The user's files, uncommitted.
    #[default]
    Files,
    /// A commit for each agent on the current branch, and the files.
    Commit,
    /// Such commits on a new branch from HEAD.
    Branch(String),
}

/// What is known of the files that a landing wrote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Proof {
    /// No check is set, or an earlier release applied them.
    #[default]
    NoCheck,
    Passed {
        check: Check,
        /// What the user changed while the check ran.
        uncovered: Vec<PathBuf>,
    },
    /// The user's own files had come to fail, so the check could not judge.
    FailedAlready,
    Skipped,
}

/// Why changes did not land. Nothing of them was written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Obstacle {
    Conflicts(Vec<PathBuf>),
    /// With the changes of other agents, which wait too or go before them.
    ConflictsWith {
        agents: Vec<String>,
        files: Vec<PathBuf>,
    },
    /// Untracked or ignored files of the user's, where the changes have files of their own.
    InTheWay(Vec<PathBuf>),
    /// Files that are not what git saw: edited meanwhile, or hidden by a filter, a flag or a sparse checkout.
    Unseen(Vec<PathBuf>),
    SubmoduleGone(PathBuf),
    Unfinished(Unfinished),
    /// All of the work lies where it cannot land as files.
    NothingLands {
        stranded: Vec<PathBuf>,
        side_work: Vec<SideWork>,
    },
    /// The checkout shows the agent's own commits, so an apply would seem to have nothing to do.
    OnItsBranch,
    FailsAlone(Check),
    FailsTogether {
        /// The agent whose changes it fails with, or none for the user's files.
        agent: Option<String>,
        /// The agents whose changes have come into those files since it started.
        applied_since: Vec<String>,
        check: Check,
    },
    /// A commit would lack these uncommitted files, which the agent had.
    NeedsUncommitted {
        files: Vec<PathBuf>,
        check: Option<Check>,
    },
    /// The user's staged version of these files conflicts with the commit.
    Staged(Vec<PathBuf>),
    SubmoduleInCommit(PathBuf),
    HookRefused {
        hook: String,
        output: String,
    },
    /// It is built on the changes of this agent, which have not landed.
    NeedsFirst(String),
    /// The changes that it is built on have changed again, or were discarded.
    Outdated(String),
}

impl Obstacle {
    /// Whether a resolve has the agent do something about it. Other changes that still wait are no conflict yet.
    pub fn can_be_resolved(&self) -> bool {
        use Obstacle::{Conflicts, FailsTogether, HookRefused, InTheWay, Outdated, Unfinished};
        matches!(
            self,
            Conflicts(_) | InTheWay(_) | Unfinished(_) | FailsTogether { .. } | HookRefused { .. } | Outdated(_)
        )
    }

    /// The failure that holds the changes back.
    pub fn check(&self) -> Option<&Check> {
        match self {
            Obstacle::FailsAlone(check) | Obstacle::FailsTogether { check, .. } => Some(check),
            Obstacle::NeedsUncommitted { check, .. } => check.as_ref(),
            _ => None,
        }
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
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ChangesSize {
    pub files: usize,
    pub added: u64,
    pub removed: u64,
}

/// What lists show of an agent's changes. Its JSON is public.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ChangesBrief {
    pub state: ChangesState,
    #[serde(skip)]
    pub landed_at: Millis,
    /// Absent while the worktree could not be read.
    #[serde(flatten)]
    pub size: Option<ChangesSize>,
    /// The commit that landed them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<CommitId>,
    /// Where applied changes went, and without which files.
    #[serde(skip)]
    pub target: Target,
    #[serde(skip)]
    pub left_out: Vec<PathBuf>,
    /// The verdict that holds for them as they stand.
    #[serde(skip)]
    pub check: Option<Check>,
    /// What keeps waiting changes from landing.
    #[serde(skip)]
    pub obstacle: Option<Obstacle>,
    #[serde(skip)]
    pub proof: Proof,
    /// The user has brought them in with git.
    #[serde(rename = "merged", skip_serializing_if = "std::ops::Not::not")]
    pub is_merged: bool,
}
