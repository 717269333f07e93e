//! Names the state of the user's ignored files that a check's place would get.

use crate::change::verdict::CopiesId;
use crate::environment;
use crate::model::Commits;
use crate::workspace::git::{Git, snapshot};
use crate::workspace::worktree::include::Wanted;
use anyhow::Result;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use walkdir::WalkDir;

/// It changes with the name, size or time of any file that `patterns` or `.worktreeinclude` names, in the repositories
/// that `files` has.
pub fn id(user: &Git, patterns: &[String], files: &Commits) -> Result<CopiesId> {
    let wanted = Wanted::read(&user.folder, patterns)?;
    let mut tops = environment::virtualenvs_among(&user.folder, patterns);
    for repository in files.keys().filter(|path| !wanted.is_empty() && user.at(path).is_checkout()) {
        let ignored = snapshot::status(&user.at(repository))?.ignored;
        tops.extend(ignored.iter().map(|inner| repository.join(inner)));
    }
    let mut sum = 0_u64;
    for top in tops {
        let start: PathBuf = user.folder.join(top).components().collect();
        for entry in WalkDir::new(start).follow_root_links(false).into_iter().flatten() {
            let path = entry.path().strip_prefix(&user.folder)?;
            if entry.file_type().is_dir() || !wanted.has(path, false) {
                continue;
            }
            // A link to an outside file becomes a copy of that file.
            let found = entry.path().metadata().ok().filter(|found| found.is_file());
            let mut hasher = DefaultHasher::new();
            (path, found.map(|found| (found.len(), found.modified().ok()))).hash(&mut hasher);
            // A sum does not depend on the order in which a folder is listed.
            sum = sum.wrapping_add(hasher.finish());
        }
    }
    Ok(CopiesId(sum))
}
