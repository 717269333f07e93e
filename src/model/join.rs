//! Where a merge has settled a conflict by itself.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Public, as `joins` in JSON output: keys may be added, and none changed or removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Join {
    pub path: PathBuf,
    pub kind: JoinKind,
    /// The first and last line of each place in the joined file. A lock file has none.
    pub places: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum JoinKind {
    /// Both sides' lines are kept, in a file that only people read.
    Prose,
    /// Both sides' lines are kept. It lands only if the check passes on the result.
    Code,
    /// The file stays as the user has it, and the set-up has to make it anew from the merged manifests.
    LockFile,
}
