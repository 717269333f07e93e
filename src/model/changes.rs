//! An agent's change sets, and what has become of them. Paths are relative to the repository.

use super::{Check, CommitId, Millis, TreeId};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// A value for the repository, under the empty path, and one for each submodule. Parents sort before children.
pub type ByRepository<T> = BTreeMap<PathBuf, T>;

/// A whole checkout at one moment: a commit for the repository, and one for each submodule.
pub type Commits = ByRepository<CommitId>;

/// The same by content alone.
pub type Trees = ByRepository<TreeId>;

/// Files, and the commits that they are staged on, as just before a commit.
#[derive(Clone, Debug, PartialEq)]
pub struct Staged {
    pub base: Commits,
    pub files: Commits,
}

impl Staged {
    /// For the repositories in which the two differ.
    pub fn pairs(&self) -> ByRepository<Pair> {
        let pair = |(path, tip): (&PathBuf, &CommitId)| {
            let base = self.base.get(path).filter(|base| *base != tip)?;
            Some((path.clone(), Pair { base: base.clone(), tip: tip.clone() }))
        };
        self.files.iter().filter_map(pair).collect()
    }
}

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
    pub trees: Trees,
    /// The commits from which the worktree can be made again, and those after which its work began.
    pub heads: Commits,
    pub starts: Commits,
    /// What set-ups and hooks had written into those starts, oldest first.
    pub set_up_writes: ByRepository<Vec<Pair>>,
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

    /// With the old names of renamed files.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().flat_map(|file| std::iter::once(&file.path).chain(&file.renamed_from))
    }

    pub fn file_paths(&self) -> BTreeSet<PathBuf> {
        self.files.iter().map(|file| file.path.clone()).collect()
    }

    /// The `paths`, and the old names of those among them that were renamed.
    pub fn with_old_names(&self, paths: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        let renamed = self.files.iter().filter(|file| paths.contains(&file.path));
        renamed.filter_map(|file| file.renamed_from.clone()).chain(paths.iter().cloned()).collect()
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

/// What the check said of the files that a landing wrote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Proof {
    /// No check was set.
    #[default]
    NoCheck,
    Passed {
        check: Check,
        /// The user's files as the landing left them. This is empty for a commit, whose own files passed.
        files: Trees,
    },
    /// The files of this commit were not checked, but those of a later one of the same landing passed.
    PassedLater {
        changed_tests: Vec<PathBuf>,
    },
    Skipped,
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
