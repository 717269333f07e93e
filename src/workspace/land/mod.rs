//! Landing, in three steps that stand alone: a `candidate` is merged in memory, the `gate` checks it, and a `target`
//! writes it. `queue` takes changes through all three.

pub mod candidate;
pub mod change;
mod commit;
pub mod discard;
mod files;
mod finish;
pub mod gate;
pub mod join;
mod judge;
pub mod message;
pub mod queue;
pub mod resolve;
mod staging;
mod target;
pub mod undo;
