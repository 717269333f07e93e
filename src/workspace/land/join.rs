//! Settles those conflicts of a merge that `change::join` can, file by file.

use crate::change::join::{self, Versions};
use crate::model::{CommitId, Join, JoinKind, Pair, Spec};
use crate::workspace::disk;
use crate::workspace::git::merge::{self, Merged};
use crate::workspace::git::trees::{self, Delta, Entry};
use crate::workspace::git::{self, Git};
use anyhow::Result;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// A larger file is data or generated, and stays a conflict.
const LARGEST_FILE: u64 = 2 << 20;

/// What may be joined besides prose. That depends on what will run on the result.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Allowed {
    pub code: bool,
    pub lock_files: bool,
}

impl Allowed {
    /// For a merge whose result has to pass the check of `spec`, if it has one.
    pub fn under_check(spec: &Spec) -> Allowed {
        Allowed { code: spec.check.is_some(), lock_files: spec.check.is_some() && spec.setup.is_some() }
    }

    fn permits(self, kind: JoinKind) -> bool {
        match kind {
            JoinKind::Prose => true,
            JoinKind::Code => self.code,
            JoinKind::LockFile => self.lock_files,
        }
    }
}

/// `merged` is the merge of `pair` into `onto`, in the repository whose path is `repository`. Each file that is joined
/// leaves its conflicts, and gets its joined text in its tree.
pub fn settle(
    git: &Git,
    repository: &Path,
    pair: &Pair,
    onto: &CommitId,
    merged: &mut Merged,
    allowed: Allowed,
) -> Result<Vec<Join>> {
    let mut paths = merged.conflicts.clone();
    paths.retain(|path| merged.contested.contains_key(path) && allowed.permits(kind_of(path)));
    let paths = without_attributes(git, paths)?;
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let own = edits(git, &pair.base, &pair.tip)?;
    let marked = edits(git, onto, &merge::with_bases(git, pair, onto, join::MARKER_SIZE)?)?;
    let mut joins = Vec::new();
    let mut entries = Vec::new();
    for path in &paths {
        // A file that a side has added, renamed or deleted is more than an insertion.
        let (Some(own), Some(marked)) = (own.get(path), marked.get(path)) else { continue };
        let kind = kind_of(path);
        let mut found = Join { path: disk::label(repository, path), kind, places: Vec::new() };
        let entry = if kind == JoinKind::LockFile {
            // With no other change, such as to a manifest, the set-up could not bring the agent's versions back.
            if !edits_more_than_lock_files(git, pair)? {
                continue;
            }
            marked.old.clone()
        } else {
            let Some(joined) = join_file(git, path, &marked.old, &own.new, &marked.new)? else { continue };
            found.places = joined.places.iter().map(|place| (*place.start(), *place.end())).collect();
            let id = git.feed(&["hash-object", "-w", "--no-filters", "--stdin"], joined.text.as_bytes())?;
            Entry { mode: marked.new.mode.clone(), id: git::line(&id) }
        };
        joins.push(found);
        entries.push((path.as_path(), entry));
    }
    let settled: Vec<_> = entries.iter().map(|(path, entry)| (*path, Some(entry))).collect();
    merged.tree = trees::edit(git, &merged.tree, &settled)?;
    merged.conflicts.retain(|conflict| entries.iter().all(|(path, _)| path != conflict));
    Ok(joins)
}

fn kind_of(path: &Path) -> JoinKind {
    if join::is_lock_file(path) {
        JoinKind::LockFile
    } else if join::is_prose(path) {
        JoinKind::Prose
    } else {
        JoinKind::Code
    }
}

/// A user who says how a file is merged or stored has the last word on it.
fn without_attributes(git: &Git, paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    if paths.is_empty() {
        return Ok(paths);
    }
    let output = git.feed(&["check-attr", "-z", "--stdin", "merge", "filter"], &git::path_list(&paths))?;
    let fields: Vec<_> = git::fields(&output).collect();
    let plain = fields.chunks_exact(6).filter(|found| found[2] == b"unspecified" && found[5] == b"unspecified");
    Ok(plain.map(|found| disk::path_of(found[0])).collect())
}

struct Edit {
    old: Entry,
    new: Entry,
}

/// The ordinary files that are in both trees, and differ.
fn edits(git: &Git, from: &str, to: &str) -> Result<HashMap<PathBuf, Edit>> {
    let is_file = |entry: &Entry| entry.mode != trees::LINK && entry.mode != trees::SUBMODULE;
    let edit =
        |delta: Delta| Some((delta.path, Edit { old: delta.old.filter(is_file)?, new: delta.new.filter(is_file)? }));
    Ok(trees::deltas(git, from, to)?.into_iter().filter_map(edit).collect())
}

fn edits_more_than_lock_files(git: &Git, pair: &Pair) -> Result<bool> {
    Ok(trees::deltas(git, &pair.base, &pair.tip)?.iter().any(|delta| kind_of(&delta.path) == JoinKind::Code))
}

fn join_file(git: &Git, path: &Path, ours: &Entry, theirs: &Entry, marked: &Entry) -> Result<Option<join::Joined>> {
    let Some(marked) = text_of(git, marked)? else { return Ok(None) };
    let Some(ours) = text_of(git, ours)? else { return Ok(None) };
    let Some(theirs) = text_of(git, theirs)? else { return Ok(None) };
    Ok(join::join(path, &Versions { ours: &ours, theirs: &theirs, marked: &marked }))
}

fn text_of(git: &Git, entry: &Entry) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    let size = git.call(&["cat-file", "blob", &entry.id]).copy_to(&mut bytes, LARGEST_FILE)?;
    Ok(String::from_utf8(bytes).ok().filter(|_| size < LARGEST_FILE))
}
