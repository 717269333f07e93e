//! A three-way merge in memory.

use super::git::{self, Git};
use super::{disk, trees};
use crate::model::Pair;
use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The first with `merge-tree --write-tree`.
const OLDEST_GIT: (u32, u32) = (2, 38);

pub struct Merged {
    /// With markers in the files that conflict.
    pub tree: String,
    pub conflicts: Vec<PathBuf>,
}

/// Brings the difference that `pair` stands for into the files of the commit `onto`.
pub fn merge(git: &Git, pair: &Pair, onto: &str) -> Result<Merged> {
    // Only git 2.40 can be told the base. Every git finds it, if it is the one parent of both sides.
    let side = |commit| trees::commit(git, &trees::tree_of(commit), &[&pair.base], "One side of a merge");
    let sides = [side(onto)?, side(&pair.tip)?];
    // Git could otherwise move the user's untracked files along with a folder that the agent renamed.
    let args = ["-c", "merge.directoryRenames=conflict", "merge-tree", "--write-tree", "-z", "--name-only"];
    let (is_clean, output) = git.answer(git.command(&args).args(sides)).or_else(|error| {
        check_version(&git.text(&["version"])?)?;
        Err(error)
    })?;
    let mut fields = git::fields(&output);
    let tree = git::line(fields.next().unwrap_or_default());
    let mut conflicts: BTreeSet<_> = fields.by_ref().take_while(|path| !path.is_empty()).map(disk::path_of).collect();
    // Some conflicts, such as a folder that was renamed two ways, are only in the messages.
    if conflicts.is_empty() {
        while let Some(count) = fields.next().and_then(|count| git::line(count).parse().ok()) {
            let paths: Vec<_> = fields.by_ref().take(count).map(disk::path_of).collect();
            if fields.next().zip(fields.next()).is_some_and(|(kind, _)| kind.starts_with(b"CONFLICT")) {
                conflicts.extend(paths);
            }
        }
    }
    ensure!(!tree.is_empty() && is_clean == conflicts.is_empty(), "git could not merge in {}", git.folder.display());
    Ok(Merged { tree, conflicts: conflicts.into_iter().collect() })
}

fn check_version(version: &str) -> Result<()> {
    let mut numbers = version.trim_start_matches("git version ").split('.').map(|number| number.parse().ok());
    let is_old = numbers.next().flatten().zip(numbers.next().flatten()).is_some_and(|found| found < OLDEST_GIT);
    let (major, minor) = OLDEST_GIT;
    ensure!(!is_old, "Landing changes needs git {major}.{minor} or later, and this is {version}. Update git");
    Ok(())
}

#[test]
fn an_old_git_is_named() {
    assert!(check_version("git version 2.34.1").unwrap_err().to_string().contains("needs git 2.38"));
    for version in ["git version 2.39.5 (Apple Git-154)", "git version 3.0.0.windows.1"] {
        check_version(version).unwrap();
    }
}
