//! Tells the files that programs write from those that people and agents do.

use crate::change::lock_files;
use crate::workspace::disk;
use crate::workspace::git::{self, Git};
use anyhow::Result;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

const ENDINGS: [&str; 7] = [".min.js", ".min.css", ".js.map", ".css.map", ".snap", ".pb.go", "_pb2.py"];

/// Those of `paths` that are generated. The attribute `linguist-generated` overrules their names.
pub fn among(git: &Git, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let output = git.feed(&["check-attr", "-z", "--stdin", "linguist-generated"], &git::path_list(paths))?;
    let fields: Vec<_> = git::fields(&output).collect();
    let values: HashMap<_, _> = fields.chunks_exact(3).map(|found| (disk::path_of(found[0]), found[2])).collect();
    let is_generated = |path: &&PathBuf| match values.get(*path).copied() {
        Some(b"set" | b"true") => true,
        Some(b"unset" | b"false") => false,
        _ => has_generated_name(path),
    };
    Ok(paths.iter().filter(is_generated).cloned().collect())
}

fn has_generated_name(path: &Path) -> bool {
    lock_files::is_lock_file(path) || ENDINGS.iter().any(|ending| path.to_string_lossy().ends_with(ending))
}
