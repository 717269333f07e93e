//! The command that brings the user's installed packages up to date with a manifest or lock file that has changed.
//! Cargo, Go, Maven and the like are not here, since they fetch what a build needs by themselves.

use crate::wording::text::shell_line;
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Each manifest, its lock files with their installers, and the installer for a project without one.
type Installers = (&'static str, &'static [(&'static str, &'static str)], &'static str);
const INSTALLERS: [Installers; 6] = [
    (
        "package.json",
        &[
            ("pnpm-lock.yaml", "pnpm install"),
            ("yarn.lock", "yarn install"),
            ("bun.lock", "bun install"),
            ("bun.lockb", "bun install"),
            ("package-lock.json", "npm install"),
        ],
        "npm install",
    ),
    ("pyproject.toml", &[("uv.lock", "uv sync"), ("poetry.lock", "poetry install"), ("pdm.lock", "pdm install")], PIP),
    ("Pipfile", &[("Pipfile.lock", "pipenv install --dev")], "pipenv install --dev"),
    ("Gemfile", &[("Gemfile.lock", "bundle install")], "bundle install"),
    ("composer.json", &[("composer.lock", "composer install")], "composer update"),
    ("mix.exs", &[("mix.lock", "mix deps.get")], "mix deps.get"),
];
const PIP: &str = "pip install -e .";
/// In a manifest of JSON or TOML, what lies under a key with one of these in its name decides what is installed.
const DEPENDENCY_KEYS: [&str; 7] =
    ["ependenc", "require", "overrides", "resolutions", "workspace", "sources", "packages"];

/// As run from the top of the checkout. `files` are relative to that, and `versions` reads one before and after.
pub fn install_line(checkout: &Path, files: &[PathBuf], versions: impl Fn(&Path) -> [String; 2]) -> Option<String> {
    let all: BTreeSet<_> = files.iter().filter_map(|file| install_command(checkout, file, || versions(file))).collect();
    // `uv sync` would take out again what `uv sync --group test` has installed.
    let is_covered =
        |line: &str| all.iter().any(|other| other.starts_with(&format!("{} ", line.trim_end_matches(')'))));
    let commands: Vec<_> = all.iter().map(String::as_str).filter(|line| !is_covered(line)).collect();
    (!commands.is_empty()).then(|| commands.join(" && "))
}

fn install_command(checkout: &Path, file: &Path, versions: impl FnOnce() -> [String; 2]) -> Option<String> {
    let name = file.file_name()?.to_str()?;
    if !checkout.join(file).is_file() {
        return None;
    }
    if name.ends_with(".txt") && (name.contains("requirements") || file.parent()?.ends_with("requirements")) {
        return Some(shell_line(["pip", "install", "-r", file.to_str()?]));
    }
    let is_its_file =
        |(manifest, locks, _): &&Installers| *manifest == name || locks.iter().any(|(lock, _)| *lock == name);
    let (manifest, locks, without_lock) = INSTALLERS.iter().find(is_its_file)?;
    let [before, after] = if name == *manifest { versions().map(|text| parse(name, &text)) } else { [None, None] };
    if before.as_ref().zip(after.as_ref()).is_some_and(|(before, after)| dependencies(before) == dependencies(after)) {
        return None;
    }
    // A workspace has its lock file at its root.
    let locked = |folder| Some((folder, locks.iter().find(|(lock, _)| checkout.join(folder).join(lock).exists())?.1));
    let (folder, installer) = file.ancestors().skip(1).find_map(locked).unwrap_or((file.parent()?, without_lock));
    let line = match after.filter(|_| [PIP, "uv sync"].contains(&installer)) {
        Some(after) => with_python_lists(installer, &before.unwrap_or_default(), &after),
        None => installer.to_owned(),
    };
    Some(if folder == Path::new("") { line } else { format!("(cd {} && {line})", shell_line([folder.to_str()?])) })
}

fn parse(name: &str, text: &str) -> Option<Value> {
    if name.ends_with(".json") { serde_json::from_str(text).ok() } else { toml::from_str(text).ok() }
}

/// The values under the keys for dependencies, at any depth.
fn dependencies(manifest: &Value) -> Vec<(&String, &Value)> {
    let mut found = Vec::new();
    for (key, value) in manifest.as_object().into_iter().flatten().filter(|(key, _)| *key != "scripts") {
        if DEPENDENCY_KEYS.iter().any(|word| key.contains(word)) {
            found.push((key, value));
        } else {
            found.extend(dependencies(value));
        }
    }
    found
}

/// pip and uv install an extra or a group only if it is named.
fn with_python_lists(installer: &str, before: &Value, after: &Value) -> String {
    let changed = |pointer: &str| -> Vec<String> {
        let lists = after.pointer(pointer).and_then(Value::as_object).into_iter().flatten();
        let is_changed =
            |(name, list): &(&String, &Value)| before.pointer(pointer).and_then(|old| old.get(name)) != Some(list);
        lists.filter(is_changed).map(|(name, _)| name.clone()).collect()
    };
    let extras = changed("/project/optional-dependencies");
    let mut words: Vec<_> = installer.split(' ').map(String::from).collect();
    if installer != PIP {
        words.extend(extras.into_iter().flat_map(|name| ["--extra".into(), name]));
    } else if let Some(project) = words.last_mut().filter(|_| !extras.is_empty()) {
        *project = format!(".[{}]", extras.join(","));
    }
    words.extend(changed("/dependency-groups").into_iter().flat_map(|name| ["--group".into(), name]));
    shell_line(words)
}

#[cfg(unix)]
#[test]
fn only_a_change_of_dependencies_needs_an_install_and_it_is_by_the_projects_own_tool() {
    let checkout = tempfile::tempdir().unwrap();
    let files =
        "pnpm-lock.yaml apps/web/package.json py/pyproject.toml ruby/Gemfile.lock requirements/dev.txt Cargo.toml";
    for file in files.split(' ').map(|file| checkout.path().join(file)) {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, "").unwrap();
    }
    let lists = "[project.optional-dependencies]\nfast = ['a']\n[dependency-groups]\ndocs = []\ntest = ['b']";
    for (file, before, after, expected) in [
        ("apps/web/package.json", "{}", r#"{"devDependencies": {"a": "1"}}"#, "pnpm install"),
        ("apps/web/package.json", "{}", r#"{"version": "2", "scripts": {"build:packages": "x"}}"#, ""),
        ("py/pyproject.toml", "", "[tool.ruff]\nfix = true", ""),
        (
            "py/pyproject.toml",
            "[dependency-groups]\ndocs = []",
            lists,
            "(cd py && pip install -e '.[fast]' --group test)",
        ),
        ("ruby/Gemfile.lock", "", "", "(cd ruby && bundle install)"),
        ("requirements/dev.txt", "", "", "pip install -r requirements/dev.txt"),
        ("Cargo.toml", "", "[dependencies]", ""),
        ("deleted/package.json", "{}", "", ""),
    ] {
        let command = install_command(checkout.path(), Path::new(file), || [before.into(), after.into()]);
        assert_eq!(command.unwrap_or_default(), expected, "{file}");
    }
}
