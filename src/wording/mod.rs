//! Values to text, for a model or for a person.

pub mod envelope;
pub mod text;
