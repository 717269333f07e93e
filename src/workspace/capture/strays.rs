//! Finds what lies in a worktree without being a change to land, and what shows that a change is not finished.

use crate::workspace::git::trees::{Delta, LINK};
use crate::workspace::git::{self, Git, merge, spelling};
use crate::workspace::{Workspace, disk};
use anyhow::{Result, anyhow};
use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

/// Links that stand in for the user's files or ignored folders, and copies of their ignored files. Landing one
/// would replace the real thing, or publish it.
pub fn borrowed(workspace: &Workspace, repository: &Path, deltas: &[Delta]) -> Result<Vec<PathBuf>> {
    let user = workspace.user().at(repository);
    let agent = workspace.worktree.git_at(repository);
    let checkout = &workspace.user().folder;
    let worktree = dunce::canonicalize(&workspace.worktree.path)?;
    let wanted = LazyCell::new(|| workspace.worktree.wanted());
    let is_copied = |path: &Path| match &*wanted {
        Ok(wanted) => Ok(wanted.has(&repository.join(path), false)),
        Err(error) => Err(anyhow!("{error:#}")),
    };
    let mut borrowed = Vec::new();
    let mut if_ignored = Vec::new();
    for delta @ Delta { path, old, new } in deltas {
        let (ours, theirs) = (agent.folder.join(path), user.folder.join(path));
        let is_link = new.as_ref().is_some_and(|entry| entry.mode == LINK);
        let leads_to_user = |end: PathBuf| end.starts_with(checkout) && !end.starts_with(&worktree);
        if is_link && dunce::canonicalize(&ours).is_ok_and(leads_to_user) || workspace.adds_private_content(delta) {
            borrowed.push(path.clone());
        } else if old.is_none() && disk::blocked_parent(&user.folder, path)?.is_none() {
            let found = disk::look(&theirs)?;
            if is_link && ours.is_dir() && found.as_ref().is_none_or(|found| found.is_dir()) {
                // The pattern `node_modules/` matches a folder, and not a link in its place.
                if_ignored.push((path, "/"));
            } else if found.is_some() && (is_link || disk::is_same(&ours, &theirs)? || is_copied(path)?) {
                if_ignored.push((path, ""));
            }
        }
    }
    if !if_ignored.is_empty() {
        // The dot keeps a name that starts with a colon from being read as a pathspec's magic.
        let question = |(path, end): &(&PathBuf, &str)| {
            [b"./", path.as_os_str().as_encoded_bytes(), end.as_bytes(), b"\0"].concat()
        };
        let input: Vec<_> = if_ignored.iter().flat_map(question).collect();
        let (_, ignored) = user.call(&["check-ignore", "--no-index", "-z", "--stdin"]).input(&input)?.answer()?;
        let ignored: HashSet<_> = git::fields(&ignored).map(disk::path_of).collect();
        let is_ignored = |path: &&PathBuf| ignored.contains(&Path::new(".").join(path));
        borrowed.extend(if_ignored.into_iter().map(|(path, _)| path).filter(is_ignored).cloned());
    }
    Ok(borrowed)
}

/// Files that were only taken out of git, as by `git rm --cached`. Landing that as a deletion would delete the user's.
pub fn only_untracked(agent: &Git, ignored: &[PathBuf], deltas: &[Delta]) -> Vec<PathBuf> {
    let ignored: HashSet<_> = ignored.iter().map(PathBuf::as_path).collect();
    let is_still_there = |path: &&PathBuf| {
        path.ancestors().any(|ancestor| ignored.contains(ancestor))
            && agent.folder.join(path).symlink_metadata().is_ok_and(|found| !found.is_dir())
    };
    deltas.iter().filter(|delta| delta.new.is_none()).map(|delta| &delta.path).filter(is_still_there).cloned().collect()
}

/// Changes to files that the disk takes for one. None of them lands.
#[derive(Default)]
pub struct ChangedTwins {
    pub all: Vec<PathBuf>,
    /// Those with more than another twin's content, which `git add` gives them by itself.
    pub edited: Vec<PathBuf>,
}

pub fn changed_twins(agent: &Git, base: &str, deltas: &[Delta]) -> Result<ChangedTwins> {
    let changed: HashMap<_, _> = deltas.iter().map(|delta| (&delta.path, delta)).collect();
    let mut found = ChangedTwins::default();
    for twins in spelling::twins_among(agent, base, changed.keys().copied())? {
        let is_mixed_up = |delta: &&Delta| delta.new.as_ref().is_some_and(|new| twins.values().any(|id| *id == new.id));
        if !twins.keys().filter_map(|path| changed.get(path)).all(is_mixed_up) {
            found.edited.extend(twins.keys().cloned());
        }
        found.all.extend(twins.into_keys());
    }
    Ok(found)
}

/// Files whose conflict was declared settled, as by `git add`, and that still show it.
pub fn added_with_markers(git: &Git) -> Result<Vec<PathBuf>> {
    let once_unmerged = git.bytes(&["ls-files", "-z", "--resolve-undo"])?;
    let path_in = |entry: &[u8]| entry.splitn(2, |&byte| byte == b'\t').nth(1).map(disk::path_of);
    Ok(git::fields(&once_unmerged).filter_map(path_in).filter(|path| shows_conflict(&git.folder.join(path))).collect())
}

/// Whether a file that had a conflict still shows it. An attribute can make the markers longer.
pub fn shows_conflict(file: &Path) -> bool {
    let Ok(opened) = std::fs::File::open(file) else { return false };
    let is_marker = |line: Vec<u8>| {
        let length = line.iter().take_while(|&&byte| byte == line[0] && matches!(byte, b'<' | b'>')).count();
        length >= 7 && line.get(length) == Some(&b' ')
    };
    merge::original_name(file) != file || BufReader::new(opened).split(b'\n').map_while(Result::ok).any(is_marker)
}
