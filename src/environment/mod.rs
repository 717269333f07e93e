//! A worktree's own environment, in which the checkout's path means the worktree. The agent, its set-up, its check
//! and its teardown all run in it. A check's clean worktree has one too.

mod cargo;
mod copies;
mod databases;
mod installs;
mod mapping;
mod mise;
mod outside;
mod ports;
mod python;
#[cfg(all(test, unix))]
mod tests;

pub use copies::{adopt, holds_paths, last_install, virtualenvs_among};
pub use databases::{databases, is_env_file, shared_databases};
pub use installs::install_line;
use mapping::Mapping;
pub use outside::outside_dependencies;
pub use python::shared::{restore_users, shared_environments};
pub use python::{active_virtualenvs, is_virtualenv};

use crate::home::projects::git_folder;
use crate::model::Caveat;
use crate::os::files;
use crate::protocol::{Env, REPOSITORY_VARIABLES};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// These say who the user is and how Pi reaches its model, so they keep their meaning. An `_` at the end is a prefix.
const PERSONAL: &str = "HOME USERPROFILE TMPDIR TEMP TMP SHELL BASH_ENV XDG_ PI_ OFFSHOOT_ SSH_ GIT_ AWS_ SSL_CERT_ \
    NODE_EXTRA_CA_CERTS GOOGLE_APPLICATION_CREDENTIALS MISE_TRUSTED_CONFIG_PATHS";

/// The variables for whatever runs in a worktree, which must be there. What cannot be made shows in `caveats`.
pub fn of_worktree(checkout: &Path, worktree: &Path, env: &Env) -> Env {
    make(checkout, worktree, env).0
}

/// Why a pass of this check, which began at `began`, may say nothing about the worktree. `env` is the parent's.
pub fn caveats(checkout: &Path, worktree: &Path, env: &Env, check: &str, began: SystemTime) -> Vec<Caveat> {
    let (own, made) = make(checkout, worktree, env);
    let mapping = Mapping::new(checkout, worktree);
    let mut caveats = Vec::from_iter(made.err().map(|error| Caveat::Incomplete { error: format!("{error:#}") }));
    caveats.extend(mapping.is_in(check.as_bytes()).then_some(Caveat::NamesCheckout));
    caveats.extend(python::caveats(&mapping, &own, began));
    caveats
}

fn make(checkout: &Path, worktree: &Path, env: &Env) -> (Env, Result<()>) {
    let mapping = Mapping::new(checkout, worktree);
    // In a repository of dotfiles, every tool that the user has installed lies in the checkout.
    let holds_home = env.get("HOME").is_some_and(|home| Path::new(home).starts_with(checkout));
    let mut own = env.clone();
    for (name, value) in env.iter().filter(|(name, _)| !is_personal(name)) {
        own.set(name, mapping.variable(value, holds_home));
    }
    REPOSITORY_VARIABLES.iter().for_each(|name| own.remove(name));
    own.set("OFFSHOOT_ROOT", checkout.to_string_lossy());
    // Compose would otherwise take the name of a subfolder, or the user's, and stop their containers.
    own.set("COMPOSE_PROJECT_NAME", worktree.file_name().unwrap_or_default().to_string_lossy());
    // An agent's own agents must not use its ports.
    own.remove(ports::VARIABLE);
    keep_uv_apart(worktree, &mut own);
    mise::carry_trust(checkout, worktree, env, &mut own);
    let made = state_folder(worktree).and_then(|state| {
        cargo::build_apart(worktree, &state, &mut own);
        let imports = python::shared::import_worktree_first(&mapping, &state, &mut own);
        own.set(ports::VARIABLE, ports::claim(worktree, &state)?.to_string());
        imports
    });
    (own, made)
}

fn is_personal(name: &str) -> bool {
    PERSONAL.split(' ').any(|known| if known.ends_with('_') { name.starts_with(known) } else { name == known })
}

/// It lies in the worktree's git folder, and so goes with the worktree.
fn state_folder(worktree: &Path) -> Result<PathBuf> {
    let git = git_folder(worktree).filter(|git| git.is_dir()).context("The worktree has lost its git folder")?;
    let folder = git.join("offshoot-environment");
    files::create_folder(&folder)?;
    Ok(folder)
}

fn is_outside(worktree: &Path, folder: &str) -> bool {
    Path::new(folder).is_absolute() && !Path::new(folder).starts_with(worktree)
}

fn keep_uv_apart(worktree: &Path, env: &mut Env) {
    // By default uv makes hard links into its cache.
    if !env.has("UV_LINK_MODE") {
        env.set("UV_LINK_MODE", "copy");
    }
    if env.get("UV_PROJECT_ENVIRONMENT").is_some_and(|folder| is_outside(worktree, folder)) {
        env.remove("UV_PROJECT_ENVIRONMENT");
    }
}
