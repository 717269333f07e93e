//! Keeps the mistakes of a worktree's commands in that worktree. The kernel does it, and nothing reads a command's text.
//!
//! A `Scope` names what is confined, and `Policy` derives from it where writes may go. Pi itself stays free, and with it
//! logins, extensions and MCP servers. Each command is handed to the worktree's *keeper*: one confined process that
//! starts them all, since the kernel lets processes signal each other only if they were confined together.

#[cfg(unix)]
pub mod apart;
mod caches;
pub mod denials;
#[cfg(unix)]
mod handover;
#[cfg(unix)]
pub mod keeper;
mod own_folder;
mod pnpm;
mod policy;
mod proof;
mod scope;
#[cfg(any(target_os = "macos", all(test, unix)))]
mod seatbelt;
#[cfg(unix)]
mod signing;
#[cfg_attr(target_os = "linux", path = "landlock.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(any(target_os = "linux", target_os = "macos")), path = "elsewhere.rs")]
mod system;
#[cfg(all(test, unix))]
mod tests;
#[cfg(unix)]
mod variables;

pub use policy::Policy;
pub use proof::{Strength, strength};
pub use scope::Scope;

use crate::model::Spec;
use std::path::{Path, PathBuf};

/// Where the scope's commands can always put temporary files.
pub fn temporary_folder(scope: &Scope) -> anyhow::Result<PathBuf> {
    Ok(own_folder::OwnFolder::of(scope)?.temporary())
}

impl Scope {
    /// For the commands that run for this agent in `worktree`. `None` if they are not confined.
    pub fn of(spec: &Spec, worktree: &Path) -> Option<Scope> {
        Scope::wanted(spec, worktree).filter(|_| strength().is_ok())
    }

    /// As `of`, without the trial of whether this system can confine anything.
    pub fn wanted(spec: &Spec, worktree: &Path) -> Option<Scope> {
        let plan = spec.worktree.as_ref()?;
        (!spec.confinement.is_off && spec.launcher.is_empty()).then(|| Scope {
            worktree: worktree.to_owned(),
            checkout: plan.repository.clone(),
            guarded: spec.confinement.guarded.clone(),
            granted: spec.confinement.writable.clone(),
        })
    }
}
