//! Processes and files.

pub mod files;
pub mod lock_mark;
pub mod log;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
pub mod platform;
pub mod process;
pub mod sweep;

use crate::model::Millis;

pub fn wall_clock() -> Millis {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as Millis)
}
