//! Who asked for an agent. A parent's id tells its kind.

use serde::{Deserialize, Serialize};
use std::path::Path;

const SHELL: &str = "offshoot-shell-";
const BATCH: &str = "offshoot-batch-";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ParentKind {
    /// A Pi session, under its own id.
    Pi,
    /// All the shells in one project.
    Shell,
    /// One `offshoot run --each`, however often it is run again.
    Batch,
}

impl ParentKind {
    pub fn of(parent: &str) -> ParentKind {
        if parent.starts_with(BATCH) {
            ParentKind::Batch
        } else if parent.starts_with(SHELL) {
            ParentKind::Shell
        } else {
            ParentKind::Pi
        }
    }
}

/// The line of input that a batch's agent works on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub batch: String,
    pub text: String,
}

pub fn shell_parent(project: &Path) -> String {
    format!("{SHELL}{}", &derived_id(&[&project.to_string_lossy()])[..16])
}

/// For the shells of a project whose hard limits are above those of the usual supervisor.
pub fn shell_parent_under(project: &Path, ceiling: &str) -> String {
    format!("{SHELL}{}", &derived_id(&[&project.to_string_lossy(), ceiling])[..16])
}

pub fn batch_parent(project: &Path, name: &str) -> String {
    format!("{BATCH}{}", &derived_id(&[&project.to_string_lossy(), name])[..16])
}

/// The same parts give the same id in every release: stored batches are found by it.
pub fn derived_id(parts: &[&str]) -> String {
    let derive = |id, part: &&str| uuid::Uuid::new_v5(&id, part.as_bytes());
    parts.iter().fold(uuid::Uuid::nil(), derive).simple().to_string()
}
