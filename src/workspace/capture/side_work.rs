//! Work that an agent has put aside: in its stash, under a tag, or on a branch that it has left.

use crate::model::{CommitId, SideWork};
use crate::workspace::disk;
use crate::workspace::git::{Git, snapshot, trees};
use crate::workspace::worktree::git_folder;
use anyhow::Result;

/// What has commits that are neither the user's nor in any of `kept`.
pub fn find(git: &Git, kept: &[&CommitId]) -> Result<Vec<SideWork>> {
    let (copied, mut found) = (git_folder::copied_refs(git)?, Vec::new());
    let refs = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/stash"];
    for line in git.text(&refs)?.lines() {
        let Some((commit, name)) = line.split_once(' ') else { continue };
        if name == "refs/stash" {
            let entries = git.text(&["rev-list", "--walk-reflogs", "refs/stash"])?;
            found.extend(entries.lines().map(|commit| SideWork { branch: None, commit: CommitId::new(commit) }));
        } else if !kept.contains(&&CommitId::new(commit)) && copied.get(name).is_none_or(|users| users != commit) {
            let known = kept.iter().map(|commit| &***commit).chain(copied.values().map(String::as_str));
            let known: String = known.map(|commit| format!("^{commit}\n")).collect();
            let args = ["rev-list", "--ignore-missing", "--max-count=1", commit, "--stdin", "--not", "--remotes"];
            if !git.feed(&args, known.as_bytes())?.is_empty() {
                found.push(SideWork {
                    branch: name.strip_prefix("refs/heads/").or(name.strip_prefix("refs/")).map(Into::into),
                    commit: CommitId::new(commit),
                });
            }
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
