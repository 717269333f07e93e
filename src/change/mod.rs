//! The life of a change, with no IO and no clock.

pub mod bisection;
pub mod due;
pub mod facts;
pub mod forecast;
pub mod join;
pub mod ledger;
pub mod lock_files;
pub mod marks;
pub mod record;
pub mod repairs;
pub mod standing;
#[cfg(test)]
mod tests;
pub mod untangle;
pub mod verdict;
