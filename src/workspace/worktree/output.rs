//! Tells caches and installed packages from the other files that git ignores. None of those ever lands.

use crate::environment;
use std::path::Path;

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
