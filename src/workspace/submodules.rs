//! The user's checked-out submodules, in a worktree. Each is a clone that borrows the user's objects. A worktree of
//! the submodule would be cheaper, but `git submodule update` in it rewrites the user's own configuration.

use super::git::{self, Git};
use super::place::{Place, TOP};
use super::trees::{self, Entry};
use super::{disk, snapshot};
use crate::model::{ByRepository, Workspace, WorkspaceNote, WorktreeFrom};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};

const SUBJECT: &str = "Uncommitted changes of the user";
/// What a clone needs of the submodule's own configuration, to see and commit files as the user does.
const INHERITED: &str = r"^(filter\.|user\.|core\.(autocrlf|eol|excludesfile)$|remote\.origin\.url$)";

/// The user's repository and checked-out submodules, as commits.
#[derive(Default)]
pub struct Starts {
    pub commits: ByRepository<String>,
    pub holds_uncommitted: bool,
    pub notes: Vec<WorkspaceNote>,
}

impl Starts {
    pub fn of(user: &Git, from: WorktreeFrom, head: &str) -> Result<Starts> {
        let mut starts = Starts::default();
        starts.add(user, Path::new(TOP), from, head)?;
        Ok(starts)
    }

    /// `recorded` is the commit that the parent repository has for this one.
    fn add(&mut self, user: &Git, path: &Path, from: WorktreeFrom, recorded: &str) -> Result<String> {
        let git = user.at(path);
        let mut commit = match from {
            WorktreeFrom::Head if git.commit_of(recorded)?.is_some() => recorded.to_owned(),
            WorktreeFrom::Head => git.text(&["rev-parse", "--verify", "HEAD"])?,
            WorktreeFrom::Working => {
                let status = snapshot::status(&git)?;
                self.holds_uncommitted |= status.is_dirty;
                for unseen in &status.unseen {
                    self.missing(path, unseen, "it is a repository of its own, or cannot be read".into());
                }
                status.commit(&git, SUBJECT)?
            }
        };
        let mut moved = Vec::new();
        for (inner, recorded) in trees::submodules(&git, &commit)? {
            if git.at(&inner).is_checkout() {
                match self.add(user, &disk::label(path, &inner), from, &recorded) {
                    Ok(start) if start != recorded => moved.push((inner, Entry::submodule(&start))),
                    Ok(_) => {}
                    Err(error) => self.missing(path, &inner, format!("{error:#}")),
                }
            }
        }
        if from == WorktreeFrom::Working && !moved.is_empty() {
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

/// Checks out the submodule at `path` in the worktree, with no network.
pub fn check_out(user: &Git, agent: &Git, path: &Path, commit: &str) -> Result<()> {
    let (source, clone) = (user.at(path), agent.at(path));
    ensure!(source.is_checkout(), "it is no longer checked out in {}", user.folder.display());
    let args = ["-c", "protocol.file.allow=always", "clone", "--quiet", "--shared", "--no-checkout", "--origin=origin"];
    agent.run(agent.command(&args).arg("--").arg(&source.folder).arg(&clone.folder))?;
    let (_, settings) = source.answer(&mut source.command(&["config", "--local", "-z", "--get-regexp", INHERITED]))?;
    for setting in git::fields(&settings).map(git::line) {
        let (key, value) = setting.split_once('\n').unwrap_or((&setting, "true"));
        clone.bytes(&["config", "--", key, value])?;
    }
    // Large files are read from the user's store, and the agent's outlive the clone there.
    clone.run(clone.command(&["config", "lfs.storage"]).arg(source.own_folder("--git-common-dir")?.join("lfs")))?;
    fetch(&source, &clone, &[commit])?;
    clone.bytes(&["checkout", "--quiet", "--force", "--detach", commit]).map(drop)
}

/// Copies commits from one local repository to another, and changes no ref.
pub fn fetch(from: &Git, to: &Git, commits: &[&str]) -> Result<()> {
    let mut command = to.command(&["-c", "protocol.file.allow=always", "-c", "protocol.version=2", "fetch"]);
    command.args(["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--"]);
    to.run(command.arg(&from.folder).args(commits)).map(drop)
}

/// Pins commits that were made in the worktree's repository at `path`.
pub fn pin_from_worktree(place: &Place, workspace: &Workspace, path: &Path, commits: &[(&str, &str)]) -> Result<()> {
    if path != Path::new(TOP) {
        let ids: Vec<_> = commits.iter().map(|(_, commit)| *commit).collect();
        fetch(&place.agent.at(path), &place.user.at(path), &ids)?;
    }
    place.pin(workspace, path, commits)
}

/// Whether a clone has a stash, or a branch with commits that none of `kept` and no remote has.
pub fn has_side_work(git: &Git, kept: &[&str]) -> Result<bool> {
    let args = ["rev-list", "--max-count=1", "--branches", "--glob=refs/stas[h]", "--not", "--remotes"];
    Ok(!git.run(git.command(&args).args(kept))?.is_empty())
}

/// Whether a submodule that the user does not have holds nothing that its remote lacks.
pub fn is_pristine(git: &Git, recorded: &str) -> bool {
    let look = || -> Result<bool> {
        let status = snapshot::status(git)?;
        let inner: Vec<(PathBuf, String)> = trees::submodules(git, recorded)?;
        Ok(!status.is_dirty
            && status.unseen.is_empty()
            && !has_side_work(git, &[recorded])?
            && status.head.as_deref() == Some(recorded)
            && inner.iter().all(|(path, recorded)| is_pristine(&git.at(path), recorded)))
    };
    !disk::has_entries(&git.folder) || git.is_checkout() && look().unwrap_or(false)
}
