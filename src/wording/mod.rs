//! Values to text. The facts are the same for every reader, and the next step is in the reader's own terms.

pub mod activity;
pub mod cause;
pub mod check;
pub mod commands;
pub mod confinement;
pub mod envelope;
pub mod excerpt;
pub mod joins;
pub mod landing;
pub mod listing;
pub mod news;
pub mod note;
pub mod obstacle;
pub mod patch;
pub mod receipt;
mod refusal;
pub mod remark;
pub mod repairs;
mod steps;
pub mod text;
pub mod workspace;

use crate::model::Actor;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reader {
    /// Acts with tools.
    Model,
    /// A person in Pi, who acts with commands and keys.
    Pi,
    /// A person at a shell.
    Shell,
}

impl From<Actor> for Reader {
    fn from(actor: Actor) -> Reader {
        match actor {
            Actor::Model => Reader::Model,
            Actor::User => Reader::Pi,
            Actor::Terminal => Reader::Shell,
        }
    }
}
