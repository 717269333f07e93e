//! In a build folder that checkouts share, Cargo takes another's newer build for this one's, and tests that.

use super::is_outside;
use crate::protocol::Env;
use std::path::{Path, PathBuf};

/// Each setting's key under `[build]`, and its variables, of which the first wins.
const SETTINGS: [(&str, &[&str]); 2] =
    [("target-dir", &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"]), ("build-dir", &["CARGO_BUILD_BUILD_DIR"])];

/// Where the user has chosen a shared folder, the worktree gets one in `state`, which git does not see.
pub fn build_apart(worktree: &Path, state: &Path, env: &mut Env) {
    let home = env.get("HOME").or(env.get("USERPROFILE")).map(|home| Path::new(home).join(".cargo"));
    let folders = [Some(worktree.join(".cargo")), env.get("CARGO_HOME").map(PathBuf::from).or(home)];
    let read = |folder: &PathBuf| std::fs::read_to_string(folder.join("config.toml")).ok()?.parse::<toml::Table>().ok();
    let [project, user] = folders.map(|folder| read(&folder?));
    for (key, variables) in SETTINGS {
        let value = |file: &Option<toml::Table>| Some(file.as_ref()?.get("build")?.get(key)?.as_str()?.to_owned());
        let own = variables.iter().find_map(|name| env.get(name)).map(String::from).or_else(|| value(&project));
        // A relative path in the user's file starts from their home, and a `{…}` may stand for the workspace.
        let is_shared = match own {
            Some(folder) => is_outside(worktree, &folder),
            None => value(&user).is_some_and(|folder| !folder.contains("{workspace-")),
        };
        if is_shared {
            env.set(variables[0], state.join("target").to_string_lossy());
        }
    }
}
