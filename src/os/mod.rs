//! Processes and files.

pub mod ancestors;
mod census;
pub mod clock;
pub mod files;
pub mod job;
pub mod log;
#[cfg_attr(unix, path = "marks/unix.rs")]
#[cfg_attr(windows, path = "marks/windows.rs")]
pub mod marks;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
pub mod platform;
pub mod process;
mod services;
mod settings;
pub mod spawn;
pub mod sweep;
mod terminal;
mod title;
mod unattended;
pub mod visitors;

use crate::model::Millis;

pub fn wall_clock() -> Millis {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as Millis)
}
