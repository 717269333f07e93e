//! The socket between a supervisor and its clients.

pub mod address;
pub mod client;
pub mod framing;
pub mod listener;
pub mod silence;
