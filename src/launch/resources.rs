//! Finding the skills and extensions that an agent names. Nothing is ever installed.

use crate::home::config::Config;
use crate::home::{Home, expand};
use crate::model::Trust;
use crate::protocol::Caller;
use crate::wording::text;
use anyhow::{Result, anyhow};
use std::path::{Path, PathBuf};

pub fn find_skill(name: &str, base: &Path, home: &Home, caller: &Caller) -> Result<PathBuf> {
    let paths = [expand(name, base), expand(name, &caller.cwd)];
    let is_path = name.contains(['/', '\\']) || name.ends_with(".md");
    let unlisted = || Some(home.agent_dir.join("skills").join(name)).filter(|folder| folder.is_dir());
    let found = match is_path {
        true => paths.into_iter().find(|path| path.exists()),
        false => caller.skills.get(name).cloned().or_else(unlisted),
    };
    found.ok_or_else(|| {
        let known = match caller.skills.is_empty() {
            true => String::new(),
            false => format!(", or one of: {}", text::choices(caller.skills.keys())),
        };
        anyhow!("There is no skill \"{name}\". Leave skills out, or give a path{known}.")
    })
}

pub fn find_extension(name: &str, base: &Path, home: &Home, cwd: &Path, trust: Trust) -> Result<String> {
    if name.starts_with("builtin:") {
        return Ok(name.to_owned());
    }
    let (project, vetted) = (cwd.join(".pi"), trust == Trust::Given);
    let roots: Vec<_> =
        vetted.then_some(&project).into_iter().chain([&home.agent_dir]).map(|root| root.join("npm")).collect();

    let spec = name.strip_prefix("npm:").unwrap_or(name);
    let package = spec.rfind('@').filter(|&at| at > 0).map_or(spec, |at| &spec[..at]);
    let is_path = name.starts_with(['.', '~']) || Path::new(name).is_absolute();
    let packages = roots.iter().filter(|_| !is_path).map(|root| root.join("node_modules").join(package));
    let paths = [Some(expand(name, base)), vetted.then(|| expand(name, cwd))];
    match packages.chain(paths.into_iter().flatten()).find(|path| path.exists()) {
        Some(path) => Ok(path.to_string_lossy().into_owned()),
        None if is_path => {
            Err(anyhow!("The extension {name} does not exist at {}. Fix the path.", expand(name, base).display()))
        }
        None => Err(anyhow!(
            "The extension {name} is not installed. Run `pi install npm:{package}`, or give a path. Installed: {}.",
            text::choices(roots.iter().flat_map(|root| installed(root)))
        )),
    }
}

/// What is wrong with each of `defaults.extensions`, for an agent in the project `cwd` once that is trusted.
pub fn check_default_extensions(home: &Home, config: &Config, cwd: &Path) -> Vec<String> {
    let problem = |name: &String| find_extension(name, config.base(), home, cwd, Trust::Given).err();
    config.defaults.extensions.iter().filter_map(problem).map(|error| format!("{error:#}")).collect()
}

/// Whether `name` is the extension's file, its folder or its package, or its whole path.
pub fn goes_by(extension: &str, name: &str) -> bool {
    let name = name.trim_start_matches("npm:");
    let path = Path::new(extension.trim_start_matches("builtin:"));
    let mut names = vec![path.file_name(), path.file_stem()];
    if path.file_stem().is_some_and(|stem| stem == "index") {
        names.push(path.parent().and_then(Path::file_name));
    }
    let in_package = extension.replace('\\', "/").rsplit_once("/node_modules/").is_some_and(|(_, inside)| {
        let unscoped = inside.strip_prefix('@').and_then(|scoped| scoped.split_once('/')).map_or(inside, |pair| pair.1);
        [inside, unscoped].iter().any(|path| Path::new(&path.to_lowercase()).starts_with(name.to_lowercase()))
    });
    extension == name || in_package || names.into_iter().flatten().any(|own| own.eq_ignore_ascii_case(name))
}

fn installed(npm_root: &Path) -> Vec<String> {
    let manifest = std::fs::read(npm_root.join("package.json")).unwrap_or_default();
    let manifest: serde_json::Value = serde_json::from_slice(&manifest).unwrap_or_default();
    manifest["dependencies"].as_object().into_iter().flatten().map(|(name, _)| name.clone()).collect()
}
