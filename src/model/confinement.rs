//! What the user has said about confinement, and what it has denied.

use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// It is read anew for each run and landing, from the user's files or a trusted project's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Confinement {
    pub is_off: bool,
    pub writable: Vec<PathBuf>,
    /// Pi's agent folder and the store, which stay closed even if they lie among temporary files or caches.
    pub guarded: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Denial {
    Write {
        path: PathBuf,
        /// What the user can make writable to allow it. The checkout and the whole home are never proposed.
        remedy: Option<PathBuf>,
    },
    Signal,
}

impl Denial {
    pub fn remedy(&self) -> Option<&Path> {
        match self {
            Denial::Write { remedy, .. } => remedy.as_deref(),
            Denial::Signal => None,
        }
    }
}
