//! A Python environment outside the project, such as Poetry's or conda's, with an editable install of the project.
//! It cannot be copied, so `PYTHONPATH` leads its imports to the worktree.

use super::relocate::{read_if_named, rewrite};
use super::site;
use crate::environment::Mapping;
use crate::home::projects::git_folder;
use crate::os::files;
use crate::protocol::Env;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The files that may lead Python to a project's source, in the environments outside both folders.
fn outside(mapping: &Mapping, env: &Env) -> Vec<PathBuf> {
    let mut prefixes = site::prefixes(env);
    // An active environment hides the system's packages and the user's.
    if prefixes.iter().any(|prefix| prefix.join("pyvenv.cfg").exists() && !sees_system(prefix)) {
        prefixes.retain(|prefix| super::is_virtualenv(prefix));
    } else {
        prefixes.extend(env.get("HOME").map(|home| Path::new(home).join(".local")));
    }
    prefixes.retain(|prefix| !prefix.starts_with(mapping.to) && mapping.inside(prefix).is_none());
    pointers_in(prefixes)
}

fn pointers_in(prefixes: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let sites = prefixes.into_iter().flat_map(|prefix| site::package_folders(&prefix));
    let sites: BTreeSet<_> = sites.flat_map(dunce::canonicalize).collect();
    sites.iter().flat_map(|site| site::pointers(site)).collect()
}

/// Those that lead into the first folder, with their content.
fn pointers(mapping: &Mapping, env: &Env) -> Vec<(PathBuf, Vec<u8>)> {
    outside(mapping, env)
        .into_iter()
        .filter_map(|file| read_if_named(mapping, &file).map(|text| (file, text)))
        .collect()
}

fn sees_system(virtualenv: &Path) -> bool {
    let settings = std::fs::read_to_string(virtualenv.join("pyvenv.cfg")).unwrap_or_default();
    settings.contains("include-system-site-packages = true")
}

/// The checkout's folders that these `.pth` files add to Python's path, relative to its top.
fn source_folders(mapping: &Mapping, pointers: &[(PathBuf, Vec<u8>)]) -> Vec<PathBuf> {
    let lists = pointers.iter().filter(|(file, _)| site::name(file).ends_with(".pth"));
    let folders = |text: &[u8]| -> Vec<_> {
        String::from_utf8_lossy(text).lines().filter_map(|line| mapping.inside(Path::new(line.trim()))).collect()
    };
    lists.flat_map(|(_, text)| folders(text)).collect()
}

/// The folders of packages that a worktree would share with the checkout, and that have the project in them.
pub fn shared_environments(checkout: &Path, env: &Env) -> BTreeSet<PathBuf> {
    // No worktree is there yet, and no prefix lies in this one.
    let pointers = pointers(&Mapping::new(checkout, Path::new("none")), env);
    let editable = pointers.iter().filter(|(file, _)| !file.ends_with("direct_url.json"));
    let prefix =
        |file: &Path| Some(file.ancestors().find(|up| site::name(up).eq_ignore_ascii_case("lib"))?.parent()?.into());
    editable.filter_map(|(file, _)| prefix(file)).collect()
}

/// An install that finds its source through a module gets a changed copy of that module, which comes first.
pub fn import_worktree_first(mapping: &Mapping, state: &Path, env: &mut Env) -> Result<()> {
    let pointers = pointers(mapping, env);
    let in_worktree = |folder: PathBuf| mapping.to.join(folder).components().collect::<PathBuf>();
    let mut first: Vec<_> = source_folders(mapping, &pointers).into_iter().map(in_worktree).collect();
    let finders = state.join("python");
    for (file, text) in pointers.iter().filter(|(file, _)| site::is_finder(file)) {
        let (copy, text) = (finders.join(site::name(file)), mapping.replace(text));
        if !std::fs::read(&copy).is_ok_and(|old| old == text) {
            files::create_folder(&finders)?;
            files::write(&copy, &text)?;
        }
        first.push(finders.clone());
    }
    first.dedup();
    if !first.is_empty() {
        let own = env.get("PYTHONPATH").filter(|list| !list.is_empty()).into_iter().flat_map(std::env::split_paths);
        let list = std::env::join_paths(own.filter(|path| !first.contains(path)).chain(first.clone()))?;
        env.set("PYTHONPATH", list.to_string_lossy());
    }
    Ok(())
}

/// A module or package that Python would find in the checkout after it has looked in the worktree in vain.
pub fn only_in_checkout(mapping: &Mapping, env: &Env) -> Option<PathBuf> {
    let folders = source_folders(mapping, &pointers(mapping, env));
    let entries = folders.iter().flat_map(|folder| site::entries(&mapping.from.join(folder)));
    let code = entries.filter(|entry| site::name(entry).ends_with(".py") || entry.join("__init__.py").exists());
    code.filter_map(|entry| mapping.inside(&entry)).find(|path| !mapping.to.join(path).exists())
}

/// Another worktree of the project, at which its own `pip install -e .` has pointed a shared environment.
pub fn other_worktree(mapping: &Mapping, env: &Env) -> Option<PathBuf> {
    let git_folders = |top: &Path| dunce::canonicalize(git_folder(top)?.parent()?).ok();
    let own = git_folders(mapping.to)?;
    let other = |record: PathBuf| {
        let json: serde_json::Value = serde_json::from_slice(&std::fs::read(record).ok()?).ok()?;
        let source = url::Url::parse(json["url"].as_str()?).ok()?.to_file_path().ok()?;
        let top = source.ancestors().find(|top| git_folders(top).as_ref() == Some(&own))?;
        (!same_file::is_same_file(top, mapping.to).ok()?).then(|| top.to_owned())
    };
    outside(mapping, env).into_iter().filter(|file| file.ends_with("direct_url.json")).find_map(other)
}

/// A `pip install -e .` in the worktree can point an environment of the user's at it, which breaks their imports once
/// the worktree is gone. This points it at the checkout again. `env` is the parent's.
pub fn restore_users(checkout: &Path, worktree: &Path, env: &Env) -> Result<()> {
    let back = Mapping::new(worktree, checkout);
    let active = super::active_virtualenvs(checkout, env).into_iter().map(|path| checkout.join(path));
    let in_checkout = site::entries(checkout).into_iter().filter(|entry| super::is_virtualenv(entry)).chain(active);
    outside(&back, env).iter().chain(&pointers_in(in_checkout)).try_for_each(|file| rewrite(&back, file))
}
