//! Work that an agent has put aside: in its stash, under a tag, or on a branch that it has left.

use crate::model::{CommitId, SideWork};
use crate::workspace::disk;
use crate::workspace::git::{Git, snapshot, trees};
use crate::workspace::worktree::git_folder;
use anyhow::Result;
use std::collections::HashSet;

const STASH: &str = "refs/stash";

/// A ref that the agent has made or moved.
struct MovedRef<'a> {
    name: &'a str,
    id: &'a str,
    commit: &'a str,
}

/// What has commits that are neither the user's nor in any of `kept`.
pub fn find(git: &Git, kept: &[&CommitId]) -> Result<Vec<SideWork>> {
    let copied = git_folder::copied_refs(git)?;
    let format = "--format=%(refname) %(objectname) %(*objectname)";
    let listing = git.text(&["for-each-ref", format, "refs/heads", "refs/tags", STASH])?;
    let mut moved = Vec::new();
    for line in listing.lines() {
        let words: Vec<_> = line.split_ascii_whitespace().collect();
        // An annotated tag is an object of its own, which is followed by the commit that it names.
        let ([name, id, ..], [.., commit]) = (&words[..], &words[..]) else { continue };
        let is_known = kept.iter().any(|kept| ***kept == **id) || copied.get(*name).is_some_and(|users| users == id);
        if *name == STASH || !is_known {
            moved.push(MovedRef { name, id, commit });
        }
    }
    let mut own = String::new();
    if moved.iter().any(|one| one.name != STASH) {
        let known = kept.iter().map(|commit| &***commit).chain(copied.values().map(String::as_str));
        let revisions = moved.iter().map(|one| format!("{}\n", one.id)).chain(known.map(|id| format!("^{id}\n")));
        let walk = git.call(&["rev-list", "--ignore-missing", "--stdin", "--not", "--remotes"]);
        own = walk.input(String::from_iter(revisions).as_bytes())?.text()?;
    }
    let own: HashSet<_> = own.lines().collect();
    let mut found = Vec::new();
    for MovedRef { name, id, commit } in moved {
        if name == STASH {
            let entries = git.text(&["rev-list", "--walk-reflogs", STASH])?;
            found.extend(entries.lines().map(|commit| SideWork { branch: None, commit: CommitId::new(commit) }));
        } else if own.contains(commit) {
            let branch = name.strip_prefix("refs/heads/").or(name.strip_prefix("refs/")).map(Into::into);
            found.push(SideWork { branch, commit: CommitId::new(id) });
        }
    }
    Ok(found)
}

/// Whether a submodule that the user does not have holds nothing that its remote lacks.
pub fn is_pristine(git: &Git, recorded: &CommitId) -> bool {
    let look = || -> Result<bool> {
        let status = snapshot::status(git)?;
        Ok(!status.is_dirty
            && status.unseen.is_empty()
            && find(git, &[recorded])?.is_empty()
            && status.head.as_ref() == Some(recorded)
            && trees::submodules(git, recorded)?.iter().all(|(path, recorded)| is_pristine(&git.at(path), recorded)))
    };
    !disk::has_entries(&git.folder) || git.is_checkout() && look().unwrap_or(false)
}
