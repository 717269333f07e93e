//! pnpm keeps a store on each disk, and finds it by trying to make links in the folders above the project. Confined, it
//! would fail at each of them, and then choose another store than the checkout's, or make one inside the worktree.

use crate::os::platform::is_same_disk;
use std::path::{Path, PathBuf};
#[cfg(unix)]
use {super::caches, crate::protocol::Env, std::fs};

/// The first is for pnpm up to 10.
#[cfg(unix)]
pub const STORE_VARIABLES: [&str; 2] = ["npm_config_store_dir", "pnpm_config_store_dir"];

/// The store that the user's own pnpm has made, as near to the top of the disk as it could.
pub fn store_on_disk_of(worktree: &Path) -> Option<PathBuf> {
    let on_disk = worktree.ancestors().skip(1).take_while(|above| is_same_disk(above, worktree));
    on_disk.map(|above| above.join(".pnpm-store")).filter(|store| store.is_dir()).last()
}

/// `None` where pnpm finds the right one by itself, or is not used.
#[cfg(unix)]
pub fn store_to_name(worktree: &Path, env: &Env) -> Option<PathBuf> {
    let home = caches::pnpm_home(env).filter(|home| home.exists() && !is_same_disk(home, worktree))?;
    // npm warns of the variable.
    let is_npms = worktree.join("package-lock.json").exists() && !worktree.join("pnpm-lock.yaml").exists();
    if is_npms || is_store_chosen(worktree, env) {
        return None;
    }
    Some(store_on_disk_of(worktree).unwrap_or(home.join("store")))
}

/// A variable would override the user's or the project's setting.
#[cfg(unix)]
fn is_store_chosen(worktree: &Path, env: &Env) -> bool {
    let names_store = |file: PathBuf| {
        let text = fs::read_to_string(file).unwrap_or_default();
        text.lines().any(|line| ["store-dir", "storeDir"].iter().any(|key| line.trim_start().starts_with(key)))
    };
    let projects = [".npmrc", "pnpm-workspace.yaml"].map(|name| worktree.join(name));
    let is_set = |name: &&str| env.get(name).or(env.get(&name.to_uppercase())).is_some();
    STORE_VARIABLES.iter().any(is_set) || caches::settings_files(env).chain(projects).any(names_store)
}
