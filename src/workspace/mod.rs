//! An agent's worktree, from its making to the landing of its changes. Everything here blocks, and only one call
//! runs for an agent at a time. `docs/worktrees.md` has the rules.

mod advance;
mod apply;
mod base;
mod capture;
mod checked;
mod close;
mod diff;
mod disk;
mod generated;
mod git;
mod include;
mod journal;
mod locks;
mod merge;
mod open;
mod overlap;
mod place;
mod plan;
mod remove;
mod resolve;
mod snapshot;
mod staging;
mod strays;
mod submodules;
mod survey;
#[cfg(all(test, unix))]
mod tests;
mod trash;
mod trees;

pub use advance::{is_current, open_in_advance, withdraw};
pub use apply::{apply, undo};
pub use checked::{Watch, after_check, before_check};
#[cfg(all(test, unix))]
use close::close;
pub use close::{Keep, close_and_compare};
pub use diff::{DiffStyle, diff};
pub use locks::recover;
pub use open::{open, ready};
pub use place::Place;
pub use plan::plan;
pub use remove::{discard, forget};
pub use resolve::resolve;
pub use trash::empty_trash;
