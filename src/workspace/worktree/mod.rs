//! A worktree: an agent's, or the place of a check.

pub mod git_folder;
mod in_use;
pub mod include;
mod large_files;
pub mod make;
pub mod output;
pub mod place;
pub mod plan;
pub mod private_files;
pub mod secrets;
pub mod sparse;
pub mod teardown;
pub mod trash;

use super::git::{self, Git, TOP};
use crate::confine::{self, Scope};
use crate::environment;
use crate::model::CommitId;
use anyhow::Result;
use std::path::{Path, PathBuf};

/// In the user's git folder: a git folder for each worktree.
pub const GIT_FOLDERS: &str = "offshoot";

#[derive(Clone)]
pub struct Worktree {
    /// Names its git folder.
    pub id: String,
    pub path: PathBuf,
    /// The folder in the store of the agent or check that it belongs to.
    pub owner_folder: PathBuf,
    /// The branch that it is on, in its own git folder.
    pub branch: String,
    /// Git in the user's checkout.
    pub user: Git,
    /// What it copies besides the files that `.worktreeinclude` names, in that syntax.
    pub copy: Vec<String>,
    /// What confines its hooks and its teardown, on a system that can.
    pub scope: Option<Scope>,
}

impl Worktree {
    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    pub fn git(&self) -> Git {
        self.git_at(Path::new(TOP))
    }

    /// A hook may install or test, and so run an agent's code. It gets the worktree's environment and confinement.
    pub fn git_for_hooks(&self) -> Git {
        let env = environment::of_worktree(&self.user.folder, &self.path, &self.user.job.env());
        let job = self.user.job.clone().with_env(env.into());
        Git::new(&self.path, self.git().git_folder, &job).with_hooks_in(self.confinement().cloned())
    }

    fn confinement(&self) -> Option<&Scope> {
        self.scope.as_ref().filter(|_| confine::strength().is_ok())
    }

    pub fn wanted(&self) -> Result<include::Wanted> {
        include::Wanted::read(&self.user.folder, &self.copy)
    }

    pub fn tracked_files(&self) -> Result<Vec<PathBuf>> {
        Ok(git::fields(&self.git().bytes(&["ls-files", "-z"])?).map(super::disk::path_of).collect())
    }

    /// For its repository at `path`. The git folder is known, whatever has become of the `.git` file.
    pub fn git_at(&self, path: &Path) -> Git {
        let (folder, own) = (self.path.join(path), self.user.at(path).common_folder().join(GIT_FOLDERS).join(&self.id));
        // In format 2 a submodule was a clone.
        let is_clone = path != Path::new(TOP) && !own.exists();
        Git::new(&folder, if is_clone { folder.join(".git") } else { own }, &self.user.job)
    }

    /// Copies the objects of commits to the user's repository at `path`, which has those of `known`.
    pub fn hand_over(&self, path: &Path, commits: &[&CommitId], known: Option<&CommitId>) -> Result<()> {
        let wanted = commits.iter().map(|commit| format!("{commit}\n"));
        let wanted: String = wanted.chain(known.map(|commit| format!("^{commit}\n"))).collect();
        // It needs no files, and the worktree may be gone.
        let own = Git::new(&self.user.folder, self.git_at(path).git_folder, &self.user.job);
        secrets::check_commits(&self.user.at(path), &own, &wanted)?;
        large_files::hand_over(&own, &self.user.at(path))?;
        let args =
            ["pack-objects", "--quiet", "--revs", "--local", "--stdout", "--window=0", "--missing=allow-promisor"];
        let mut pack = git::temporary_file()?;
        own.call(&args).input(wanted.as_bytes())?.copy_to(&mut pack, u64::MAX)?;
        self.user.at(path).call(&["unpack-objects", "-q"]).input_from(pack)?.bytes().map(drop)
    }
}
