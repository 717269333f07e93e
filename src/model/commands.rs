//! Where the user's commands come from, and what may keep a check from testing a worktree.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The place that supplied a command, or turned it off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    /// `--check`, which holds for every run of its agent.
    Flag,
    Template(PathBuf),
    /// What `offshoot init` saved in the user's home.
    Init(PathBuf),
    /// A trusted project's `.pi/settings.json`.
    Settings(PathBuf),
    Config(PathBuf),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origins {
    pub setup: Option<Origin>,
    pub check: Option<Origin>,
    pub teardown: Option<Origin>,
}

/// Why what a check said may not hold for the files that it is shown for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Caveat {
    /// The command itself names the checkout.
    NamesCheckout,
    /// A file of a virtualenv in the worktree leads into the checkout.
    LeadsBack { file: PathBuf },
    /// The worktree lacks this code, and a shared Python environment then finds the checkout's.
    FallsBack { path: PathBuf },
    /// A shared Python environment imports this other worktree, which has installed itself there.
    OtherWorktree { path: PathBuf },
    /// Python has a copy of the project that was installed before the check, and is not editable.
    InstalledCopy { folder: PathBuf },
    /// The user changed these while the merged files were being checked.
    EditedMeanwhile { files: Vec<PathBuf> },
    /// The user's own files fail, so it ran on earlier ones, which differ in these.
    OnSoundBase { files: Vec<PathBuf> },
    /// It has both passed and failed on these very files.
    Flaky,
    /// The worktree's environment could not be made in full.
    Incomplete { error: String },
}
