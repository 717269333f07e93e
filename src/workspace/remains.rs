//! What Offshoot has in a repository apart from its agents' worktrees: the git store, locks, and branches and refs
//! that have outlived their agents. It can go once no agent works on that repository.

use super::git::Git;
use super::git::store::{self, Store};
use super::worktree::{GIT_FOLDERS, git_folder};
use super::{disk, journal};
use crate::model::new_id;
use crate::os::files;
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};

/// What releases before the git store kept among the user's refs.
const EARLIER_REFS: &str = "refs/offshoot/";
const BRANCHES: &str = "refs/heads/offshoot/";
/// The short id that ends the name of an agent's branch has at least this many digits.
const ID_DIGITS: usize = 6;
const TRASH: &str = "offshoot-trash-";

#[derive(Default)]
pub struct Remains {
    /// In the git folders of the checkout, its linked worktrees and its submodules.
    pub paths: Vec<PathBuf>,
    pub earlier_refs: usize,
    /// Their commits are all on branches or tags of the user's.
    pub spent_branches: Vec<String>,
    /// They are checked out, or have commits that nothing else holds.
    pub kept_branches: Vec<String>,
}

/// The folders of the agents and checks that need this repository's store, under any of Pi's agent folders.
pub fn users(user: &Git) -> Result<Vec<PathBuf>> {
    let mut all = git_folder::all_owners(user)?;
    all.extend(Store::of(user).owners()?);
    all.retain(|owner| owner.exists());
    Ok(all)
}

pub fn find(user: &Git) -> Result<Remains> {
    let user = user.without_store();
    let mut remains = Remains::default();
    for folder in git_folders(&user.common_folder())? {
        remains.paths.extend(entries(&folder)?.into_iter().filter(|entry| is_ours(entry)));
    }
    remains.earlier_refs = user.text(&["for-each-ref", "--format=x", EARLIER_REFS])?.lines().count();
    let patterns = [BRANCHES, "refs/heads/offshoot-*"];
    let branches = user.call(&["for-each-ref", "--format=%(refname:strip=2) %(worktreepath)"]).args(patterns).text()?;
    for line in branches.lines() {
        let (name, checked_out_at) = line.split_once(' ').unwrap_or((line, ""));
        if !is_an_agents(name) {
            continue;
        }
        if checked_out_at.is_empty() && !has_own_commits(&user, name)? {
            remains.spent_branches.push(name.to_owned());
        } else {
            remains.kept_branches.push(name.to_owned());
        }
    }
    Ok(remains)
}

/// Returns the branches that stay. The caller has made sure that no agent needs this repository.
pub fn remove(user: &Git) -> Result<Vec<String>> {
    // A landing that was cut short has some of the user's files in its staging folder.
    journal::recover(&user.folder)?;
    let remains = find(user)?;
    for path in &remains.paths {
        remove_path(path).with_context(|| format!("Cannot remove {}", path.display()))?;
    }
    let user = user.without_store();
    let deletions = user.bytes(&["for-each-ref", "--format=delete %(refname)", EARLIER_REFS])?;
    user.feed(&["update-ref", "--stdin"], &deletions)?;
    for branch in &remains.spent_branches {
        user.bytes(&["branch", "--quiet", "-D", branch])?;
    }
    // Git leaves the folders of deleted refs. Each of these fails while it has anything in it.
    for folder in [EARLIER_REFS, BRANCHES, &format!("logs/{BRANCHES}")] {
        fs::remove_dir(user.common_folder().join(folder)).ok();
    }
    Ok(remains.kept_branches)
}

/// A folder is renamed first, so that an agent which starts meanwhile never finds half of a store.
fn remove_path(path: &Path) -> Result<()> {
    if !disk::look(path)?.is_some_and(|found| found.is_dir()) {
        return Ok(files::absent_is_fine(fs::remove_file(path)).map(drop)?);
    }
    let trash = path.with_file_name(format!("{TRASH}{}", new_id()));
    fs::rename(path, &trash)?;
    disk::remove_folder(&trash)
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || -> std::io::Result<Vec<_>> { fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect() };
    Ok(files::absent_is_fine(list()).with_context(|| format!("Cannot read {}", folder.display()))?.unwrap_or_default())
}

/// The git folders at and below `folder`. A submodule's name may have slashes.
fn git_folders(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_git_folder = folder.join("HEAD").is_file();
    let mut found = Vec::from_iter(is_git_folder.then(|| folder.to_owned()));
    let below = if is_git_folder { vec![folder.join("worktrees"), folder.join("modules")] } else { entries(folder)? };
    for inner in below.iter().filter(|inner| inner.is_dir() && !inner.is_symlink()) {
        found.extend(git_folders(inner)?);
    }
    Ok(found)
}

/// The pointer to a landing that is still open is not among these: it is all that leads to the user's moved files.
fn is_ours(entry: &Path) -> bool {
    let name = entry.file_name().unwrap_or_default().to_string_lossy();
    let is_lock = name == "offshoot.lock" || name.starts_with("offshoot-") && name.ends_with(".lock");
    is_lock
        || name.starts_with("offshoot-landing-")
        || name.starts_with(TRASH)
        || name == GIT_FOLDERS
        || name == store::FOLDER
}

fn is_an_agents(branch: &str) -> bool {
    let id = branch.rsplit_once('-').map_or("", |(_, id)| id);
    id.len() >= ID_DIGITS && id.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn has_own_commits(user: &Git, branch: &str) -> Result<bool> {
    let elsewhere =
        ["--not", "--exclude=offshoot/*", "--exclude=offshoot-*", "--branches", "--tags", "--remotes", "--"];
    let own = user.call(&["rev-list", "--max-count=1", &format!("refs/heads/{branch}")]).args(elsewhere).text()?;
    Ok(!own.is_empty())
}
