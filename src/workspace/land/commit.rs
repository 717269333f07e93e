//! Commits as a target. They are the user's: with their identity and signature. `hooks.rs` runs their hooks.

use super::candidate;
use super::cleanup::Cleanup;
use super::staging::Direction;
use crate::model::{CommitId, Obstacle, OrObstacle, Pair, Refusal, Target};
use crate::os::files;
use crate::protocol::USE_A_TERMINAL;
use crate::workspace::git::hooks::Attended;
use crate::workspace::git::{Git, TOP, checkout, snapshot, trees};
use crate::workspace::journal;
use anyhow::{Context, Result, bail, ensure};
use std::path::PathBuf;

/// Refuses before any check is paid for.
pub fn ensure_possible(user: &Git, target: &Target) -> Result<()> {
    ensure_no_open_operation(user)?;
    Cleanup::of(user)?;
    for role in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
        user.bytes(&["var", role]).context("Git does not know who you are. Set user.name and user.email")?;
    }
    // A landing that was cut short still holds the lock.
    journal::wait_until_whole(user)?;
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

/// What `git commit` tells its hooks of the author.
pub fn author_variables(user: &Git) -> Result<Vec<(&'static str, String)>> {
    let author = user.text(&["var", "GIT_AUTHOR_IDENT"])?;
    let (name, rest) = author.split_once(" <").context("git printed an unknown author")?;
    let (email, date) = rest.split_once("> ").context("git printed an unknown author")?;
    Ok(vec![
        ("GIT_AUTHOR_NAME", name.into()),
        ("GIT_AUTHOR_EMAIL", email.into()),
        ("GIT_AUTHOR_DATE", format!("@{date}")),
    ])
}

/// Commits the tree of `files` on top of `parent`, on no branch yet.
pub fn make(user: &Git, parent: &CommitId, files: &CommitId, message: &str) -> Result<CommitId> {
    let message = Cleanup::of(user)?.finally(user, message)?;
    let call = user.call(&["commit-tree", "-p", parent, &trees::tree_of(files)]);
    if user.text_if_any(&["config", "--type=bool", "commit.gpgSign"])?.as_deref() != Some("true") {
        return call.input(&message)?.text().map(CommitId::new);
    }
    let folder = files::private_temp_folder()?;
    let file = folder.path().join("message");
    std::fs::write(&file, message)?;
    match call.args(["-S", "-F"]).args([file]).attended()? {
        Attended::Succeeded { output } => Ok(CommitId::new(output)),
        Attended::Failed { complaint } if user.job.has_terminal() => {
            bail!("Nothing was committed, since git could not sign: {complaint}")
        }
        Attended::Failed { complaint } => bail!(
            "Nothing was committed, since git could not sign: {complaint}\nIf your key has a passphrase, unlock it in \
             ssh-agent or gpg-agent, or {USE_A_TERMINAL}"
        ),
    }
}

/// How the user's index changes when HEAD moves along `commits`. What they have staged stays staged.
pub fn index_change(user: &Git, commits: &Pair) -> Result<OrObstacle<Pair>> {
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
