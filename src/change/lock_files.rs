//! Which lock files follow which manifests.

use std::path::{Path, PathBuf};

const LOCKS: [(&str, &[&str]); 11] = [
    (
        "package.json",
        &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"],
    ),
    ("pnpm-workspace.yaml", &["pnpm-lock.yaml"]),
    ("deno.json", &["deno.lock"]),
    ("Cargo.toml", &["Cargo.lock"]),
    ("pyproject.toml", &["uv.lock", "poetry.lock", "pdm.lock"]),
    ("Pipfile", &["Pipfile.lock"]),
    ("go.mod", &["go.sum"]),
    ("Gemfile", &["Gemfile.lock"]),
    ("composer.json", &["composer.lock"]),
    ("mix.exs", &["mix.lock"]),
    ("pubspec.yaml", &["pubspec.lock"]),
];

/// Where the lock file of this manifest may lie: beside it, or at the top of its workspace.
pub fn locks_of(manifest: &Path) -> Vec<PathBuf> {
    let names = LOCKS.iter().filter(|(name, _)| manifest.ends_with(name)).flat_map(|(_, locks)| *locks);
    names.flat_map(|name| manifest.ancestors().skip(1).map(move |folder| folder.join(name))).collect()
}

/// Whether a package manager writes the file. Its lines are never joined.
pub fn is_lock_file(path: &Path) -> bool {
    const ENDINGS: [&str; 7] =
        [".lock", ".lockb", ".lockfile", "-lock.json", "-lock.yaml", ".lock.json", "npm-shrinkwrap.json"];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name == "go.sum" || name == "Package.resolved" || ENDINGS.iter().any(|ending| name.ends_with(ending))
}

#[test]
fn a_lock_file_lies_beside_its_manifest_or_above_it() {
    assert_eq!(locks_of(Path::new("a/Cargo.toml")), ["a/Cargo.lock", "Cargo.lock"].map(PathBuf::from));
    assert!(locks_of(Path::new("a/my-package.json")).is_empty());
}
