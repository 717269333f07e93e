//! Where Python keeps its packages, found without running it.

use crate::protocol::Env;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// A folder that cannot be read has none.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.sort();
    entries
}

pub fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The folders in which these variables may find a Python: the active environment, and whatever is on `PATH`.
pub fn prefixes(env: &Env) -> BTreeSet<PathBuf> {
    let named = ["VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT"].into_iter().filter_map(|name| env.get(name));
    let mut prefixes: BTreeSet<_> = named.map(PathBuf::from).collect();
    for programs in std::env::split_paths(env.get("PATH").or(env.get("Path")).unwrap_or_default()) {
        let Some(prefix) = programs.parent() else { continue };
        // Those of pyenv, asdf and mise, which choose a version only as they run.
        if programs.ends_with("shims") {
            prefixes.extend(["versions", "installs/python"].iter().flat_map(|all| entries(&prefix.join(all))));
        }
        prefixes.insert(prefix.to_owned());
    }
    prefixes.retain(|prefix| prefix.is_absolute());
    prefixes
}

pub fn package_folders(prefix: &Path) -> Vec<PathBuf> {
    let is_python = |folder: &PathBuf| name(folder).starts_with("python") || name(folder).starts_with("pypy");
    let libraries = entries(&prefix.join("lib")).into_iter().filter(is_python).chain([prefix.join("Lib")]);
    let folders = libraries.flat_map(|library| ["site-packages", "dist-packages"].map(|name| library.join(name)));
    folders.filter(|folder| folder.is_dir()).collect()
}

/// Whether this file in a folder of packages is a module by which an editable install finds its source.
pub fn is_finder(file: &Path) -> bool {
    name(file).contains("editable") && name(file).ends_with(".py")
}

/// The files in a folder of packages that may lead to a project's source.
pub fn pointers(site: &Path) -> Vec<PathBuf> {
    let pointer = |entry: PathBuf| match entry.extension()?.to_str()? {
        "pth" | "egg-link" => Some(entry),
        "dist-info" => Some(entry.join("direct_url.json")),
        _ => is_finder(&entry).then_some(entry),
    };
    entries(site).into_iter().filter_map(pointer).collect()
}
