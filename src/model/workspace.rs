//! An agent's worktree.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Worktree {
    pub repository: PathBuf,
    pub subfolder: PathBuf,
    pub branch: String,
    /// The parent's HEAD when the agent was spawned.
    pub head: String,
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
