//! Tells what a check may rest on among the files that git ignores. None of those ever lands.

use crate::environment;
use crate::model::Millis;
use crate::workspace::disk;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

/// Tools such as cargo and pytest mark the folders that they can fill again.
pub const CACHE_MARK: &str = "CACHEDIR.TAG";

/// Merely running the project's code or tests writes these, so they are nobody's work.
pub fn is_cache(path: &Path) -> bool {
    path.ends_with("__pycache__") || path.join(CACHE_MARK).exists()
}

/// Installed packages, or a cache whose tool knows when it is out of date.
pub fn is_supply(path: &Path) -> bool {
    path.ends_with("node_modules") || path.join(CACHE_MARK).exists() || environment::last_install(path).is_some()
}

/// Whether it may have been made from the project's own code, as a build is.
pub fn is_product(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    !is_supply(path) && !name.starts_with('.') && name != "__pycache__" && !name.ends_with(".egg-info")
}

/// Whether a package was installed there, or anything but a cache written, after `since` and outside `except`.
pub fn may_sway_a_check(path: &Path, since: Millis, except: &[(Millis, Millis)]) -> bool {
    if is_supply(path) || path.ends_with("__pycache__") {
        return environment::last_install(path).is_some_and(|at| at > UNIX_EPOCH + Duration::from_millis(since));
    }
    disk::is_written_since(path, since, except)
}
