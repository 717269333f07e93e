//! The part of a landing that moves a branch of the user's, and their index with it.
//!
//! If the branch moved without the index, the user's next commit would undo the change. So git's lock on the index is
//! taken before anything moves, and the new index is ready by then.

use crate::model::{CommitId, Pair, Refusal};
use crate::os::files;
use crate::workspace::disk;
use crate::workspace::git::store::Store;
use crate::workspace::git::{Git, checkout, snapshot, trees};
use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// In git's folder: the folder of the index that is to replace the user's.
const NEXT_INDEX: &str = "offshoot-index";
/// Editors and prompts run `git status` all the time, which holds the lock for a moment.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub struct BranchMove {
    /// A whole ref, or `HEAD`.
    pub branch: String,
    /// Absent for a branch that is made, and for one that is deleted.
    pub from: Option<CommitId>,
    pub to: Option<CommitId>,
    pub is_undo: bool,
    /// What changes in the index, as two trees. Absent if the branch is not checked out.
    pub index: Option<Pair>,
}

impl BranchMove {
    /// Gives the user's repository the objects that the branch and the index will name, and no others.
    pub(super) fn give_objects(&self, user: &Git) -> Result<()> {
        let store = Store::of(user);
        if let Some(to) = self.to.as_ref().filter(|_| !self.is_undo) {
            store.give(to)?;
        }
        let deltas = self.index_deltas(user)?;
        let files = deltas.iter().filter_map(|delta| delta.new.as_ref()).filter(|new| new.mode != trees::SUBMODULE);
        store.give_blobs(files.map(|file| file.id.as_str()))
    }

    /// Locks the index for the landing `id`, and makes sure that git's state is still the one that it was planned on.
    pub(super) fn prepare(&self, user: &Git, id: &str) -> Result<()> {
        let Some(index) = &self.index else { return Ok(()) };
        lock_index(user, id)?;
        if let Some(operation) = checkout::open_operation(user)? {
            bail!(Refusal::OperationOpen(operation.into()));
        }
        let scratch = files::private_temp_folder()?;
        let staged = snapshot::tree_of_copy(snapshot::with_copy_of_index(user, scratch.path())?)?;
        let is_as_planned = checkout::ref_of_head(user)? == self.branch
            && user.commit_of("HEAD")? == self.from
            && staged == trees::tree_id(user, &index.base)?;
        ensure!(is_as_planned, "Nothing was changed, since a git command of yours came in between. Try again");
        self.make_next_index(user)
    }

    /// It fails if the branch is no longer where it was.
    pub(super) fn carry_out(&self, user: &Git) -> Result<()> {
        let user = user.without_store();
        let reason = if self.is_undo { "offshoot apply --undo" } else { "offshoot apply" };
        let from = self.from.as_deref().unwrap_or_default();
        let call = user.call(&["update-ref", "-m", reason]);
        match &self.to {
            Some(to) => call.args([&*self.branch, to, from]),
            None => call.args(["-d", &self.branch, from]),
        }
        .bytes()
        .map(drop)
    }

    /// The user may have committed on top since.
    pub(super) fn is_done(&self, user: &Git) -> Result<bool> {
        let commit = if self.is_undo { &self.from } else { &self.to };
        let has_commit = match (user.commit_of(&self.branch)?, commit) {
            (Some(tip), Some(commit)) => trees::is_ancestor(user, commit, &tip)?,
            _ => false,
        };
        Ok(has_commit != self.is_undo)
    }

    /// For after the branch has moved.
    pub(super) fn replace_index(&self, user: &Git, id: &str) -> Result<()> {
        if self.index.is_none() {
            return Ok(());
        }
        let attempt = || {
            // After a crash the user may have deleted the lock, as git advises, and staged more.
            if !holds_lock(user, id) {
                disk::remove_folder(&user.git_folder.join(NEXT_INDEX))?;
                self.make_next_index(user)?;
                lock_index(user, id)?;
            }
            let next = user.git_folder.join(NEXT_INDEX).join("index");
            files::absent_is_fine(fs::rename(next, user.git_folder.join("index")))?;
            anyhow::Ok(())
        };
        attempt()
            .context("The branch has been moved, but git's index could not follow yet. The next landing tries again")
    }

    fn index_deltas(&self, user: &Git) -> Result<Vec<trees::Delta>> {
        self.index.as_ref().map_or(Ok(Vec::new()), |index| trees::deltas(user, &index.base, &index.tip))
    }

    fn make_next_index(&self, user: &Git) -> Result<()> {
        let folder = user.git_folder.join(NEXT_INDEX);
        disk::remove_folder(&folder)?;
        files::create_folder(&folder)?;
        let next = snapshot::with_copy_of_index(&user.without_store(), &folder)?;
        let deltas = self.index_deltas(user)?;
        let id_length = self.index.as_ref().map_or(0, |index| index.base.len());
        trees::set_entries(&next, &deltas.iter().map(trees::Delta::forwards).collect::<Vec<_>>(), id_length)
    }
}

fn lock_file(user: &Git) -> PathBuf {
    user.git_folder.join("index.lock")
}

/// The lock holds the landing's id, which tells one that a crash has left from that of a running git.
fn holds_lock(user: &Git, id: &str) -> bool {
    let lock = lock_file(user);
    lock.metadata().is_ok_and(|found| found.len() == id.len() as u64)
        && fs::read(lock).is_ok_and(|holder| holder == id.as_bytes())
}

fn lock_index(user: &Git, id: &str) -> Result<()> {
    let draft = user.git_folder.join(NEXT_INDEX).join("lock");
    files::create_folder(&user.git_folder.join(NEXT_INDEX))?;
    files::write(&draft, id.as_bytes())?;
    let began = Instant::now();
    user.job.wait_for(|| match disk::move_to_free_place(&draft, &lock_file(user)) {
        Ok(()) => Ok(Some(())),
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error).context("Cannot lock git's index"),
        Err(_) if began.elapsed() < PATIENCE => Ok(None),
        Err(_) => bail!(Refusal::IndexLocked(lock_file(user))),
    })
}

/// Does nothing to a lock that is not the landing's.
pub(super) fn unlock_index(user: &Git, id: &str) -> Result<()> {
    if holds_lock(user, id) {
        fs::remove_file(lock_file(user))?;
    }
    disk::remove_folder(&user.git_folder.join(NEXT_INDEX))
}
