//! Commits as a target. They are the user's: with their identity and signature. `hooks.rs` runs their hooks.

use super::candidate;
use super::staging::Direction;
use crate::model::{CommitId, Obstacle, Pair, Refusal, Target};
use crate::os::files;
use crate::workspace::git::{Git, TOP, checkout, snapshot, trees};
use anyhow::{Context, Result, bail, ensure};
use std::path::PathBuf;

/// Refuses before any check is paid for.
pub fn ensure_possible(user: &Git, target: &Target) -> Result<()> {
    ensure_no_open_operation(user)?;
    for role in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
        user.bytes(&["var", role]).context("Git does not know who you are. Set user.name and user.email")?;
    }
    let lock = user.git_folder.join("index.lock");
    ensure!(*target != Target::Commit || !lock.exists(), Refusal::IndexLocked(lock));
    Ok(())
}

pub fn ensure_no_open_operation(user: &Git) -> Result<()> {
    match checkout::open_operation(user)? {
        Some(operation) => bail!(Refusal::OperationOpen(operation.into())),
        None => Ok(()),
    }
}

/// Commits the tree of `files` on top of `parent`, on no branch yet.
pub fn make(user: &Git, parent: &CommitId, files: &CommitId, message: &str) -> Result<CommitId> {
    let is_signed = user.text_if_any(&["config", "--type=bool", "commit.gpgSign"])?.as_deref() == Some("true");
    let message = user.feed(&["stripspace"], format!("{}\n", message.trim()).as_bytes())?;
    let call = user.call(&["commit-tree", "-p", parent, &trees::tree_of(files)]).args(is_signed.then_some("-S"));
    Ok(CommitId::new(call.input(&message)?.text()?))
}

/// How the user's index changes when HEAD moves along `commits`. What they have staged stays staged.
pub fn index_change(user: &Git, commits: &Pair) -> Result<Result<Pair, Obstacle>> {
    let scratch = files::private_temp_folder()?;
    let staged = snapshot::tree_of_copy(snapshot::with_copy_of_index(user, scratch.path())?);
    let staged = trees::commit(user, &staged.context(Refusal::IndexHasConflicts)?, &[], "The user's index")?;
    let top = PathBuf::from(TOP);
    let merged = candidate::merge(
        user,
        &[(top.clone(), staged)].into(),
        &[(top.clone(), commits.clone())].into(),
        Direction::Undo,
    )?;
    Ok(match merged {
        Ok(merged) => Ok(merged.pairs[&top].clone()),
        Err(Obstacle::Conflicts(files)) => Err(Obstacle::Staged(files)),
        Err(other) => Err(other),
    })
}
