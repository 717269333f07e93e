//! Copies of the user's ignored files, some of which hold the checkout's path.

use super::python::{is_virtualenv, relocate, site};
use super::{Mapping, databases};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// What npm, pnpm and Yarn write in `node_modules` at each install.
const INSTALL_RECORDS: [&str; 4] = [".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];

/// What is to be adopted, if anything, now that this file or folder has been copied.
pub fn holds_paths(copied: &Path, is_folder: bool) -> Option<&Path> {
    match site::name(copied) {
        "pyvenv.cfg" | "conda-meta" => copied.parent(),
        ".bin" if is_folder => Some(copied),
        name => ((name.starts_with(".env") || name.ends_with(".env")) && !is_folder).then_some(copied),
    }
}

/// Makes a virtualenv, a folder of scripts or a file lead to the worktree. `path` is relative to its top.
pub fn adopt(checkout: &Path, worktree: &Path, path: &Path) -> Result<()> {
    if databases::is_env_file(path) {
        databases::note_copy(worktree, path)?;
    }
    relocate::relocate(&Mapping::new(checkout, worktree), &worktree.join(path))
}

/// When a package was last installed in this folder, if it is one that installers fill.
pub fn last_install(folder: &Path) -> Option<SystemTime> {
    let records: Vec<PathBuf> = if is_virtualenv(folder) {
        let all = site::package_folders(folder).into_iter().flat_map(|packages| site::entries(&packages));
        all.filter(|entry| site::name(entry).ends_with(".dist-info")).collect()
    } else {
        INSTALL_RECORDS.iter().map(|name| folder.join(name)).collect()
    };
    records.iter().filter_map(|record| record.metadata().ok()?.modified().ok()).max()
}

/// The virtualenvs in the checkout that these lines of `.worktreeinclude` name outright, relative to its top.
pub fn virtualenvs_among(checkout: &Path, patterns: &[String]) -> Vec<PathBuf> {
    let paths = patterns.iter().filter_map(|line| line.strip_prefix('/')).map(|line| line.replace('\\', ""));
    let paths = paths.map(|path| PathBuf::from(path.trim_end_matches('/')));
    let is_inside = |path: &PathBuf| path.file_name().is_some() && path.iter().all(|name| name != ".." && name != "/");
    paths.filter(|path| is_inside(path) && is_virtualenv(&checkout.join(path))).collect()
}
