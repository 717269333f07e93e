//! The life of a change, with no IO and no clock.

pub mod join;
pub mod repairs;
