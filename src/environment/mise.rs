//! mise reads a project's settings only where the user has trusted them, and it trusts by path. A worktree's copy of
//! such a file is trusted too, as long as it has the same bytes.

use crate::protocol::Env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

const VARIABLE: &str = "MISE_TRUSTED_CONFIG_PATHS";
/// Below a project's folder, besides that folder itself, these can hold its settings.
const SETTINGS_FOLDERS: [&str; 5] = [".config", ".config/mise", ".config/mise/conf.d", "mise", ".mise"];

/// `users` are the variables of the checkout, and `own` those of the worktree.
pub fn carry_trust(checkout: &Path, worktree: &Path, users: &Env, own: &mut Env) {
    let listed = listed_paths(users);
    let mut folders = trusted_one_by_one(users);
    // A listed path trusts all below it, so the checkout's subfolders are asked about as well.
    for path in listed.iter().filter(|path| checkout.starts_with(path) || path.starts_with(checkout)) {
        folders.extend(folders_of(if path.starts_with(checkout) { path } else { checkout }));
    }
    let is_unchanged = |inner: &PathBuf| {
        fs::read(checkout.join(inner)).is_ok_and(|bytes| fs::read(worktree.join(inner)).is_ok_and(|own| own == bytes))
    };
    let files = folders.iter().filter(|folder| folder.starts_with(checkout)).flat_map(|folder| settings_in(folder));
    let inner = files.filter_map(|file| Some(file.strip_prefix(checkout).ok()?.to_owned()));
    let copies: Vec<_> = inner.filter(is_unchanged).map(|inner| worktree.join(inner)).collect();
    if copies.is_empty() {
        return;
    }
    // The variable takes the place of the user's setting, so it repeats that. A path with the separator cannot be listed.
    if let Ok(Ok(paths)) = std::env::join_paths(listed.iter().chain(&copies)).map(OsString::into_string) {
        own.set(VARIABLE, paths);
    }
}

fn folder_for(env: &Env, own_variable: &str, shared_variable: &str, in_home: &str) -> Option<PathBuf> {
    let home = || Some(Path::new(env.get("HOME").or(env.get("USERPROFILE"))?).join(in_home));
    let shared = || Some(env.get(shared_variable).map(PathBuf::from).or_else(home)?.join("mise"));
    env.get(own_variable).map(PathBuf::from).or_else(shared)
}

/// Where the user has run `mise trust`, which leaves a link for each. A hash beside one ties it to older content.
fn trusted_one_by_one(env: &Env) -> Vec<PathBuf> {
    let state = folder_for(env, "MISE_STATE_DIR", "XDG_STATE_HOME", ".local/state");
    let links = state.and_then(|state| state.join("trusted-configs").read_dir().ok()).into_iter().flatten().flatten();
    let has_no_hash = |link: &PathBuf| !Path::new(&format!("{}.hash", link.display())).exists();
    // On Windows the link is a file that holds the path.
    let target = |link: PathBuf| fs::read_link(&link).or_else(|_| fs::read_to_string(&link).map(PathBuf::from)).ok();
    links.map(|entry| entry.path()).filter(has_no_hash).filter_map(target).collect()
}

/// The user's `trusted_config_paths`.
fn listed_paths(env: &Env) -> Vec<PathBuf> {
    let in_settings = || {
        let file = folder_for(env, "MISE_CONFIG_DIR", "XDG_CONFIG_HOME", ".config")?.join("config.toml");
        let settings: toml::Table = fs::read_to_string(file).ok()?.parse().ok()?;
        let paths = settings.get("settings")?.get("trusted_config_paths")?.as_array()?;
        Some(paths.iter().filter_map(toml::Value::as_str).map(PathBuf::from).collect())
    };
    let in_variable = env.get(VARIABLE).map(|list| std::env::split_paths(list).collect::<Vec<_>>());
    let resolve = |path: PathBuf| match (path.strip_prefix("~"), env.get("HOME")) {
        (Ok(rest), Some(home)) => Path::new(home).join(rest),
        _ => path,
    };
    let paths = in_variable.or_else(in_settings).unwrap_or_default().into_iter().map(resolve);
    paths.filter(|path| path.is_absolute()).map(|path| dunce::canonicalize(&path).unwrap_or(path)).collect()
}

/// This folder and the nearer ones below it that git does not ignore.
fn folders_of(top: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = ignore::WalkBuilder::new(top).max_depth(Some(2)).build().flatten();
    entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir())).map(ignore::DirEntry::into_path)
}

fn settings_in(folder: &Path) -> Vec<PathBuf> {
    let places = SETTINGS_FOLDERS.iter().map(|name| folder.join(name)).chain([folder.to_owned()]);
    let files = places.flat_map(|place| place.read_dir().into_iter().flatten().flatten()).map(|entry| entry.path());
    let is_settings = |file: &PathBuf| {
        let inner = file.strip_prefix(folder).unwrap_or(file).to_string_lossy();
        inner.contains("mise") && inner.ends_with(".toml") || inner == ".tool-versions"
    };
    files.filter(is_settings).collect()
}
