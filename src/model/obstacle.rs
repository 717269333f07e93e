//! What keeps changes from landing, and what keeps a request from being tried at all.

use super::{ChangeSet, Check, SideWork, Target, Unfinished};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Why changes did not land. Nothing of them was written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Obstacle {
    Conflicts(Vec<PathBuf>),
    /// With what the branch has that they were to land on.
    ConflictsOnBranch {
        branch: String,
        files: Vec<PathBuf>,
    },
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
        /// Whether no check has passed on the changes by themselves.
        #[serde(default)]
        is_unchecked_alone: bool,
    },
    /// The check also fails without the changes, and no earlier files were found on which it could judge them.
    NoSoundBase(Check),
    /// A commit would lack these uncommitted files, which the agent had.
    NeedsUncommitted {
        files: Vec<PathBuf>,
        check: Option<Check>,
    },
    /// In these files, applied changes cannot be told from the user's other work.
    Entangled(Vec<PathBuf>),
    /// The user's staged version of these files conflicts with the commit.
    Staged(Vec<PathBuf>),
    SubmoduleInCommit(PathBuf),
    HookRefused {
        hook: String,
        output: String,
    },
    /// It is built on the changes of this agent, which have not landed.
    NeedsFirst(String),
    /// It is built on changes that have landed on another branch only.
    FirstOnBranch {
        first: String,
        branch: String,
    },
    /// The changes that it is built on have changed again, or were discarded.
    Outdated(String),
}

impl Obstacle {
    /// As it is told of a landing on `target`. A branch may have what the user's files lack.
    pub fn on(self, target: &Target) -> Obstacle {
        match (self, target) {
            (Obstacle::Conflicts(files), Target::Branch(name)) => {
                Obstacle::ConflictsOnBranch { branch: name.clone(), files }
            }
            (other, _) => other,
        }
    }

    /// Whether a resolve has the agent do something about it. Other changes that still wait are no conflict yet.
    pub fn can_be_resolved(&self) -> bool {
        use Obstacle::{Conflicts, ConflictsOnBranch, FailsTogether, HookRefused, InTheWay, Outdated, Unfinished};
        matches!(
            self,
            Conflicts(_)
                | ConflictsOnBranch { .. }
                | InTheWay(_)
                | Unfinished(_)
                | FailsTogether { .. }
                | HookRefused { .. }
                | Outdated(_)
        )
    }

    /// Whether a look at git finds it again for as long as it holds. The others show only when a landing is tried.
    pub fn shows_in_git(&self) -> bool {
        use Obstacle::{
            Conflicts, ConflictsOnBranch, ConflictsWith, FirstOnBranch, InTheWay, NeedsFirst, Outdated, SubmoduleGone,
            Unseen,
        };
        matches!(
            self,
            Conflicts(_)
                | ConflictsOnBranch { .. }
                | ConflictsWith { .. }
                | InTheWay(_)
                | Unseen(_)
                | SubmoduleGone(_)
                | NeedsFirst(_)
                | FirstOnBranch { .. }
                | Outdated(_)
        )
    }

    /// Whether `--force` gets past it.
    pub fn yields_to_force(&self) -> bool {
        matches!(self, Obstacle::FailsAlone(_) | Obstacle::FailsTogether { .. } | Obstacle::NoSoundBase(_))
    }

    /// The failure that holds the changes back.
    pub fn check(&self) -> Option<&Check> {
        match self {
            Obstacle::FailsAlone(check) | Obstacle::FailsTogether { check, .. } | Obstacle::NoSoundBase(check) => {
                Some(check)
            }
            Obstacle::NeedsUncommitted { check, .. } => check.as_ref(),
            _ => None,
        }
    }
}

/// A step's value, or what keeps the change from landing. Callers act on an obstacle, whereas they pass an error on.
pub type OrObstacle<T> = Result<T, Obstacle>;

/// Why a request cannot be carried out, whatever the changes are like. It travels as an error, and
/// `wording/refusal.rs` has its words.
#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    /// The user has this git command open.
    OperationOpen(String),
    IndexHasConflicts,
    /// Another git command holds this lock.
    IndexLocked(PathBuf),
    BadBranchName(String),
    /// The branch exists, and no landing has made it.
    BranchTaken(String),
    BranchCheckedOut {
        folder: String,
    },
    /// HEAD has the changes already, so a new branch would hold nothing.
    NothingForBranch,
    NoPathMatches(Vec<String>),
    AllLeftOut,
    /// This agent has no check to run.
    NoCheck(String),
    /// A person runs these programs in the worktree.
    WorktreeInUse(String),
    /// A discard cannot store the worktree's files first, for this reason.
    Unreadable(String),
    /// The applied changes of this agent are built on those that were to be taken back.
    FollowerLanded(String),
    /// Another attempt at the same task has landed.
    RivalLanded {
        name: String,
        id: String,
    },
}

impl ChangeSet {
    /// For one that has no files.
    pub fn nothing_lands(&self) -> Obstacle {
        let stranded = Obstacle::NothingLands { stranded: self.stranded.clone(), side_work: self.side_work.clone() };
        self.unfinished.clone().map_or(stranded, Obstacle::Unfinished)
    }
}
