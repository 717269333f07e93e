//! What is stored about an agent that has a worktree: how the worktree was made, and the ledger of its changes.

use super::ledger::Ledger;
use crate::model::{ByRepository, Commits, Millis, Pair, Stage, Trees};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// It has a file of its own, which a landing replaces together with the user's files. Whoever alters it occupies the
/// agent, so there is one writer at a time. The public fields describe the worktree, and none of them says what has
/// become of a change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct WorkspaceRecord {
    pub format: u32,
    /// The branch that shows the agent's work in the user's repository.
    pub branch: String,
    pub stage: Stage,
    /// The commits after which the agent's own work begins.
    pub starts: Commits,
    /// When those were taken, and the branch that the user was on.
    pub started_at: Millis,
    pub started_on: Option<String>,
    /// What set-ups and hooks have written into the start, oldest first.
    pub set_up_writes: ByRepository<Vec<Pair>>,
    /// Whether the start holds uncommitted files of the user's or of a set-up, which rules out `git merge`.
    pub holds_uncommitted: bool,
    /// Git's ids for the contents of the ignored files that its worktrees were given copies of.
    pub private_contents: BTreeSet<String>,
    /// The trees of the other agent's change set that the work is built on.
    pub built_on: Option<Trees>,
    /// That change set's pairs, by which git can find it after its agent has gone. Format 3 lacks them.
    pub foundation: ByRepository<Pair>,
    /// Files that were seen with a conflict, and are searched for its markers from then on.
    pub conflicts: Vec<PathBuf>,
    /// The files that a resolve has begun to write, as the step from the agent's own. Until they are all written,
    /// the worktree is not read.
    pub incoming: ByRepository<Pair>,
    /// The files as a resolve wrote them, until a run has finished. Not every conflict has markers.
    pub resolving: Option<Commits>,
    /// The index, in the ledger's history, of the change set that the last resolve gave the agent to repair.
    #[serde(default)]
    pub repair_start: Option<usize>,
    /// Whether the worktree may hold work that no change set has.
    pub is_uncaptured: bool,
    /// Counts applies, undos and discards, and keeps the files of their worktrees apart.
    pub round: u32,
    /// Names the last apply or undo that was completed.
    pub landing: String,
    pub ledger: Ledger,
}
