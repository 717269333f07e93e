//! Keeps what git-crypt encrypts from entering the user's repository in the clear, as it would after an edit of the
//! worktree's `.gitattributes`, or in a repository that is locked.

use super::git_folder::{KEYS, copied_refs};
use crate::workspace::git::trees::{self, Delta};
use crate::workspace::git::{self, Git};
use anyhow::{Result, ensure};

/// For every commit that `revisions` names, one a line, since a later one may have taken the secret out again.
pub fn check_commits(user: &Git, own: &Git, revisions: &str) -> Result<()> {
    if !own.git_folder.join(KEYS).exists() {
        return Ok(());
    }
    let users = copied_refs(own)?.into_values().map(|commit| format!("^{commit}\n"));
    let revisions: String = users.chain([revisions.to_owned()]).collect();
    let commits = own.feed(&["rev-list", "--ignore-missing", "--stdin"], revisions.as_bytes())?;
    check(user, own, &trees::deltas_of_commits(own, &commits)?)
}

pub fn check(user: &Git, own: &Git, deltas: &[Delta]) -> Result<()> {
    let written: Vec<_> = deltas.iter().filter_map(|delta| Some((&delta.path, delta.new.as_ref()?))).collect();
    let paths = git::path_list(written.iter().map(|(path, _)| *path));
    let filters = user.feed(&["check-attr", "-z", "--stdin", "filter"], &paths)?;
    for ((path, entry), filter) in written.iter().zip(git::fields(&filters).skip(2).step_by(3)) {
        if filter.starts_with(b"git-crypt") && entry.mode.starts_with("100") {
            let mut start = Vec::new();
            own.call(&["cat-file", "blob", &entry.id]).copy_to(&mut start, 10)?;
            ensure!(
                start.is_empty() || start == b"\0GITCRYPT\0",
                "{} would be stored in the clear, and git-crypt encrypts it in your checkout. Run `git-crypt unlock` if \
                 that is locked. Otherwise put the worktree's .gitattributes back, and drop any commit or stash there \
                 that has the file in the clear",
                path.display()
            );
        }
    }
    Ok(())
}
