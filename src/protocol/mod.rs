//! The wire contract between the extension and this program, and the source of `extension/protocol.ts`.
//! Internal: it may change in any release, together with `VERSION`.
//!
//! A client sends `{id, op, ...}` lines and gets `Frame` lines. `hello`, `reply`, `error` and `bye` keep their
//! shape in every version, so that any two releases can tell that they differ.

mod caller;
mod child;
mod diff;
mod elsewhere;
mod frame;
#[cfg(test)]
pub mod generated;
mod process_limits;
mod replies;
pub mod request;
mod runtime;
mod shell;
mod verbs;
mod views;

pub use caller::*;
pub use child::*;
pub use diff::*;
pub use elsewhere::*;
pub use frame::*;
pub use process_limits::*;
pub use replies::*;
pub use runtime::*;
pub use shell::*;
pub use verbs::*;
pub use views::*;

pub const VERSION: u32 = 5;
