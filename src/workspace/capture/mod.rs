//! Turns what is in a worktree, or on its branch, into a change set. Failing to read work is an error, never "no changes".

pub mod absorb;
mod base;
pub mod diff;
pub mod generated;
mod hidden;
mod incoming;
mod patch;
mod side_work;
mod store;
mod strays;
pub mod survey;

pub use incoming::complete as complete_resolve;
pub use store::{before_removal, read_worktree, update};
