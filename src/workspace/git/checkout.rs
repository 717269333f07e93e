//! The user's checkout, with its checked-out submodules, as commits.

use super::trees::{self, Entry};
use super::{Git, TOP, snapshot};
use crate::model::{ByRepository, CommitId, Commits, WorkspaceNote, WorktreeFrom};
use crate::workspace::disk;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

const SUBJECT: &str = "Uncommitted changes of the user";

#[derive(Clone, Default)]
pub struct Snapshot {
    pub commits: Commits,
    /// The commit that HEAD was on, and its branch.
    pub head: Option<CommitId>,
    pub branch: Option<String>,
    pub holds_uncommitted: bool,
    /// What it lacks.
    pub notes: Vec<WorkspaceNote>,
    /// What git ignores, if the files were read.
    pub ignored: Option<Vec<PathBuf>>,
    /// The stamp of each repository's files, and the commit that was made of them.
    pub stamped: ByRepository<(u64, CommitId)>,
}

impl Snapshot {
    /// The files as they are. Those among `also` count even if git ignores them.
    pub fn of_files(user: &Git, also: &ByRepository<Vec<PathBuf>>) -> Result<Snapshot> {
        let mut snapshot = Snapshot::default();
        snapshot.add(user, Path::new(TOP), None, also)?;
        Ok(snapshot)
    }

    /// The files as they are now. Where nothing was written since this one, that takes only a look.
    pub fn again(&self, user: &Git) -> Result<Snapshot> {
        let mut snapshot = Snapshot { stamped: self.stamped.clone(), ..Snapshot::default() };
        snapshot.add(user, Path::new(TOP), None, &ByRepository::new())?;
        Ok(snapshot)
    }

    pub fn of_commit(user: &Git, commit: &str) -> Result<Snapshot> {
        let head = user.commit_of(commit)?.context("The repository has no commit")?;
        let mut snapshot = Snapshot { head: Some(head.clone()), branch: branch_of(user)?, ..Snapshot::default() };
        snapshot.add(user, Path::new(TOP), Some(&head), &ByRepository::new())?;
        Ok(snapshot)
    }

    pub fn of(user: &Git, from: WorktreeFrom, commit: &str) -> Result<Snapshot> {
        match from {
            WorktreeFrom::Head => Snapshot::of_commit(user, commit),
            WorktreeFrom::Working => Snapshot::of_files(user, &ByRepository::new()),
        }
    }

    pub fn top(&self) -> &CommitId {
        &self.commits[Path::new(TOP)]
    }

    /// `recorded` is the commit to take, or none for the files.
    fn add(
        &mut self,
        user: &Git,
        path: &Path,
        recorded: Option<&CommitId>,
        also: &ByRepository<Vec<PathBuf>>,
    ) -> Result<CommitId> {
        let (git, is_top) = (user.at(path), path == Path::new(TOP));
        let mut commit = match recorded {
            Some(recorded) if is_top || git.commit_of(recorded)?.is_some() => recorded.to_owned(),
            Some(_) => CommitId::new(git.text(&["rev-parse", "--verify", "HEAD"])?),
            None => {
                let mut status = snapshot::status(&git)?;
                status.add_hidden(&git, also.get(path).map_or(&[], Vec::as_slice))?;
                self.holds_uncommitted |= status.is_dirty;
                for unseen in &status.unseen {
                    self.missing(path, unseen, "it is a repository of its own, or cannot be read".into());
                }
                if is_top {
                    (self.head, self.branch) = (status.head.clone(), status.branch.clone());
                }
                self.ignored.get_or_insert_default().extend(status.ignored.iter().map(|inner| path.join(inner)));
                let stamp = status.stamp(&git);
                if self.stamped.get(path).is_none_or(|(earlier, _)| *earlier != stamp) {
                    self.stamped.insert(path.to_owned(), (stamp, status.commit(&git, SUBJECT)?));
                }
                self.stamped[path].1.clone()
            }
        };
        let mut moved = Vec::new();
        for (inner, inner_commit) in trees::submodules(&git, &commit)? {
            if git.at(&inner).is_checkout() && disk::blocked_parent(&git.folder, &inner)?.is_none() {
                match self.add(user, &disk::label(path, &inner), recorded.and(Some(&inner_commit)), also) {
                    Ok(start) if start != inner_commit => moved.push((inner, Entry::submodule(&start))),
                    Ok(_) => {}
                    Err(error) => self.missing(path, &inner, format!("{error:#}")),
                }
            }
        }
        if recorded.is_none() && !moved.is_empty() {
            let entries: Vec<_> = moved.iter().map(|(inner, entry)| (inner.as_path(), Some(entry))).collect();
            commit = trees::commit(&git, &trees::edit(&git, &commit, &entries)?, &[&commit], SUBJECT)?;
        }
        self.commits.insert(path.to_owned(), commit.clone());
        Ok(commit)
    }

    fn missing(&mut self, repository: &Path, path: &Path, error: String) {
        self.notes.push(WorkspaceNote::NotBrought { path: disk::label(repository, path), error });
    }
}

/// Absent for a detached HEAD.
pub fn branch_of(git: &Git) -> Result<Option<String>> {
    let name = git.text_if_any(&["symbolic-ref", "--quiet", "HEAD"])?;
    Ok(name.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned())))
}

/// The whole ref that a commit would move: a branch, or a detached `HEAD`.
pub fn ref_of_head(git: &Git) -> Result<String> {
    Ok(branch_of(git)?.map_or("HEAD".into(), |name| format!("refs/heads/{name}")))
}

/// The files that differ between two states of the checkout, without the submodules themselves.
pub fn differences(user: &Git, from: &Commits, to: &Commits) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for (path, old) in from {
        let deltas = trees::deltas(&user.at(path), old, to.get(path).unwrap_or(old))?;
        files.extend(deltas.iter().filter(|delta| !delta.is_submodule()).map(|delta| disk::label(path, &delta.path)));
    }
    Ok(files)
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
    // Under reftable some of these are refs, and no files.
    let has_reftable = git.git_folder.join("reftable").exists();
    for (sign, operation) in SIGNS {
        if git.git_folder.join(sign).exists()
            || has_reftable && sign.ends_with("_HEAD") && git.commit_of(sign)?.is_some()
        {
            return Ok(Some(operation));
        }
    }
    Ok(None)
}
