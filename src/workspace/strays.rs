//! Finds what lies in a worktree without being a change to land, and what shows that a change is not finished.

use super::disk;
use super::git::{self, Git};
use super::trees::{Delta, LINK};
use crate::model::Millis;
use crate::os::platform;
use anyhow::Result;
use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

/// The clock that stamps files lags by up to this many milliseconds.
const CLOCK_TICK: Millis = 4;

/// Links that stand in for the user's files or ignored folders, and copies of their ignored files. Landing one
/// would replace the real thing.
pub fn borrowed(user: &Git, agent: &Git, checkout: &Path, worktree: &Path, deltas: &[Delta]) -> Result<Vec<PathBuf>> {
    let (mut borrowed, mut if_ignored) = (Vec::new(), Vec::new());
    let worktree = dunce::canonicalize(worktree)?;
    for Delta { path, old, new } in deltas {
        let (ours, theirs) = (agent.folder.join(path), user.folder.join(path));
        let is_link = new.as_ref().is_some_and(|entry| entry.mode == LINK);
        let leads_to_user = |end: PathBuf| end.starts_with(checkout) && !end.starts_with(&worktree);
        if is_link && dunce::canonicalize(&ours).is_ok_and(leads_to_user) {
            borrowed.push(path.clone());
        } else if old.is_none() && disk::blocked_parent(&user.folder, path)?.is_none() {
            let found = disk::look(&theirs)?;
            if is_link && ours.is_dir() && found.as_ref().is_none_or(|found| found.is_dir()) {
                // The pattern `node_modules/` matches a folder, and not a link in its place.
                if_ignored.push((path, "/"));
            } else if found.is_some() && (is_link || disk::is_same(&ours, &theirs)?) {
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
        let mut command = user.command(&["check-ignore", "--no-index", "-z", "--stdin"]);
        let (_, ignored) = user.answer(command.stdin(git::as_stdin(&input)?))?;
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

/// Files whose conflict was declared settled, as by `git add`, and that still show it.
pub fn added_with_markers(git: &Git) -> Result<Vec<PathBuf>> {
    let once_unmerged = git.bytes(&["ls-files", "-z", "--resolve-undo"])?;
    let path_in = |entry: &[u8]| entry.splitn(2, |&byte| byte == b'\t').nth(1).map(disk::path_of);
    Ok(git::fields(&once_unmerged).filter_map(path_in).filter(|path| shows_conflict(&git.folder.join(path))).collect())
}

/// The git command that was left half-way in a checkout.
pub fn open_operation(git: &Git) -> Result<Option<&'static str>> {
    const SIGNS: [(&str, &str); 7] = [
        ("rebase-apply/applying", "am"),
        ("rebase-apply", "rebase"),
        ("rebase-merge", "rebase"),
        ("MERGE_HEAD", "merge"),
        ("REVERT_HEAD", "revert"),
        ("CHERRY_PICK_HEAD", "cherry-pick"),
        ("sequencer", "cherry-pick"),
    ];
    let folder = git.own_folder("--git-dir")?;
    Ok(SIGNS.iter().find(|(sign, _)| folder.join(sign).exists()).map(|(_, operation)| *operation))
}

/// Whether a file that had a conflict still shows it.
pub fn shows_conflict(file: &Path) -> bool {
    let Ok(opened) = std::fs::File::open(file) else { return false };
    let is_marker = |line: Vec<u8>| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ");
    original_name(file) != file || BufReader::new(opened).split(b'\n').map_while(Result::ok).any(is_marker)
}

/// Where a folder has taken a file's place, a merge moves the file to `<name>~<commit>`.
pub fn original_name(file: &Path) -> PathBuf {
    let is_commit = |id: &str| id.len() >= 40 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
    match file.to_str().and_then(|path| path.rsplit_once('~')) {
        Some((name, id)) if is_commit(id) => name.into(),
        _ => file.to_owned(),
    }
}

/// Whether anything at or below `path` may have been written after `since`, and at none of the times `except`.
pub fn is_written_since(path: &Path, since: Millis, except: &[(Millis, Millis)]) -> bool {
    let mut entries = walkdir::WalkDir::new(path).follow_root_links(false).into_iter();
    entries.any(|entry| entry.map_or(true, |entry| is_newer(&entry, since, except)))
}

/// The same for one entry.
pub fn is_newer(entry: &walkdir::DirEntry, since: Millis, except: &[(Millis, Millis)]) -> bool {
    // `tar`, `cp -p` and `mv` put a file in place with an old time of modification.
    let written = || {
        let found = entry.path().symlink_metadata().ok()?;
        found.modified().ok()?.max(platform::placed_at(&found)?).duration_since(std::time::UNIX_EPOCH).ok()
    };
    let Some(at) = written().map(|time| time.as_millis() as Millis) else { return true };
    at > since && !except.iter().any(|&(start, end)| (start.saturating_sub(CLOCK_TICK)..=end).contains(&at))
}
