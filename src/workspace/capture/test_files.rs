//! Tells tests, and the files that say how they are run, from the code that they test.

use crate::model::ChangeSet;
use crate::workspace::git::{Git, TOP};
use anyhow::Result;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

const TEST_WORDS: [&str; 9] = ["test", "tests", "spec", "specs", "e2e", "testdata", "fixtures", "snapshots", "snap"];
const SETTINGS: [&str; 22] = [
    "conftest",
    "pytest.ini",
    "tox.ini",
    "noxfile",
    "setup.cfg",
    "pyproject.toml",
    ".coveragerc",
    "package.json",
    "jest.",
    "vitest.",
    "vite.config",
    ".mocharc",
    "karma.",
    "playwright.",
    "cypress.",
    "tsconfig",
    "cargo.toml",
    "nextest.toml",
    "makefile",
    "justfile",
    "phpunit.",
    ".rspec",
];

fn is_about_tests(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let whole = path.to_string_lossy().to_lowercase();
    let stem = name.split('.').next().unwrap_or_default();
    whole.split(|letter: char| !letter.is_alphanumeric()).any(|word| TEST_WORDS.contains(&word))
        || stem.ends_with("Test")
        || stem.ends_with("Tests")
        || SETTINGS.iter().any(|start| name.to_lowercase().starts_with(start))
}

/// Of the files that `changed` between a failure and a pass: those about tests that the agent itself has changed. A
/// new test weakens nothing, but new settings can.
pub fn existing_among(user: &Git, changed: Vec<PathBuf>, red: &ChangeSet, green: &ChangeSet) -> Result<Vec<PathBuf>> {
    let own: HashSet<_> = red.paths().chain(green.paths()).collect();
    let (mut found, before) = (Vec::new(), red.after());
    for path in changed.into_iter().filter(|path| own.contains(path) && is_about_tests(path)) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let repository =
            before.keys().rfind(|repository| path.starts_with(repository)).map_or(Path::new(TOP), |one| one);
        let blob = format!("{}:{}", before[repository], path.strip_prefix(repository)?.display());
        let existed = user.at(repository).text_if_any(&["rev-parse", "--quiet", "--verify", &blob])?.is_some();
        if existed || SETTINGS.iter().any(|start| name.starts_with(start)) {
            found.push(path);
        }
    }
    Ok(found)
}

/// The tests and settings that have lost lines and gained none.
pub fn only_cut(set: &ChangeSet) -> Vec<PathBuf> {
    let cut = set.files.iter().filter(|file| matches!(file.lines, Some((0, 1..))) && is_about_tests(&file.path));
    cut.map(|file| file.path.clone()).collect()
}

#[test]
fn tests_and_their_settings_are_told_from_code() {
    for path in
        ["tests/cart.py", "src/cart.test.ts", "cart_test.go", "src/CartTest.java", "a/__tests__/x.js", "pytest.ini"]
    {
        assert!(is_about_tests(Path::new(path)), "{path}");
    }
    for path in ["src/contest.py", "latest/cart.ts", "README.md", "src/inspect.rs"] {
        assert!(!is_about_tests(Path::new(path)), "{path}");
    }
}
