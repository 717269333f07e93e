//! The project that the current folder belongs to: a repository with all its worktrees, or else the folder.

use crate::os::job::Job;
use crate::workspace::git::Git;
use anyhow::{Context, Result};
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub struct Project {
    pub cwd: PathBuf,
    /// The git folder that its worktrees share.
    repository: Option<PathBuf>,
    /// Git is asked once for each folder.
    known: RefCell<HashMap<PathBuf, bool>>,
}

impl Project {
    pub fn here() -> Result<Project> {
        Project::at(Path::new("."))
    }

    pub fn at(folder: &Path) -> Result<Project> {
        let cwd = dunce::canonicalize(folder).context("The current folder is gone. Change to another")?;
        Ok(Project { repository: repository_of(&cwd), cwd, known: RefCell::default() })
    }

    /// The same from anywhere in the project.
    pub fn identity(&self) -> &Path {
        self.repository.as_ref().unwrap_or(&self.cwd)
    }

    /// Whether an agent that was started in `folder` is this project's.
    pub fn holds(&self, folder: &Path) -> bool {
        *self.known.borrow_mut().entry(folder.to_owned()).or_insert_with(|| self.finds(folder))
    }

    fn finds(&self, folder: &Path) -> bool {
        let folder = dunce::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
        match &self.repository {
            _ if folder == self.cwd => true,
            // A subfolder may have been deleted since.
            Some(ours) => folder.ancestors().find(|left| left.is_dir()).and_then(repository_of).as_ref() == Some(ours),
            // The home folder is above every project, and is none of them.
            None => {
                self.cwd.starts_with(&folder) && !std::env::home_dir().is_some_and(|home| home.starts_with(&folder))
            }
        }
    }
}

fn repository_of(folder: &Path) -> Option<PathBuf> {
    dunce::canonicalize(folder.join(Git::discover(folder, "--git-common-dir", &Job::default()).ok()?)).ok()
}
