//! Landing, in steps that stand alone: a `change` is what is due of an agent's work, a `candidate` is merged in memory,
//! the user's `hooks` see its commits, the `gate` checks it, and a `target` writes it. `queue` takes changes through
//! all of them.

mod applied;
pub mod candidate;
mod chains;
mod change;
mod cleanup;
mod commit;
mod destination;
pub mod discard;
mod earlier;
mod entry;
mod files;
mod finish;
mod gate;
mod hooks;
pub mod join;
mod judge;
mod lock_files;
pub mod message;
mod others;
mod pathspecs;
mod push_line;
mod pushed;
pub mod queue;
pub mod recheck;
pub mod rehearsal;
pub mod resolve;
mod sound_base;
mod staging;
mod target;
pub mod undo;
