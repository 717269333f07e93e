//! A checkout that the user reaches through a link, as when `~/work` leads to another disk. Their own git then applies
//! an `includeIf "gitdir:~/work/"`, which it learns of only from `$PWD`. So Offshoot runs git under that path too.

use super::{Git, fields};
use crate::workspace::disk;
use anyhow::Result;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

impl Git {
    /// For when whoever asks next is somewhere else.
    pub fn reached_as(self, path: Option<PathBuf>) -> Git {
        Git { reached_as: path, ..self }
    }

    /// The checkout's path through a link, if the user takes one.
    pub fn linked_path(&self) -> Option<PathBuf> {
        // Git itself resolves the path in a `.git` file.
        if self.git_folder != self.folder.join(".git") {
            return None;
        }
        let is_link_to_it =
            |path: &&Path| *path != self.folder && dunce::canonicalize(path).is_ok_and(|real| real == self.folder);
        let here = PathBuf::from(self.job.env().get("PWD").unwrap_or_default());
        let paths = here.ancestors().chain(self.reached_as.as_deref());
        paths.filter(|path| path.is_absolute()).find(is_link_to_it).map(Path::to_owned)
    }

    /// The files of settings that git reads only under that path.
    pub fn settings_behind_link(&self) -> Result<Vec<PathBuf>> {
        if self.linked_path().is_none() {
            return Ok(Vec::new());
        }
        let direct = Git::new(&self.folder, PathBuf::new(), &self.job);
        let mut seen: HashSet<_> = settings_files(&direct)?.into_iter().collect();
        Ok(settings_files(self)?.into_iter().filter(|file| seen.insert(file.clone())).collect())
    }
}

fn settings_files(git: &Git) -> Result<Vec<PathBuf>> {
    let listing = git.call(&["config", "-z", "--list", "--show-origin"]).env("PWD", &git.folder).bytes()?;
    let files = fields(&listing).step_by(2).filter_map(|origin| origin.strip_prefix(b"file:"));
    Ok(files.filter_map(|file| dunce::canonicalize(git.folder.join(disk::path_of(file))).ok()).collect())
}
