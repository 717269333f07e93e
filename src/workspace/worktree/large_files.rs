//! Git LFS in a worktree. It has a store of its own, since `git lfs prune` there would empty a shared one of all that
//! only the user's stash or later commits need. It finds the user's store through git's list of borrowed objects.

use crate::os::files;
use crate::workspace::disk;
use crate::workspace::git::{Git, store};
use anyhow::{Context, Result};
use std::fs;

const STORE: &str = "lfs/objects";

/// For `objects/info/alternates`. The relative lines survive a move, and git-lfs can only follow the last.
pub fn borrowed_objects(user: &Git) -> Vec<u8> {
    let common = user.common_folder();
    let mut lines = format!("../../../objects\n../../../{}/objects\n", store::FOLDER).into_bytes();
    if common.join("lfs").exists() {
        lines.extend([common.join("objects").as_os_str().as_encoded_bytes(), b"\n"].concat());
    }
    lines
}

/// Gives the user's store the large files that were added in the worktree.
pub fn hand_over(own: &Git, user: &Git) -> Result<()> {
    let (from, to) = (own.git_folder.join(STORE), user.common_folder().join(STORE));
    if !from.exists() {
        return Ok(());
    }
    for entry in walkdir::WalkDir::new(&from) {
        let source = entry?.into_path();
        let target = to.join(source.strip_prefix(&from)?);
        if source.is_file() && !target.exists() {
            fs::create_dir_all(target.parent().unwrap_or(&to))?;
            // A disk without links gets a copy, which only has its name once it is whole.
            let copy = |_| {
                let draft = own.git_folder.join("lfs/draft");
                files::absent_is_fine(fs::remove_file(&draft))?;
                disk::copy_durably(&source, &draft).and_then(|()| fs::rename(draft, &target))
            };
            fs::hard_link(&source, &target)
                .or_else(copy)
                .with_context(|| format!("Cannot write {}", target.display()))?;
        }
    }
    Ok(())
}
