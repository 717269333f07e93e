//! The only code that makes a verdict. Every check of a change runs in a new `place`, which has the files, the user's
//! copies and one set-up, and nothing that an agent or an earlier check has left.

pub mod checker;
pub mod copies;
pub mod item;
pub mod marks;
pub mod own;
pub mod place;
mod replica;
mod rewrites;
pub mod shell;
pub mod storage;
