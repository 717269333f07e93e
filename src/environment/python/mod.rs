//! Python environments, whose installers write absolute paths: those in the project, and those outside it.

pub mod relocate;
pub mod shared;
pub mod site;

use super::Mapping;
use crate::model::Caveat;
use crate::protocol::Env;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub fn is_virtualenv(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file() || folder.join("conda-meta").is_dir()
}

/// Those in the checkout that these variables use, relative to its top.
pub fn active_virtualenvs(checkout: &Path, env: &Env) -> Vec<PathBuf> {
    let mapping = Mapping::new(checkout, Path::new(""));
    let inside = site::prefixes(env).into_iter().filter_map(|prefix| mapping.inside(&prefix));
    // A project that is itself a virtualenv cannot be copied into its own worktree.
    let found = inside.filter(|path| path.iter().next().is_some() && is_virtualenv(&checkout.join(path)));
    BTreeSet::from_iter(found).into_iter().collect()
}

/// `env` is the worktree's.
pub fn caveats(mapping: &Mapping, env: &Env, began: SystemTime) -> Vec<Caveat> {
    let worktree = mapping.to;
    let in_use = site::prefixes(env).into_iter().chain(site::entries(worktree));
    let in_use = BTreeSet::from_iter(in_use.filter(|folder| is_virtualenv(folder)));
    let own = in_use.iter().filter(|folder| folder.starts_with(worktree));
    let shown = |path: PathBuf| path.strip_prefix(worktree).map_or_else(|_| path.clone(), Path::to_owned);
    let leading_back = own.filter_map(|folder| relocate::leading_back(mapping, folder));
    let mut caveats: Vec<_> = leading_back.map(|file| Caveat::LeadsBack { file: shown(file) }).collect();
    caveats.extend(shared::only_in_checkout(mapping, env).map(|path| Caveat::FallsBack { path }));
    caveats.extend(shared::other_worktree(mapping, env).map(|path| Caveat::OtherWorktree { path }));
    let installed =
        in_use.iter().flat_map(|folder| site::package_folders(folder)).flat_map(|site| site::entries(&site));
    let copies = installed.filter(|folder| is_older_copy(mapping, folder, began));
    caveats.extend(copies.map(|folder| Caveat::InstalledCopy { folder: shown(folder) }));
    caveats
}

/// Whether this `.dist-info` is of an install from the project's folder that does not follow edits there.
fn is_older_copy(mapping: &Mapping, folder: &Path, than: SystemTime) -> bool {
    let file = folder.join("direct_url.json");
    let Ok(json) = std::fs::read(&file) else { return false };
    let record: serde_json::Value = serde_json::from_slice(&json).unwrap_or_default();
    (mapping.is_in(&json) || Mapping::new(mapping.to, mapping.from).is_in(&json))
        && record["dir_info"].is_object()
        && record["dir_info"]["editable"] != true
        && file.metadata().and_then(|found| found.modified()).is_ok_and(|written| written < than)
}
