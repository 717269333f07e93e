//! Reads a change's diff for `change/marks`, which finds where the change alters its own judge.

use crate::change::marks::{self, Manifest};
use crate::model::{ByRepository, Pair};
use crate::workspace::capture::diff;
use crate::workspace::disk;
use crate::workspace::git::Git;
use crate::workspace::git::trees::{self, Entry};
use anyhow::Result;
use std::path::PathBuf;

/// A file that lies beyond this much of a patch is marked unread.
const PATCH_BYTES: u64 = 32 << 20;

/// The existing tests and settings that `pairs` alter. `check` is the command.
pub fn altered_judges(user: &Git, pairs: &ByRepository<Pair>, check: &str) -> Result<Vec<PathBuf>> {
    let mut altered = Vec::new();
    for (repository, pair) in pairs {
        let git = user.at(repository);
        let mut deltas = trees::deltas(&git, &pair.base, &pair.tip)?;
        deltas.retain(|delta| marks::may_be_judge(&delta.path, check));
        if deltas.is_empty() {
            continue;
        }
        let text = |entry: &Option<Entry>| {
            entry.as_ref().map_or(Ok(String::new()), |file| git.text(&["cat-file", "blob", &file.id]))
        };
        let mut manifests = Vec::new();
        for delta in deltas.iter().filter(|delta| marks::is_manifest(&delta.path) && !delta.is_submodule()) {
            manifests.push(Manifest { path: delta.path.clone(), old: text(&delta.old)?, new: text(&delta.new)? });
        }
        let (files, is_cut) = diff::files_of(&git, pair, PATCH_BYTES)?;
        let found = match is_cut {
            true => deltas.into_iter().filter(|delta| delta.old.is_some()).map(|delta| delta.path).collect(),
            false => marks::altered_judges(&files, &manifests, check),
        };
        altered.extend(found.iter().map(|path| disk::label(repository, path)));
    }
    Ok(altered)
}
