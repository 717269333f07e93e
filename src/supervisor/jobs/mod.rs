//! The user's commands, set-up and check, for an agent's worktree and the place of a check alike.

mod attend;
mod background;
mod check_turn;
mod denials;
mod logged;
mod shell;

pub use attend::{Commands, attend};
pub use background::BackgroundShell;
pub use denials::Denials;
pub use shell::UserShell;
