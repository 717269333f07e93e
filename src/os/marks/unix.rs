//! A second mark on an agent's processes, for those that do not show the one in their environment. `windows.rs` has
//! the same functions.

mod lock_limit;
mod open_file;

use anyhow::Result;
use std::collections::HashSet;
use tokio::process::Child;

pub use lock_limit::{bash_prefix, passing_on};
pub use open_file::{forget, shell_prefix, variables};

/// An orphan gets a new parent, so a parent's id is never a dead process's.
pub const PARENT_IDS_HOLD: bool = true;

pub fn apply(child: &Child, marker: &str) {
    if let Some(pid) = child.id() {
        lock_limit::apply(pid, marker);
    }
}

/// Those of `pids` that carry one of these marks.
pub fn carriers(pids: impl Iterator<Item = u32>, markers: &[String]) -> Result<HashSet<u32>> {
    let holders = open_file::holders(markers)?;
    Ok(pids.filter(|pid| holders.contains(pid) || lock_limit::is_on(*pid, markers)).collect())
}

/// Keeps this process from passing on the mark of an agent that started it.
pub fn shed() {
    lock_limit::shed();
    open_file::shed();
}
